package dev.pantograph.runtime.internal.lower;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.interpreter.Interpreter;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.op.Broadcast;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Transpose;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.ShapeRules;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.runtime.internal.kernel.Array;
import dev.pantograph.runtime.internal.kernel.Term;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A tensor inside a scalar loop, as a term for each element.
 *
 * @param stored the argument that holds it, if it is too large for that. It then has no terms, and
 *     can only be indexed
 */
record Elements(TensorType type, List<Term> terms, @Nullable Array stored) {
  Elements(TensorType type, List<? extends Term> terms) {
    this(type, List.copyOf(terms), null);
  }

  /** An array of this shape that counts up from {@code first}. */
  static HostArray markers(Shape shape, int first) {
    return HostArray.wrap(
        new TensorType(DType.INT32, shape),
        IntStream.range(first, first + (int) shape.elementCount()).toArray());
  }

  /**
   * The result of an op that only moves elements. The interpreter moves markers in their place, and
   * so says where each goes.
   *
   * @param settings the op's further inputs
   */
  static Elements moved(Op op, List<Elements> sources, List<HostArray> settings) {
    List<Term> all = new ArrayList<>();
    List<Datum> inputs = new ArrayList<>();
    for (Elements source : sources) {
      inputs.add(markers(source.type.shape(), all.size()));
      all.addAll(source.terms);
    }
    inputs.addAll(settings);
    HostArray origins = (HostArray) Interpreter.run(op, inputs, Site.NONE).get(0);
    return new Elements(
        sources.get(0).type.with(origins.shape()),
        IntStream.of((int[]) origins.storage()).mapToObj(all::get).toList());
  }

  Elements broadcastTo(Shape shape) {
    return moved(Broadcast.BROADCAST, List.of(this), List.of(HostArray.sizes(shape.toArray())));
  }

  /** With these axes last, so that each run of terms is one line along them. */
  Elements withLast(List<Integer> axes) {
    List<Integer> order = new ArrayList<>(ShapeRules.axisRange(0, type.shape().rank()));
    order.removeAll(axes);
    order.addAll(axes);
    return moved(new Transpose(order), List.of(this), List.of());
  }
}
