package dev.pantograph.compiler.internal.nest;

import static java.util.Objects.requireNonNull;

import dev.pantograph.compiler.internal.kernel.Array;
import dev.pantograph.compiler.internal.kernel.Kernel;
import dev.pantograph.compiler.internal.kernel.KernelWriter;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.compiler.internal.view.Layout;
import dev.pantograph.compiler.internal.view.View;
import dev.pantograph.graph.DType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Builds a kernel together with its arguments. */
public final class LaunchWriter extends KernelWriter {
  private final Map<Buffer, Array> buffers = new LinkedHashMap<>();
  private final List<Size> sizes = new ArrayList<>();
  private final List<Failure> failures = new ArrayList<>();

  /** Views that share a layout share its arguments: the strides, and then the offset. */
  private final Map<Layout, @Nullable Term[]> layouts = new HashMap<>();

  public Array array(Buffer buffer) {
    return buffers.computeIfAbsent(buffer, key -> arrayArgument(key.dtype()));
  }

  /** Only a 0 or a 1 is written into the code, where it saves arithmetic or a loop. */
  public Term size(Size size) {
    return size.is(0) || size.is(1) ? Term.of((int) size.value()) : argument(size);
  }

  /** A size that the launch passes, whatever it is. */
  public Term argument(Size size) {
    sizes.add(size);
    return scalarArgument(DType.INT32);
  }

  public List<Term> sizes(List<Size> all) {
    return all.stream().map(this::size).toList();
  }

  /** The stride of an axis. */
  public Term stride(Layout layout, int axis) {
    @Nullable Term[] known = layouts.computeIfAbsent(layout, key -> new Term[key.rank() + 1]);
    if (known[axis] == null) {
      known[axis] = size(axis == layout.rank() ? layout.offset() : layout.stride(axis));
    }
    return requireNonNull(known[axis]);
  }

  /** Where a layout has the element at some coordinates. */
  public Term address(Layout layout, List<Term> coordinates) {
    Term address = stride(layout, layout.rank());
    for (int axis = 0; axis < coordinates.size(); axis++) {
      address = address.add(offset(layout, axis, coordinates.get(axis)));
    }
    return address;
  }

  /** What one coordinate adds to an address. */
  public Term offset(Layout layout, int axis, Term coordinate) {
    return coordinate.is(0) ? coordinate : coordinate.mul(stride(layout, axis));
  }

  /** An element of a view, given where each of its layouts has it. */
  public Term.Load element(View view, Function<Layout, Term> address) {
    Term index = address.apply(view.layout());
    for (View.Lookup lookup : view.lookups()) {
      index = index.add(element(lookup.indices(), address).mul(size(lookup.stride())));
    }
    return array(view.buffer()).at(index);
  }

  /** The number under which the kernel reports a failure. */
  public Term site(Failure failure) {
    if (!failures.contains(failure)) {
      failures.add(failure);
    }
    return Kernel.FIRST_SITE.add(failures.indexOf(failure));
  }

  /** Adds a failure that has the next number already. */
  public void addSite(Failure failure) {
    failures.add(failure);
  }

  public Launch finish(Size items, Size work) {
    return new Launch(kernel(), List.copyOf(buffers.keySet()), sizes, items, work, failures);
  }
}
