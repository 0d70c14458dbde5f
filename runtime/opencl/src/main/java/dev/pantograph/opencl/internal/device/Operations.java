package dev.pantograph.opencl.internal.device;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.interpreter.Interpreter;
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
import dev.pantograph.graph.internal.op.Reduction;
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
import dev.pantograph.opencl.internal.driver.Allocation;
import dev.pantograph.opencl.internal.source.GeneratingKernels;
import dev.pantograph.opencl.internal.source.Geometry;
import dev.pantograph.opencl.internal.source.KernelCode;
import dev.pantograph.opencl.internal.source.LineKernels;
import dev.pantograph.opencl.internal.source.MovingKernels;
import dev.pantograph.opencl.internal.source.ProductKernels;
import dev.pantograph.runtime.internal.plan.Layout;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Runs one op on a GPU: an eager one, or a task that fuses with nothing. Sizes are read on the
 * host, which waits only if a kernel computed them. Strings, empty tensors, arithmetic on sizes and
 * opaque ops have no kernel, and use the interpreter's.
 */
final class Operations implements Op.Visitor<List<Datum>> {
  private final GpuDevice device;
  private final Geometry geometry;
  private final List<Datum> inputs;
  private final List<ValueType> types;

  /** Null if the indices are known to be in range. */
  private final @Nullable Faults faults;

  private final Site site;

  private Operations(
      GpuDevice device,
      List<Datum> inputs,
      List<ValueType> types,
      @Nullable Faults faults,
      Site site) {
    this.device = device;
    this.geometry = device.geometry();
    this.inputs = inputs;
    this.types = types;
    this.faults = faults;
    this.site = site;
  }

  static List<Datum> run(
      GpuDevice device, Op op, List<Datum> inputs, @Nullable Faults faults, Site site) {
    List<Datum> sized =
        IntStream.range(0, inputs.size())
            .mapToObj(i -> decidesShape(op, i) ? inputs.get(i).onHost() : inputs.get(i))
            .toList();
    Operations operations = new Operations(device, sized, op.infer(sized), faults, site);
    return operations.belongsOnHost(op) ? operations.onHost(op) : op.accept(operations);
  }

  private static boolean decidesShape(Op op, int input) {
    if (op instanceof Reshape || op instanceof Broadcast || op instanceof Slice) {
      return input >= 1;
    }
    if (op instanceof Pad || op instanceof Segment || op instanceof Convolution) {
      return input >= 2;
    }
    return op instanceof Range || (op instanceof RandomDraw && input == 0);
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
            .filter(i -> !decidesShape(op, i))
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

  private GpuArray array(int index) {
    return device.resident(inputs.get(index));
  }

  private TensorType type(int index) {
    return inputs.get(index).tensorType();
  }

  private long[] integers(int index) {
    return ((HostArray) inputs.get(index)).toLongs();
  }

  private TensorType result() {
    return (TensorType) types.get(0);
  }

  private List<Datum> planned(Op op) {
    return List.of(device.compute(op, inputs));
  }

  /** Launches a kernel that takes some of the inputs and then the result. */
  private List<Datum> launch(KernelCode code, int... used) {
    return launch(code, device.allocate(result()), List.of(), used);
  }

  private List<Datum> launch(KernelCode code, GpuArray out, List<Allocation> after, int... used) {
    device
        .accelerator()
        .launch(
            code,
            Stream.of(
                    IntStream.of(used).mapToObj(i -> array(i).memory),
                    Stream.of(out.memory),
                    after.stream())
                .flatMap(part -> part)
                .toList());
    return List.of(out);
  }

  /** The fault buffer, if one is needed, of a kernel whose second input is indices. */
  private List<Allocation> watchIndices(LongFunction<PantographException> error) {
    if (faults == null) {
      return List.of();
    }
    // The plan may have reused the indices' memory by the time that the fault is read.
    Datum indices =
        inputs.get(1) instanceof GpuArray array
            ? copied(array, array.layout(), array.type())
            : inputs.get(1);
    return List.of(
        faults.watch(
            (fault, position) ->
                site.locate(error.apply(((HostArray) indices.onHost()).getLong(position)))));
  }

  private GpuArray copied(GpuArray source, Layout from, TensorType type) {
    GpuArray out = device.allocate(type);
    device.copy(source, from, out, out.layout());
    return out;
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
    return launch(LineKernels.argReduce(op, type(0), geometry), 0);
  }

  @Override
  public List<Datum> cumulative(Cumulative op) {
    return launch(LineKernels.cumulative(op, type(0), geometry), 0);
  }

  /** Runs of doubling length are merged, one launch for each. */
  @Override
  public List<Datum> order(Order op) {
    GpuArray merged = device.allocate(result());
    for (long run = 1; run == 1 || run < type(0).shape().dim(-1); run *= 2) {
      GpuArray earlier = merged;
      merged = device.allocate(result());
      launch(LineKernels.mergeRuns(type(0), run, geometry), merged, List.of(earlier.memory), 0);
      earlier.memory.free();
    }
    return List.of(merged);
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
    return launch(
        ProductKernels.convolution(
            op, result().dtype(), roles.get(0), roles.get(1), roles.get(2), geometry),
        0,
        1);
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
    GpuArray x = array(0);
    return List.of(copied(x, x.layout().broadcastTo(Layout.dimsOf(result())), result()));
  }

  @Override
  public List<Datum> slice(Slice op) {
    GpuArray x = array(0);
    return List.of(copied(x, x.layout().sliced(integers(1), Layout.dimsOf(result())), result()));
  }

  @Override
  public List<Datum> pad(Pad op) {
    GpuArray fill = array(1);
    GpuArray out = copied(fill, fill.layout().broadcastTo(Layout.dimsOf(result())), result());
    paste(array(0), out, integers(2));
    return List.of(out);
  }

  @Override
  public List<Datum> concat(Concat op) {
    GpuArray out = device.allocate(result());
    long[] corner = new long[result().shape().rank()];
    for (int i = 0; i < inputs.size(); corner[op.axis()] += type(i++).shape().dim(op.axis())) {
      if (type(i).shape().elementCount() > 0) {
        paste(array(i), out, corner);
      }
    }
    return List.of(out);
  }

  private void paste(GpuArray part, GpuArray whole, long[] corner) {
    device.copy(part, part.layout(), whole, whole.layout().sliced(corner, part.layout().dims()));
  }

  @Override
  public List<Datum> gather(Gather op) {
    TensorType x = type(0);
    return launch(
        MovingKernels.gather(op, x, type(1), result(), faults != null, geometry),
        device.allocate(result()),
        watchIndices(index -> op.outOfRange(x, index)),
        0,
        1);
  }

  @Override
  public List<Datum> scatter(Scatter op) {
    TensorType base = result();
    return combine(
        op == Scatter.SCATTER_ADD ? Reduction.SUM : null,
        2,
        copied(array(0), array(0).layout(), base),
        index -> Scatter.outOfRange(base, index));
  }

  @Override
  public List<Datum> segment(Segment op) {
    long rows = result().shape().dim(0);
    return combine(
        op.kind(),
        0,
        GpuArray.filled(device.accelerator(), result(), op.kind().identity(result().dtype())),
        index -> Segment.outOfRange(index, rows));
  }

  /** Applies the rows of one input to {@code out}. A segment's rows come first among its inputs. */
  private List<Datum> combine(
      @Nullable Reduction kind, int rows, GpuArray out, LongFunction<PantographException> error) {
    GpuArray errors = zeros(MovingKernels.errorsOf(kind, result()));
    List<Allocation> after = new ArrayList<>(watchIndices(error));
    after.add(errors.memory);
    List<Datum> combined =
        launch(
            MovingKernels.scatter(kind, rows == 0, type(1), result(), faults != null, geometry),
            out,
            after,
            rows,
            1);
    errors.memory.free();
    return combined;
  }

  private GpuArray zeros(TensorType type) {
    return GpuArray.filled(device.accelerator(), type, HostArray.scalar(type.dtype(), 0));
  }

  @Override
  public List<Datum> range(Range op) {
    return launch(GeneratingKernels.range(result(), geometry), 0, 2);
  }

  @Override
  public List<Datum> randomDraw(RandomDraw op) {
    return launch(GeneratingKernels.random(op.distribution(), result(), geometry), 1, 2);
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
      case READ_AND_SKIP ->
          List.of(
              variable.update(
                  state -> {
                    GpuArray next = device.allocate(state.tensorType());
                    device
                        .accelerator()
                        .launch(
                            GeneratingKernels.skip(type(1).dtype(), geometry),
                            List.of(device.resident(state).memory, array(1).memory, next.memory));
                    return next;
                  }));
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
