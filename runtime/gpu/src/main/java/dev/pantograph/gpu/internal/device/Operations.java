package dev.pantograph.gpu.internal.device;

import dev.pantograph.compiler.internal.shape.ShapeInference;
import dev.pantograph.gpu.internal.source.ProductKernels;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.interpreter.Interpreter;
import dev.pantograph.graph.internal.interpreter.Philox;
import dev.pantograph.graph.internal.ir.Expr;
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
import dev.pantograph.graph.internal.value.ResourceType;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Runs one op on a GPU: an eager one, or one that a plan has no kernel for. Sizes are read on the
 * host, which waits only if a kernel computed them. Strings, empty tensors, arithmetic on sizes and
 * opaque ops have no kernel, and use the interpreter's.
 */
final class Operations implements Op.Visitor<List<Datum>> {
  private final GpuDevice device;

  private final List<Datum> inputs;
  private final List<ValueType> types;

  private final Site site;

  private Operations(GpuDevice device, List<Datum> inputs, List<ValueType> types, Site site) {

    this.device = device;

    this.inputs = inputs;
    this.types = types;

    this.site = site;
  }

  static List<Datum> run(GpuDevice device, Op op, List<Datum> inputs, Site site) {
    List<Datum> sized =
        IntStream.range(0, inputs.size())
            .mapToObj(
                i -> ShapeInference.decidesShape(op, i) ? inputs.get(i).onHost() : inputs.get(i))
            .toList();
    Operations operations = new Operations(device, sized, op.infer(sized), site);
    return operations.belongsOnHost(op) ? operations.onHost(op) : op.accept(operations);
  }

  private boolean belongsOnHost(Op op) {
    if (op.isStateful()
        || op instanceof ListOp
        || op instanceof Identity
        || op instanceof ShapeOf
        || op instanceof Reshape) {
      return false;
    }
    List<TensorType> results =
        types.stream().filter(TensorType.class::isInstance).map(TensorType.class::cast).toList();
    List<TensorType> data =
        IntStream.range(0, inputs.size())
            .filter(i -> !ShapeInference.decidesShape(op, i))
            .mapToObj(i -> inputs.get(i).type())
            .filter(TensorType.class::isInstance)
            .map(TensorType.class::cast)
            .toList();
    boolean skipsEmpty = op instanceof Concat;
    boolean unfit =
        Stream.concat(results.stream(), skipsEmpty ? Stream.empty() : data.stream())
            .anyMatch(
                type ->
                    type.dtype() == DType.STRING
                        || !type.isStatic()
                        || type.shape().elementCount() == 0);
    // Formulas compute sizes in int64.
    return unfit
        || (results.stream().allMatch(GpuDevice::maybeSizes)
            && inputs.stream()
                .allMatch(
                    input ->
                        input instanceof HostArray array
                            && array.dtype() != DType.INT32
                            && GpuDevice.maybeSizes(array.type())));
  }

  private List<Datum> onHost(Op op) {
    return Interpreter.run(op, inputs.stream().map(Datum::onHost).toList(), site).stream()
        .map(device::receive)
        .toList();
  }

  static Datum reshaped(Datum tensor, Shape shape) {
    return tensor instanceof GpuArray array
        ? array.reshaped(shape)
        : ((HostArray) tensor).reshaped(shape);
  }

  /** A generator's state, {@code [counter low, counter high, key]}, after some draws. */
  static Expr skip(Expr state, Expr draws) {
    Expr low = state.entry(0).add(draws.cast(DType.INT64).mul(Philox.COUNTS_PER_DRAW));
    Expr carry =
        low.cast(DType.UINT64)
            .apply(Compare.LT, state.entry(0).cast(DType.UINT64))
            .cast(DType.INT64);
    return Layouts.stack(List.of(low, state.entry(1).add(carry), state.entry(2)), 0);
  }

  private GpuArray array(int index) {
    return device.resident(inputs.get(index));
  }

  private TensorType type(int index) {
    return inputs.get(index).tensorType();
  }

  private TensorType result() {
    return (TensorType) types.get(0);
  }

  private List<Datum> planned(Op op) {
    return List.of(device.compute(op, inputs));
  }

  @Override
  public List<Datum> constant(Constant op) {
    return List.of(device.receive(op.value()));
  }

  @Override
  public List<Datum> identity(Identity op) {
    return inputs;
  }

  @Override
  public List<Datum> unary(Unary op) {
    return planned(op);
  }

  @Override
  public List<Datum> binary(Binary op) {
    return planned(op);
  }

  @Override
  public List<Datum> compare(Compare op) {
    return planned(op);
  }

  @Override
  public List<Datum> select(Select op) {
    return planned(op);
  }

  @Override
  public List<Datum> cast(Cast op) {
    return planned(op);
  }

  @Override
  public List<Datum> reduce(Reduce op) {
    return planned(op);
  }

  @Override
  public List<Datum> matMul(MatMul op) {
    return planned(op);
  }

  @Override
  public List<Datum> transpose(Transpose op) {
    return planned(op);
  }

  @Override
  public List<Datum> composite(Composite op) {
    return planned(op);
  }

  @Override
  public List<Datum> argReduce(ArgReduce op) {
    return planned(op);
  }

  @Override
  public List<Datum> cumulative(Cumulative op) {
    return planned(op);
  }

  @Override
  public List<Datum> order(Order op) {
    return planned(op);
  }

  @Override
  public List<Datum> convolution(Convolution op) {
    Shape a = type(0).shape();
    Shape b = type(1).shape();
    Shape out = result().shape();
    List<Shape> roles =
        switch (op.result()) {
          case RESPONSE -> List.of(a, b, out);
          case IMAGE -> List.of(out, b, a);
          case FILTER -> List.of(a, out, b);
        };
    GpuArray made = device.allocate(result());
    device
        .accelerator()
        .launch(
            ProductKernels.convolution(
                op, result().dtype(), roles.get(0), roles.get(1), roles.get(2), device.target()),
            List.of(array(0).memory, array(1).memory, made.memory));
    return List.of(made);
  }

  @Override
  public List<Datum> shapeOf(ShapeOf op) {
    return List.of(HostArray.sizes(type(0).shape().toArray()));
  }

  @Override
  public List<Datum> reshape(Reshape op) {
    return List.of(device.receive(reshaped(inputs.get(0), result().shape())));
  }

  @Override
  public List<Datum> broadcast(Broadcast op) {
    return planned(op);
  }

  @Override
  public List<Datum> slice(Slice op) {
    return planned(op);
  }

  @Override
  public List<Datum> pad(Pad op) {
    return planned(op);
  }

  @Override
  public List<Datum> concat(Concat op) {
    return planned(op);
  }

  @Override
  public List<Datum> gather(Gather op) {
    return planned(op);
  }

  @Override
  public List<Datum> scatter(Scatter op) {
    return planned(op);
  }

  @Override
  public List<Datum> segment(Segment op) {
    return planned(op);
  }

  @Override
  public List<Datum> range(Range op) {
    return planned(op);
  }

  @Override
  public List<Datum> randomDraw(RandomDraw op) {
    return planned(op);
  }

  @Override
  public List<Datum> newVariable(NewVariable op) {
    return List.of(new GpuVariable(device.accelerator(), new ResourceType(op.value())));
  }

  @Override
  public List<Datum> variable(VariableOp op) {
    GpuVariable variable = (GpuVariable) inputs.get(0);
    return switch (op) {
      case READ -> List.of(variable.read());
      case READ_AND_SKIP -> List.of(variable.update(state -> device.skip(state, inputs.get(1))));
      case ASSIGN -> {
        variable.assign(device.residentIfPossible(inputs.get(1)));
        yield List.of();
      }
      case ASSIGN_ADD, ASSIGN_SUB -> {
        variable.update(
            old ->
                device.compute(
                    op == VariableOp.ASSIGN_ADD ? Binary.ADD : Binary.SUB,
                    List.of(old, inputs.get(1))));
        yield List.of();
      }
    };
  }

  @Override
  public List<Datum> list(ListOp op) {
    return new ListOperations(device, op, site).run(inputs);
  }

  /** Only a failure needs the details. */
  @Override
  public List<Datum> check(Check op) {
    return ((HostArray) inputs.get(0).onHost()).getLong(0) != 0 ? List.of() : onHost(op);
  }

  @Override
  public List<Datum> opaque(Opaque op) {
    return onHost(op);
  }

  @Override
  public List<Datum> collective(Collective op) {
    throw drivenElsewhere(op);
  }

  @Override
  public List<Datum> conditional(Conditional op) {
    throw drivenElsewhere(op);
  }

  @Override
  public List<Datum> loop(While op) {
    throw drivenElsewhere(op);
  }

  @Override
  public List<Datum> call(Call op) {
    throw drivenElsewhere(op);
  }

  private static IllegalStateException drivenElsewhere(Op op) {
    return new IllegalStateException("the host drives " + op);
  }
}
