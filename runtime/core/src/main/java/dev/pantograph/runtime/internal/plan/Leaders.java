package dev.pantograph.runtime.internal.plan;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.interpreter.Interpreter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Opaque;
import dev.pantograph.graph.internal.op.Order;
import dev.pantograph.graph.internal.op.Slice;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * The first {@code count} positions of each line of an {@link Order}, found without sorting the
 * rest.
 */
public record Leaders(long count) implements Opaque.Kernel {
  /** What a slice of an order can be instead; null if it is no such slice. */
  static @Nullable Expr replacing(Op op, List<Expr> inputs) {
    if (!(op instanceof Slice) || !(inputs.get(0).operand() instanceof Value whole)) {
      return null;
    }
    Node order = whole.node();
    HostArray begin = inputs.get(1).operand().constant();
    HostArray sizes = inputs.get(2).operand().constant();
    if (order == null || !(order.op() instanceof Order) || begin == null || sizes == null) {
      return null;
    }
    Leaders leaders = new Leaders(sizes.getLong(sizes.size() - 1));
    return LongStream.of(begin.toLongs()).allMatch(start -> start == 0)
            && Arrays.equals(leaders.shapeFor(whole), sizes.toLongs())
        ? inputs.get(0).emitter().wrap(order.input(0)).apply(new Opaque("top_k", leaders))
        : null;
  }

  private long[] shapeFor(Operand x) {
    long[] dims = x.tensorType().shape().toArray();
    dims[dims.length - 1] = count;
    return dims;
  }

  @Override
  public List<ValueType> infer(List<? extends Operand> inputs) {
    return List.of(TensorType.of(DType.INT32, shapeFor(inputs.get(0))));
  }

  @Override
  public List<Datum> run(List<Datum> inputs) {
    Expr order = Interpreter.EMITTER.wrap(inputs.get(0)).apply(Order.DESCENDING);
    return List.of(
        (Datum)
            Layouts.slice(order, order.rank() - 1, order.index(0), order.index(count)).operand());
  }
}
