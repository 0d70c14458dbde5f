package dev.pantograph.runtime.internal.plan;

import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.op.ArgReduce;
import dev.pantograph.graph.internal.op.Concat;
import dev.pantograph.graph.internal.op.Convolution;
import dev.pantograph.graph.internal.op.Cumulative;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Opaque;
import dev.pantograph.graph.internal.op.Order;
import dev.pantograph.graph.internal.op.Pad;
import dev.pantograph.graph.internal.op.RandomDraw;
import dev.pantograph.graph.internal.op.Reduce;
import dev.pantograph.graph.internal.op.Scatter;
import dev.pantograph.graph.internal.op.Segment;
import dev.pantograph.graph.internal.op.Slice;
import dev.pantograph.graph.internal.op.VariableOp;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.List;
import java.util.stream.IntStream;

/** One op that does real work, from views to buffers. Tasks compare by identity. */
public final class Task {
  /** How a back end is to run a task. */
  public enum Kind {
    /** An elementwise op or a copy, whose inputs all have the result's axes; or a reduction. */
    FUSABLE,
    /**
     * A matmul, whose inputs have the result's leading axes and are already transposed. For a
     * convolution, the left one's rows and columns each run over three axes: see {@link Patches}.
     */
    PRODUCT,
    /** Anything else. Its inputs are whole buffers. */
    STANDALONE
  }

  private final Kind kind;
  private final Op op;
  private final Site site;
  private final List<View> inputs;
  private final List<Buffer> outputs;

  Task(Kind kind, Op op, Site site, List<View> inputs, List<Buffer> outputs) {
    this.kind = kind;
    this.op = op;
    this.site = site;
    this.inputs = List.copyOf(inputs);
    this.outputs = List.copyOf(outputs);
  }

  public Kind kind() {
    return kind;
  }

  public Op op() {
    return op;
  }

  public Site site() {
    return site;
  }

  public List<View> inputs() {
    return inputs;
  }

  public List<Buffer> outputs() {
    return outputs;
  }

  public Buffer output() {
    return outputs.get(0);
  }

  /** The types under which it sees its inputs. */
  public List<ValueType> inputTypes() {
    return inputs.stream().map(View::type).toList();
  }

  /** Whether it is a copy that reads contiguously along one axis, and writes along another. */
  public boolean transposes() {
    Layout read = inputs.isEmpty() ? null : inputs.get(0).layout().squeezed();
    return kind == Kind.FUSABLE
        && read != null
        && read.innerStride() > 1
        && read.strides().contains(1);
  }

  /**
   * Whether it might store an input, or give it back as a result. Those not known to copy are
   * assumed to.
   */
  boolean mayKeepInputs() {
    boolean copies =
        op instanceof Gather
            || op instanceof Concat
            || op instanceof Pad
            || op instanceof Slice
            || op instanceof Scatter
            || op instanceof Segment
            || op instanceof ArgReduce
            || op instanceof Order
            || op instanceof Cumulative
            || op instanceof Convolution
            || op instanceof RandomDraw
            || (op instanceof Opaque opaque && opaque.kernel() instanceof Leaders)
            || op == VariableOp.ASSIGN_ADD
            || op == VariableOp.ASSIGN_SUB;
    return kind == Kind.STANDALONE && !copies;
  }

  /** The axes longer than 1 over which a fusable task iterates. */
  public List<Integer> dims() {
    return inputs.get(0).layout().squeezed().dims();
  }

  /**
   * Where each point of a fusable task's iteration lands in its output. A reduced axis has stride
   * 0.
   */
  public Layout outputLayout() {
    List<Integer> dims = inputs.get(0).layout().dims();
    List<Integer> reduced = op instanceof Reduce reduce ? reduce.axes() : List.of();
    return Layout.dense(
            IntStream.range(0, dims.size())
                .mapToObj(axis -> reduced.contains(axis) ? 1 : dims.get(axis))
                .toList())
        .broadcastTo(dims)
        .squeezed();
  }
}
