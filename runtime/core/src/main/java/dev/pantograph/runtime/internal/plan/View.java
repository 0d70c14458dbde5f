package dev.pantograph.runtime.internal.plan;

import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A value as a way of looking at a buffer. What is not a tensor of static shape has a scalar's
 * layout, which is unused.
 */
public record View(Buffer buffer, Layout layout) {
  static View whole(Buffer buffer) {
    return new View(
        buffer,
        Layout.dense(
            buffer.type() instanceof TensorType type && type.isStatic()
                ? Layout.dimsOf(type)
                : List.of()));
  }

  View with(Layout other) {
    return new View(buffer, other);
  }

  /** Whether the view is all of its buffer, in order, though perhaps under another shape. */
  boolean isWhole() {
    return layout.isDense() && layout.size() == whole(buffer).layout.size();
  }

  /** The shape under which a whole view sees its buffer; null if that is the buffer's own. */
  public @Nullable Shape newShape() {
    return layout.dims().equals(whole(buffer).layout.dims())
        ? null
        : Shape.of(layout.dims().stream().mapToLong(size -> size).toArray());
  }

  ValueType type() {
    Shape shape = newShape();
    return shape == null ? buffer.type() : new TensorType(buffer.dtype(), shape);
  }

  /** Only these axes, in this order. */
  View select(Integer... axes) {
    return with(layout.select(List.of(axes)));
  }
}
