package dev.pantograph.runtime.internal.plan;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Convolution;
import dev.pantograph.graph.internal.op.MatMul;
import dev.pantograph.graph.internal.op.Reduce;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.ShapeRules;
import dev.pantograph.graph.internal.value.TensorType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Lowers matmuls and convolutions: to packed products where those pay, and otherwise to
 * multiplications and sums that fuse.
 */
final class Products {
  /** Below this many multiplications for each matrix, packing costs more than it saves. */
  private static final int MIN_PACKED_WORK = 512;

  /** The most cells of a depthwise filter that are written out one by one. */
  private static final int MAX_TAPS = 256;

  private final Tasks tasks;
  private final Abilities abilities;

  Products(Tasks tasks, Abilities abilities) {
    this.tasks = tasks;
    this.abilities = abilities;
  }

  /** Null if neither form suits it. */
  @Nullable View matMul(MatMul op, View leftInput, View rightInput, TensorType type) {
    List<Integer> dims = Layout.dimsOf(type);
    int rank = dims.size();
    View left = matrices(leftInput, op.transposeLeft(), dims);
    View right = matrices(rightInput, op.transposeRight(), dims);
    int m = dims.get(rank - 2);
    int n = dims.get(rank - 1);
    int k = left.layout().dims().get(rank - 1);
    boolean packable = abilities.packable().contains(type.dtype());
    boolean reuses = m > 1 && n > 1 && k > 1 && (long) m * n * k >= MIN_PACKED_WORK;
    // As a multiplication and a sum, 16-bit floats would round every term.
    boolean narrow = Precision.isNarrow(type);
    if ((packable && (reuses || narrow))
        || (long) HostArray.sizeOf(type) * k > Integer.MAX_VALUE / 2) {
      return packable ? tasks.product(op, left, right, type) : null;
    }
    // The inner axis, of [m, k, n] or [m, n, k], is the one along which the larger operand is
    // contiguous.
    Layout a = left.layout().repeated(rank, n);
    Layout b = right.layout().repeated(rank - 2, m);
    boolean sumsInner =
        (n > 1 ? right.layout().strides().get(rank - 2) : left.layout().strides().get(rank - 1))
            == 1;
    List<Integer> order = new ArrayList<>(ShapeRules.axisRange(0, rank + 1));
    if (sumsInner || n == 1) {
      Collections.swap(order, sumsInner ? rank : rank - 2, rank - 1);
    }
    View terms = tasks.apply(Binary.MUL, left.with(a.select(order)), right.with(b.select(order)));
    return k == 1
        ? tasks.reshaped(terms, dims)
        : sum(terms, List.of(order.indexOf(rank - 1)), type);
  }

  private View sum(View terms, List<Integer> axes, TensorType type) {
    return tasks.fusable(new Reduce(Reduction.SUM, axes, false), List.of(terms), type);
  }

  /** An operand of a matmul, transposed if asked and with the result's leading axes. */
  private static View matrices(View view, boolean transposed, List<Integer> result) {
    int rank = view.layout().rank();
    List<Integer> order = new ArrayList<>(ShapeRules.axisRange(0, rank));
    if (transposed) {
      Collections.swap(order, rank - 2, rank - 1);
    }
    Layout layout = view.layout().select(order);
    return view.with(
        layout.broadcastTo(
            Stream.concat(
                    result.stream().limit(result.size() - 2), layout.dims().stream().skip(rank - 2))
                .toList()));
  }

  /**
   * Of a form that {@link ConvolutionForms} leaves. {@code other} is the filter or the response,
   * whichever is given.
   */
  View convolution(Convolution op, View image, View other, List<Integer> result) {
    boolean responds = op.result() == Convolution.Result.RESPONSE;
    List<Integer> filter = responds ? other.layout().dims() : result;
    Patches patches = Patches.of(op, image.layout(), filter);
    int groups = op.groups();
    if (responds
        && groups > 1
        && groups == filter.get(3)
        && filter.get(2) == 1
        && filter.get(0) * filter.get(1) <= MAX_TAPS) {
      return depthwise(image, patches, other, result);
    }
    int columns = filter.get(3) / groups;
    View right =
        tasks
            .reshaped(other, List.of(other.layout().size() / filter.get(3), groups, columns))
            .select(1, 0, 2);
    View product =
        tasks.product(
            op,
            image.with(responds ? patches.layout() : patches.transposed()),
            right,
            Tasks.typeOf(
                image, List.of(groups, result.get(0) * result.get(1) * result.get(2), columns)));
    return tasks.reshaped(product.select(1, 0, 2), result);
  }

  /**
   * Each channel has a filter of its own, so the lanes of a vector are channels and nothing is
   * worth packing.
   */
  private View depthwise(View image, Patches patches, View filter, List<Integer> result) {
    List<Integer> dims = filter.layout().dims();
    View sum = null;
    for (int row = 0; row < dims.get(0); row++) {
      for (int column = 0; column < dims.get(1); column++) {
        Layout weights =
            filter
                .layout()
                .sliced(new long[] {row, column, 0, 0}, List.of(1, 1, 1, dims.get(3)))
                .broadcastTo(result);
        View term =
            tasks.apply(Binary.MUL, image.with(patches.tap(row, column)), filter.with(weights));
        sum = sum == null ? term : tasks.apply(Binary.ADD, sum, term);
      }
    }
    return requireNonNull(sum);
  }
}
