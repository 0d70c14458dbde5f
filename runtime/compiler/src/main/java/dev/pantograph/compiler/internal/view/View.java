package dev.pantograph.compiler.internal.view;

import static java.util.Objects.requireNonNull;

import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * A value as a way of looking at a buffer. Broadcasts, transposes, slices, flips, gathers and most
 * reshapes only make views, and so cost nothing when a function runs.
 */
public record View(Buffer buffer, Layout layout, List<Lookup> lookups) {
  /**
   * A part of each element's address that is known only when the function runs: an index times a
   * stride.
   *
   * @param indices int32s that are in range, over the axes of the view. They have no lookups of
   *     their own
   */
  public record Lookup(View indices, Size stride) {}

  public View {
    lookups = List.copyOf(lookups);
  }

  public static View whole(Buffer buffer) {
    return of(buffer, Layout.dense(buffer.dims()));
  }

  public static View of(Buffer buffer, Layout layout) {
    return new View(buffer, layout, List.of());
  }

  public DType dtype() {
    return buffer.dtype();
  }

  public List<Size> dims() {
    return layout.dims();
  }

  /** Its own layout, and then those of its indices. */
  public List<Layout> layouts() {
    List<Layout> all = new ArrayList<>(List.of(layout));
    lookups.forEach(lookup -> all.add(lookup.indices().layout()));
    return all;
  }

  /** Its own buffer, and then those of its indices. */
  public List<Buffer> buffers() {
    List<Buffer> all = new ArrayList<>(List.of(buffer));
    lookups.forEach(lookup -> all.add(lookup.indices().buffer()));
    return all;
  }

  /** With the same change to each of its layouts. */
  public View map(UnaryOperator<Layout> change) {
    List<Lookup> changed = new ArrayList<>(lookups);
    changed.replaceAll(lookup -> new Lookup(lookup.indices().map(change), lookup.stride()));
    return new View(buffer, change.apply(layout), changed);
  }

  public View lookingUp(View indices, Size stride) {
    List<Lookup> all = new ArrayList<>(lookups);
    all.add(new Lookup(indices, stride));
    return new View(buffer, layout, all);
  }

  public View broadcastTo(List<Size> dims) {
    return map(each -> each.broadcastTo(dims));
  }

  /** Only these axes, in this order. */
  public View select(List<Integer> axes) {
    return map(each -> each.select(axes));
  }

  public View sliced(int axis, Size first, Size count) {
    return map(each -> each.stepped(axis, first, 1, count));
  }

  /** Null if that takes a copy. */
  public @Nullable View reshaped(List<Size> dims) {
    for (Layout each : layouts()) {
      if (each.reshaped(dims) == null) {
        return null;
      }
    }
    return map(each -> requireNonNull(each.reshaped(dims)));
  }

  /** Whether it is all of its buffer, in order, though perhaps under another shape. */
  public boolean isWhole() {
    return lookups.isEmpty() && layout.isDense() && layout.size().equals(buffer.size());
  }

  public boolean moves(int axis) {
    return layout.moves(axis) || looksUpAlong(axis);
  }

  public boolean looksUpAlong(int axis) {
    for (Lookup lookup : lookups) {
      if (lookup.indices().layout().moves(axis)) {
        return true;
      }
    }
    return false;
  }

  /** Whether the neighbours along an axis cannot be loaded as one vector. */
  public boolean skips(int axis) {
    return layout.skips(axis) || looksUpAlong(axis);
  }

  public boolean isUniform() {
    for (Layout each : layouts()) {
      if (!each.isUniform()) {
        return false;
      }
    }
    return true;
  }

  /** The type under which a whole view sees its buffer. */
  public ValueType type() {
    return dims().equals(buffer.dims())
        ? buffer.type()
        : new TensorType(dtype(), Size.shapeOf(dims()));
  }

  // Written out for the same reason as a layout's.
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof View that
        && buffer == that.buffer
        && layout.equals(that.layout)
        && lookups.equals(that.lookups);
  }

  @Override
  public int hashCode() {
    return buffer.id() * 31 + layout.hashCode();
  }
}
