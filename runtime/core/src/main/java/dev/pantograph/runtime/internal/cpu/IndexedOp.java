package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.interpreter.Interpreter;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.op.ArgReduce;
import dev.pantograph.graph.internal.op.Cumulative;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Opaque;
import dev.pantograph.graph.internal.op.Order;
import dev.pantograph.graph.internal.op.RandomDraw;
import dev.pantograph.graph.internal.op.Scatter;
import dev.pantograph.graph.internal.op.Segment;
import dev.pantograph.graph.internal.op.Slice;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.runtime.internal.kernel.Launch;
import dev.pantograph.runtime.internal.lower.Draws;
import dev.pantograph.runtime.internal.lower.Gathers;
import dev.pantograph.runtime.internal.lower.Scans;
import dev.pantograph.runtime.internal.plan.Leaders;
import java.util.List;

/** An op that finds or moves elements by position, compiled for exact types. It has no state. */
interface IndexedOp {
  /**
   * Takes the storage of each input, and then that of the result, whatever it holds. False if an
   * index is out of range.
   */
  boolean run(Object[] arrays);

  /** Whether an op is of this kind. It is compiled only if {@link #suits} holds too. */
  static boolean isIndexed(Op op) {
    return op instanceof Gather
        || op instanceof Slice
        || op instanceof Scatter
        || op instanceof Segment
        || op instanceof ArgReduce
        || op instanceof Cumulative
        || op instanceof Order
        || (op instanceof RandomDraw draw && Draws.covers(draw))
        || (op instanceof Opaque opaque && opaque.kernel() instanceof Leaders);
  }

  static boolean suits(Op op, List<ValueType> inputs, List<ValueType> results) {
    return isIndexed(op)
        && inputs.stream().allMatch(ValueType::isStatic)
        && hasElements(results.get(0))
        && hasElements(inputs.get(op instanceof RandomDraw ? 1 : 0));
  }

  private static boolean hasElements(ValueType type) {
    return type instanceof TensorType tensor
        && tensor.isStatic()
        && tensor.dtype() != DType.STRING
        && HostArray.sizeOf(tensor) > 0;
  }

  static IndexedOp of(Op op, List<ValueType> inputs, TensorType result, WorkerPool pool) {
    List<TensorType> in = inputs.stream().map(TensorType.class::cast).toList();
    if (op instanceof Scatter || op instanceof Segment) {
      return new Scatterer(op, in.get(1), result, pool);
    }
    if (op instanceof Order || op instanceof Opaque) {
      return new Sorter(in.get(0), (int) result.shape().dim(-1), pool);
    }
    Launch launch;
    if (op instanceof Gather gather) {
      launch = Gathers.gather(gather, in.get(0), in.get(1), result);
    } else if (op instanceof ArgReduce reduce) {
      launch = Scans.argReduce(reduce, in.get(0));
    } else if (op instanceof Cumulative cumulative) {
      launch = Scans.cumulative(cumulative, result);
    } else if (op instanceof RandomDraw draw) {
      launch = Draws.of(draw, result);
    } else {
      launch = Gathers.slice(in.get(0), result);
    }
    return Launcher.of(launch, pool);
  }

  /** Has the interpreter raise the error for inputs on which {@link #run} failed. */
  static IllegalStateException explain(Op op, List<Datum> inputs, Site site) {
    Interpreter.run(op, inputs, site);
    return new IllegalStateException("the kernel of " + op + " refused valid operands");
  }
}
