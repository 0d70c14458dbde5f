package dev.pantograph.compiler.internal.lower;

import static java.util.Objects.requireNonNull;

import dev.pantograph.compiler.internal.kernel.Array;
import dev.pantograph.compiler.internal.kernel.Pairing;
import dev.pantograph.compiler.internal.plan.Work;
import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.compiler.internal.view.View;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Convolution;
import dev.pantograph.graph.internal.op.MatMul;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.value.ShapeRules;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;

/**
 * Lowers matmuls and convolutions: to packed products where those pay, and otherwise to
 * multiplications and sums that fuse.
 */
record Products(Tasks tasks) {
  /** Below this many multiplications for each matrix, packing costs more than it saves. */
  private static final int MIN_PACKED_WORK = 512;

  /** The most cells of a depthwise filter that are written out one by one. */
  private static final int MAX_TAPS = 256;

  /** Narrow dtypes are multiplied and added in 32 bits, and rounded or wrapped once. */
  View matMul(MatMul op, View left, View right, List<Size> dims) {
    DType wide = Array.loaded(left.dtype());
    return tasks.cast(wideMatMul(op, left, right, wide, dims), left.dtype());
  }

  /** A GPU widens 16-bit floats as it loads them into its tiles. */
  private View wideMatMul(
      MatMul op, View leftInput, View rightInput, DType dtype, List<Size> dims) {
    boolean widensFirst = !tasks.target.hasWorkGroups() || !Precision.isNarrow(leftInput.dtype());
    int rank = dims.size();
    View left =
        matrices(widensFirst ? tasks.cast(leftInput, dtype) : leftInput, op.transposeLeft(), dims);
    View right =
        matrices(
            widensFirst ? tasks.cast(rightInput, dtype) : rightInput, op.transposeRight(), dims);
    Size m = dims.get(rank - 2);
    Size n = dims.get(rank - 1);
    Size k = left.dims().get(rank - 1);
    boolean reuses =
        !m.is(1) && !n.is(1) && !k.is(1) && !m.times(n).times(k).isAtMost(MIN_PACKED_WORK - 1);

    if (reuses
        || !widensFirst
        || !tasks
            .shared
            .conditions()
            .isWithin(Size.product(dims).times(k), 0, Integer.MAX_VALUE / 2)) {
      return tasks.add(
          "matMul",
          new Work.Product(Pairing.matmul(dtype), false),
          List.of(left, right),
          tasks.buffer(dtype, dims));
    }
    // The inner axis, of [m, k, n] or [m, n, k], is the one along which the larger operand is
    // contiguous.
    boolean sumsInner = (n.is(1) ? left.layout().stride(-1) : right.layout().stride(-2)).is(1);
    List<Integer> order = new ArrayList<>(ShapeRules.axisRange(0, rank + 1));
    if (sumsInner || n.is(1)) {
      Collections.swap(order, sumsInner ? rank : rank - 2, rank - 1);
    }
    View terms =
        tasks.apply(
            Binary.MUL,
            left.map(layout -> layout.repeated(rank, n).select(order)),
            right.map(layout -> layout.repeated(rank - 2, m).select(order)));
    return tasks.reduce(Reduction.SUM, terms, List.of(order.indexOf(rank - 1)), dims);
  }

  /** An operand of a matmul, transposed if asked and with the result's leading axes. */
  private View matrices(View view, boolean transposed, List<Size> result) {
    int rank = view.dims().size();
    List<Integer> order = new ArrayList<>(ShapeRules.axisRange(0, rank));
    if (transposed) {
      Collections.swap(order, rank - 2, rank - 1);
    }
    View turned = tasks.strided(view).select(order);
    return turned.broadcastTo(
        Stream.concat(
                result.stream().limit(result.size() - 2), turned.dims().stream().skip(rank - 2))
            .toList());
  }

  /**
   * Of a response or a filter, for an image that needs no padding. {@code other} is whichever of
   * those two is given.
   */
  View convolution(Convolution op, View imageInput, View otherInput, List<Size> result) {
    View image = tasks.strided(imageInput);
    View other = tasks.strided(otherInput);
    boolean responds = op.result() == Convolution.Result.RESPONSE;
    List<Size> filter = responds ? other.dims() : result;
    Patches patches = Patches.of(op, image.layout(), filter);
    Size groups = Size.of(op.groups());
    if (responds
        && op.groups() > 1
        && groups.equals(filter.get(3))
        && filter.get(2).is(1)
        && filter.get(0).times(filter.get(1)).isAtMost(MAX_TAPS)) {
      return depthwise(image, patches, other, result);
    }
    Size columns = filter.get(3).over(groups);
    View right =
        tasks
            .reshaped(other, List.of(Size.product(other.dims().subList(0, 3)), groups, columns))
            .select(List.of(1, 0, 2));
    View product =
        tasks.add(
            "convolution",
            new Work.Product(Pairing.matmul(image.dtype()), true),
            List.of(
                View.of(image.buffer(), responds ? patches.layout() : patches.transposed()), right),
            tasks.buffer(
                image.dtype(), List.of(groups, Size.product(result.subList(0, 3)), columns)));
    return tasks.reshaped(product.select(List.of(1, 0, 2)), result);
  }

  /**
   * Each channel has a filter of its own, so the lanes of a vector are channels and nothing is
   * worth packing.
   */
  private View depthwise(View image, Patches patches, View filter, List<Size> result) {
    View sum = null;
    for (int row = 0; row < filter.dims().get(0).value(); row++) {
      for (int column = 0; column < filter.dims().get(1).value(); column++) {
        View weights =
            filter
                .sliced(0, Size.of(row), Size.ONE)
                .sliced(1, Size.of(column), Size.ONE)
                .broadcastTo(result);
        View term =
            tasks.apply(Binary.MUL, View.of(image.buffer(), patches.tap(row, column)), weights);
        sum = sum == null ? term : tasks.apply(Binary.ADD, sum, term);
      }
    }
    return requireNonNull(sum);
  }
}
