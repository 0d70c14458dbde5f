package dev.pantograph.compiler.internal.lower;

import static java.util.Objects.requireNonNull;

import dev.pantograph.compiler.internal.kernel.Pairing;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.plan.Work;
import dev.pantograph.compiler.internal.size.Conditions;
import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.compiler.internal.view.View;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.Elementwise;
import dev.pantograph.graph.internal.op.Reduce;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.value.HostArray;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Lowers a reduction over all pairs of two tensors' rows, such as a table of distances, to a
 * product. Each element is then loaded once for a whole tile of results. The formula stays as it
 * was written.
 */
final class Pairings {
  /** More would not leave a tile's sums in registers. */
  private static final int MAX_OPS = 4;

  /** Fewer rows, columns or terms do not repay packing. */
  private static final int MIN_SIDE = 4;

  private static final int MIN_WORK = 1 << 14;

  private final Lowering graph;
  private final Tasks tasks;
  private final DType dtype;
  private final List<Size> dims;

  /** The tensors that the formula starts from, broadcast to its axes. */
  private final List<View> operands = new ArrayList<>();

  private final Map<Value, Term> terms = new HashMap<>();
  private int ops;

  private Pairings(Lowering graph, Value pairs) {
    this.graph = graph;
    tasks = graph.tasks;
    dtype = pairs.tensorType().dtype();
    dims = requireNonNull(graph.shapes.dims(pairs));
  }

  /** Null if the reduction is of another kind, or too small. */
  static @Nullable View lower(Lowering graph, Reduce op, Value pairs, List<Size> result) {
    DType dtype = pairs.tensorType().dtype();
    if ((dtype != DType.FLOAT32 && dtype != DType.FLOAT64)
        || op.kind() == Reduction.PROD
        || pairs.tensorType().shape().rank() < op.axes().size() + 2) {
      return null;
    }
    Pairings pairings = new Pairings(graph, pairs);
    Term term = pairings.term(pairs);
    return pairings.ops > MAX_OPS || pairings.operands.size() != 2
        ? null
        : pairings.product(op, term, result);
  }

  private Term term(Value value) {
    Term known = terms.get(value);
    Term term = known != null ? known : translate(value);
    terms.put(value, term);
    return term;
  }

  private Term translate(Value value) {
    Node node = value.node();
    HostArray constant = value.constant();
    if (constant != null && constant.size() == 1) {
      return Term.of(constant, 0);
    }
    if (node != null
        && Pairing.CHEAP.contains(node.op())
        && dims.equals(graph.shapes.dims(value))
        && ++ops <= MAX_OPS) {
      return Term.of((Elementwise) node.op(), node.inputs().stream().map(this::term).toList());
    }
    operands.add(graph.view(value).broadcastTo(dims));
    return operands.size() == 1 ? Pairing.left(dtype) : Pairing.right(dtype);
  }

  private @Nullable View product(Reduce op, Term term, List<Size> result) {
    List<Integer> kept =
        IntStream.range(0, dims.size())
            .filter(axis -> !op.axes().contains(axis) && !dims.get(axis).is(1))
            .boxed()
            .toList();
    // The columns are those that the result has last.
    boolean swapped = !kept.isEmpty() && !operands.get(1).moves(kept.get(kept.size() - 1));
    View left = operands.get(swapped ? 1 : 0);
    View right = operands.get(swapped ? 0 : 1);
    List<Integer> batch =
        kept.stream().filter(axis -> left.moves(axis) == right.moves(axis)).toList();
    List<Integer> rows =
        kept.stream().filter(axis -> left.moves(axis) && !right.moves(axis)).toList();
    List<Integer> columns =
        kept.stream().filter(axis -> !left.moves(axis) && right.moves(axis)).toList();
    Conditions conditions = tasks.shared.conditions();
    if (Stream.of(rows, columns, op.axes())
            .anyMatch(axes -> conditions.isWithin(size(axes), 0, MIN_SIDE - 1))
        || conditions.isWithin(
            size(rows).times(size(columns)).times(size(op.axes())), 0, MIN_WORK - 1)) {
      return null;
    }
    Term paired =
        !swapped
            ? term
            : term.substitute(
                name ->
                    name.equals(Pairing.left(dtype)) ? Pairing.right(dtype) : Pairing.left(dtype));
    List<Integer> order = join(batch, rows, columns);
    View product =
        tasks.add(
            "pairs",
            new Work.Product(new Pairing(op.kind(), paired), false),
            List.of(
                matrices(left, batch, rows, op.axes()), matrices(right, batch, op.axes(), columns)),
            tasks.buffer(dtype, order.stream().map(dims::get).toList()));
    return tasks.reshaped(product.select(kept.stream().map(order::indexOf).toList()), result);
  }

  private View matrices(
      View operand, List<Integer> batch, List<Integer> rows, List<Integer> columns) {
    return tasks.reshaped(
        tasks.strided(operand.select(join(batch, rows, columns))),
        List.of(size(batch), size(rows), size(columns)));
  }

  private Size size(List<Integer> axes) {
    return Size.product(axes.stream().map(dims::get).toList());
  }

  private static List<Integer> join(List<Integer> a, List<Integer> b, List<Integer> c) {
    return Stream.of(a, b, c).flatMap(List::stream).toList();
  }
}
