package dev.pantograph.gpu.internal.device;

import dev.pantograph.compiler.internal.shape.ShapeInference;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.interpreter.Interpreter;
import dev.pantograph.graph.internal.interpreter.Philox;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Check;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Concat;
import dev.pantograph.graph.internal.op.Constant;
import dev.pantograph.graph.internal.op.Identity;
import dev.pantograph.graph.internal.op.ListOp;
import dev.pantograph.graph.internal.op.NewVariable;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Opaque;
import dev.pantograph.graph.internal.op.Reshape;
import dev.pantograph.graph.internal.op.ShapeOf;
import dev.pantograph.graph.internal.op.VariableOp;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.ResourceType;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.runtime.internal.device.Program;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Runs one op on a GPU: an eager one, or one that a plan has no kernel for. Sizes are read on the
 * host, which waits only if a kernel computed them. Strings, empty tensors, arithmetic on sizes and
 * opaque ops have no kernel, and use the interpreter's.
 */
final class Operations {
  private final GpuDevice device;
  private final Op op;

  private final List<Datum> inputs;
  private final List<ValueType> types;

  private final Site site;

  private Operations(GpuDevice device, Op op, List<Datum> inputs, Site site) {
    this.device = device;
    this.op = op;
    this.inputs = inputs;
    this.types = op.infer(inputs);
    this.site = site;
  }

  /** The program is for these inputs alone. The op has no regions, and is no collective. */
  static Program programFor(GpuDevice device, Op op, List<Datum> inputs, Site site) {
    List<Datum> sized =
        IntStream.range(0, inputs.size())
            .mapToObj(
                i -> ShapeInference.decidesShape(op, i) ? inputs.get(i).onHost() : inputs.get(i))
            .toList();
    Operations operation = new Operations(device, op, sized, site);
    Supplier<List<Datum>> direct = operation.withoutKernel();
    if (direct != null) {
      return new Direct(device, direct, false);
    }
    return op instanceof Opaque || operation.belongsOnHost()
        ? new Direct(device, operation::onHost, true)
        : device.planned(op, sized);
  }

  /** A program that has its inputs already. {@code uploads} says whether it uploads its results. */
  private record Direct(GpuDevice device, Supplier<List<Datum>> work, boolean uploads)
      implements Program {
    @Override
    public List<Datum> run(List<Datum> same) {
      List<Datum> results = work.get();
      device.accelerator().flush();
      return results;
    }

    @Override
    public <A, R> List<R> run(List<A> same, Caller<A, R> caller) {
      return run(List.of()).stream()
          .map(result -> caller.wrap(result, uploads && result instanceof GpuArray))
          .toList();
    }
  }

  /** Null for an op that computes elements. */
  private @Nullable Supplier<List<Datum>> withoutKernel() {
    if (op instanceof Constant constant) {
      return () -> List.of(device.receive(constant.value()));
    } else if (op instanceof Identity) {
      return () -> inputs;
    } else if (op instanceof ShapeOf) {
      return () -> List.of(HostArray.sizes(inputs.get(0).tensorType().shape().toArray()));
    } else if (op instanceof Reshape) {
      return () ->
          List.of(device.receive(reshaped(inputs.get(0), ((TensorType) types.get(0)).shape())));
    } else if (op instanceof NewVariable made) {
      return () -> List.of(new GpuVariable(device.accelerator(), new ResourceType(made.value())));
    } else if (op instanceof VariableOp access) {
      return () -> variable(access);
    } else if (op instanceof ListOp list) {
      return () -> new ListOperations(device, list, site).run(inputs);
    } else if (op instanceof Check) {
      // Only a failure needs the details.
      return () -> ((HostArray) inputs.get(0).onHost()).getLong(0) != 0 ? List.of() : onHost();
    }
    return null;
  }

  private boolean belongsOnHost() {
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

  private List<Datum> onHost() {
    return Interpreter.run(op, inputs.stream().map(Datum::onHost).toList(), site).stream()
        .map(device::copyIn)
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

  private List<Datum> variable(VariableOp access) {
    GpuVariable variable = (GpuVariable) inputs.get(0);
    return switch (access) {
      case READ -> List.of(variable.read());
      case READ_AND_SKIP ->
          List.of(variable.update(Datum.class, state -> device.skip(state, inputs.get(1))));
      case ASSIGN -> {
        variable.assign(inputs.get(1));
        yield List.of();
      }
      case ASSIGN_ADD, ASSIGN_SUB -> {
        variable.renew(
            old ->
                device.compute(
                    access == VariableOp.ASSIGN_ADD ? Binary.ADD : Binary.SUB,
                    List.of(old, inputs.get(1))),
            device::recycle);
        yield List.of();
      }
    };
  }
}
