package dev.pantograph.graph.internal.interpreter;

import static dev.pantograph.graph.internal.Errors.failedPrecondition;
import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.Cancellation;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.op.ArgReduce;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Broadcast;
import dev.pantograph.graph.internal.op.Call;
import dev.pantograph.graph.internal.op.Cast;
import dev.pantograph.graph.internal.op.Check;
import dev.pantograph.graph.internal.op.Collective;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Composite;
import dev.pantograph.graph.internal.op.Concat;
import dev.pantograph.graph.internal.op.Conditional;
import dev.pantograph.graph.internal.op.Constant;
import dev.pantograph.graph.internal.op.Convolution;
import dev.pantograph.graph.internal.op.Cumulative;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.Identity;
import dev.pantograph.graph.internal.op.ListOp;
import dev.pantograph.graph.internal.op.MatMul;
import dev.pantograph.graph.internal.op.NewVariable;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Opaque;
import dev.pantograph.graph.internal.op.Order;
import dev.pantograph.graph.internal.op.Pad;
import dev.pantograph.graph.internal.op.RandomDraw;
import dev.pantograph.graph.internal.op.Range;
import dev.pantograph.graph.internal.op.Reduce;
import dev.pantograph.graph.internal.op.Reshape;
import dev.pantograph.graph.internal.op.Scatter;
import dev.pantograph.graph.internal.op.Segment;
import dev.pantograph.graph.internal.op.Select;
import dev.pantograph.graph.internal.op.ShapeOf;
import dev.pantograph.graph.internal.op.Slice;
import dev.pantograph.graph.internal.op.Transpose;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.op.VariableOp;
import dev.pantograph.graph.internal.op.While;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.HostVariable;
import dev.pantograph.graph.internal.value.ResourceType;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;

/**
 * Runs ops on the host, one at a time and with no cleverness. Every back end is tested against it.
 */
public final class Interpreter implements Op.Visitor<List<Datum>> {
  /** Computes each op as it is emitted. Its operands are all {@link Datum}s. */
  public static final Emitter EMITTER =
      (op, inputs, site) -> run(op, inputs.stream().map(Datum.class::cast).toList(), site);

  private final List<Datum> inputs;
  private final List<ValueType> types;

  private Interpreter(List<Datum> inputs, List<ValueType> types) {
    this.inputs = inputs;
    this.types = types;
  }

  public static List<Datum> run(Graph graph, List<? extends Datum> arguments) {
    return graph.<Datum>evaluate(arguments, (node, inputs) -> run(node.op(), inputs, node.site()));
  }

  public static List<Datum> run(Op op, List<Datum> inputs, Site site) {
    try {
      return op.accept(new Interpreter(inputs, op.infer(inputs)));
    } catch (PantographException failure) {
      throw site.locate(failure);
    }
  }

  private HostArray array(int index) {
    return (HostArray) inputs.get(index);
  }

  private List<HostArray> arrays() {
    return inputs.stream().map(HostArray.class::cast).toList();
  }

  private TensorType resultType() {
    return (TensorType) types.get(0);
  }

  /** Allocates the one result, for a kernel to fill. */
  private List<Datum> filled(Consumer<HostArray> kernel) {
    HostArray result = HostArray.zeros(resultType());
    kernel.accept(result);
    return List.of(result);
  }

  private HostArray stretched(int index) {
    return LayoutKernels.broadcast(array(index), resultType().shape());
  }

  @Override
  public List<Datum> constant(Constant op) {
    return List.of(op.value());
  }

  @Override
  public List<Datum> identity(Identity op) {
    return inputs;
  }

  @Override
  public List<Datum> unary(Unary op) {
    return filled(out -> ElementwiseKernels.unary(op, array(0), out));
  }

  @Override
  public List<Datum> binary(Binary op) {
    return filled(out -> ElementwiseKernels.binary(op, stretched(0), stretched(1), out));
  }

  @Override
  public List<Datum> compare(Compare op) {
    return filled(out -> ElementwiseKernels.compare(op, stretched(0), stretched(1), out));
  }

  @Override
  public List<Datum> select(Select op) {
    return filled(out -> ElementwiseKernels.select(stretched(0), stretched(1), stretched(2), out));
  }

  @Override
  public List<Datum> cast(Cast op) {
    return filled(out -> ElementwiseKernels.cast(array(0), out));
  }

  @Override
  public List<Datum> reduce(Reduce op) {
    return filled(out -> ReductionKernels.reduce(op, array(0), out));
  }

  @Override
  public List<Datum> argReduce(ArgReduce op) {
    return filled(out -> ReductionKernels.argReduce(op, array(0), out));
  }

  @Override
  public List<Datum> cumulative(Cumulative op) {
    return filled(out -> ReductionKernels.cumulative(op, array(0), out));
  }

  @Override
  public List<Datum> order(Order op) {
    return filled(out -> ReductionKernels.order(array(0), out));
  }

  @Override
  public List<Datum> matMul(MatMul op) {
    return filled(out -> ProductKernels.matMul(op, array(0), array(1), out));
  }

  @Override
  public List<Datum> convolution(Convolution op) {
    return filled(out -> ProductKernels.convolution(op, array(0), array(1), out));
  }

  @Override
  public List<Datum> shapeOf(ShapeOf op) {
    return List.of(HostArray.sizes(array(0).shape().toArray()));
  }

  @Override
  public List<Datum> reshape(Reshape op) {
    return List.of(array(0).reshaped(resultType().shape()));
  }

  @Override
  public List<Datum> broadcast(Broadcast op) {
    return List.of(stretched(0));
  }

  @Override
  public List<Datum> transpose(Transpose op) {
    return List.of(LayoutKernels.transpose(array(0), op.order()));
  }

  @Override
  public List<Datum> slice(Slice op) {
    return List.of(LayoutKernels.slice(array(0), array(1).toLongs(), resultType().shape()));
  }

  @Override
  public List<Datum> pad(Pad op) {
    return filled(out -> LayoutKernels.pad(array(0), array(1), array(2).toLongs(), out));
  }

  @Override
  public List<Datum> concat(Concat op) {
    return filled(out -> LayoutKernels.concat(arrays(), op.axis(), out));
  }

  @Override
  public List<Datum> gather(Gather op) {
    return filled(out -> LayoutKernels.gather(op, array(0), array(1), out));
  }

  @Override
  public List<Datum> scatter(Scatter op) {
    return filled(out -> ScatterKernels.scatter(op, array(0), array(1), array(2), out));
  }

  @Override
  public List<Datum> segment(Segment op) {
    return filled(out -> ScatterKernels.segment(op, array(0), array(1), out));
  }

  @Override
  public List<Datum> range(Range op) {
    return filled(out -> ElementwiseKernels.range(array(0), array(2), out));
  }

  @Override
  public List<Datum> randomDraw(RandomDraw op) {
    return filled(out -> Philox.fill(op.distribution(), array(1), array(2), out));
  }

  @Override
  public List<Datum> newVariable(NewVariable op) {
    return List.of(new HostVariable(new ResourceType(op.value())));
  }

  @Override
  public List<Datum> variable(VariableOp op) {
    HostVariable variable = (HostVariable) inputs.get(0);
    return switch (op) {
      case READ -> List.of(variable.read());
      case READ_AND_SKIP ->
          List.of(
              variable.update(HostArray.class, state -> Philox.skip(state, array(1).getLong(0))));
      case ASSIGN -> {
        variable.assign(array(1));
        yield List.of();
      }
      case ASSIGN_ADD -> write(variable, old -> combine(Binary.ADD, old, array(1)));
      case ASSIGN_SUB -> write(variable, old -> combine(Binary.SUB, old, array(1)));
    };
  }

  private static List<Datum> write(HostVariable variable, UnaryOperator<HostArray> change) {
    variable.update(HostArray.class, change);
    return List.of();
  }

  static HostArray combine(Binary op, HostArray a, HostArray b) {
    return (HostArray) run(op, List.of(a, b), Site.NONE).get(0);
  }

  @Override
  public List<Datum> collective(Collective op) {
    throw failedPrecondition("a %s needs the devices of a context.", op);
  }

  @Override
  public List<Datum> list(ListOp op) {
    return ListKernels.run(op, inputs);
  }

  @Override
  public List<Datum> check(Check op) {
    if (array(0).getLong(0) == 0) {
      throw Check.failure(arrays().subList(1, inputs.size()));
    }
    return List.of();
  }

  @Override
  public List<Datum> conditional(Conditional op) {
    require(array(0).size() == 1, "a branch needs a scalar to choose by, not %s.", array(0).type());
    return run(op.regions().get(op.choose(array(0))), inputs.subList(1, inputs.size()));
  }

  @Override
  public List<Datum> loop(While op) {
    return repeat(
        op, inputs, values -> run(op.condition(), values), values -> run(op.body(), values));
  }

  /** Drives a loop whose regions run by any means. */
  public static List<Datum> repeat(
      While op,
      List<Datum> inputs,
      UnaryOperator<List<Datum>> condition,
      UnaryOperator<List<Datum>> body) {
    List<Datum> values = new ArrayList<>(inputs);
    List<Datum> state = values.subList(0, op.stateSize());
    Cancellation cancellation = Cancellation.current();
    while (true) {
      cancellation.poll();
      HostArray holds = (HostArray) condition.apply(values).get(0).onHost();
      require(holds.size() == 1, "a loop's condition must be a scalar, not %s.", holds.type());
      if (holds.getLong(0) == 0) {
        return state;
      }
      Collections.copy(state, body.apply(values));
    }
  }

  @Override
  public List<Datum> call(Call op) {
    return run(op.callee(), inputs);
  }

  @Override
  public List<Datum> composite(Composite op) {
    return List.of((Datum) op.expand(EMITTER.wrap(array(0))).operand());
  }

  @Override
  public List<Datum> opaque(Opaque op) {
    return op.kernel().run(inputs);
  }
}
