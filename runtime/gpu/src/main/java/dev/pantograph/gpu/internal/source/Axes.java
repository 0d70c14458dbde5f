package dev.pantograph.gpu.internal.source;

import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.compiler.internal.view.Layout;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;

/**
 * Writes the arithmetic between flat indices, coordinates and addresses, over one set of axes.
 * Those of size 1 cost nothing.
 */
final class Axes {
  private final Source source;
  private final String prefix;
  private final List<Long> dims;

  /** Operands that share a layout share its arguments. */
  private final List<Layout> layouts = new ArrayList<>();

  Axes(Source source, String prefix, List<Size> dims) {
    this.source = source;
    this.prefix = prefix;
    this.dims = dims.stream().map(Size::value).toList();
  }

  /** The axes longer than 1 that pass a test. */
  List<Integer> where(IntPredicate test) {
    return IntStream.range(0, dims.size())
        .filter(axis -> dims.get(axis) > 1 && test.test(axis))
        .boxed()
        .toList();
  }

  long size(List<Integer> axes) {
    return axes.stream().mapToLong(dims::get).reduce(1, (a, b) -> a * b);
  }

  /** Declares the coordinates along some axes, from an index that runs over just those. */
  void unravel(String index, List<Integer> axes) {
    String rest = index;
    for (int i = axes.size() - 1; i >= 0; i--) {
      String coordinate = prefix + axes.get(i);
      String size = i == 0 ? null : source.integer(coordinate + "_size", dims.get(axes.get(i)));
      source.add(
          "const uint " + coordinate + " = " + rest + (size == null ? "" : " % " + size) + ";");
      rest += " / " + size;
    }
  }

  /** Where a layout has the element at the coordinates that are declared for some axes. */
  String address(Layout layout, List<Integer> axes) {
    if (!layouts.contains(layout)) {
      layouts.add(layout);
    }
    String name = prefix + "_layout" + layouts.indexOf(layout);
    StringJoiner sum = new StringJoiner(" + ").setEmptyValue("0");
    if (!layout.offset().is(0)) {
      sum.add(source.integer(name + "_offset", layout.offset().value()));
    }
    for (int axis : axes) {
      long stride = layout.stride(axis).value();
      if (stride != 0) {
        sum.add(
            prefix
                + axis
                + (stride == 1 ? "" : " * " + source.integer(name + "_stride" + axis, stride)));
      }
    }
    return sum.toString();
  }
}
