package dev.pantograph.opencl.internal.device;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.interpreter.ScalarMath;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.op.Reduce;
import dev.pantograph.graph.internal.op.VariableOp;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.opencl.internal.driver.Allocation;
import dev.pantograph.opencl.internal.source.Fault;
import dev.pantograph.opencl.internal.source.FusedKernel;
import dev.pantograph.opencl.internal.source.Geometry;
import dev.pantograph.opencl.internal.source.KernelCode;
import dev.pantograph.opencl.internal.source.MovingKernels;
import dev.pantograph.opencl.internal.source.ProductKernels;
import dev.pantograph.runtime.internal.device.Regions;
import dev.pantograph.runtime.internal.loop.KernelBuilder;
import dev.pantograph.runtime.internal.loop.TiledKernel;
import dev.pantograph.runtime.internal.plan.Group;
import dev.pantograph.runtime.internal.plan.Space;
import dev.pantograph.runtime.internal.plan.Task;
import dev.pantograph.runtime.internal.plan.View;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Compiles the groups of a plan. Kernels are built here, so one that cannot be fails the call
 * before anything has run.
 */
final class Steps {
  private Steps() {}

  static GpuProgram.Step compile(Group group, Bounds bounds, GpuDevice device) {
    Task first = group.tasks().get(0);
    List<Task> fallible = group.tasks().stream().filter(bounds::mayFail).toList();
    if (first.kind() == Task.Kind.STANDALONE) {
      return standalone(first, !fallible.isEmpty(), device);
    }
    Space space = group.space();
    Geometry geometry = device.geometry();
    if (space == null) {
      return direct(
          first,
          first.kind() == Task.Kind.PRODUCT
              ? ProductKernels.matMul(first, geometry)
              : MovingKernels.transpose(
                  first.output().dtype(), first.inputs().get(0).layout().squeezed(), geometry),
          device);
    }
    Site failing =
        new Site(
            "",
            DeviceName.any(),
            fallible.stream()
                .map(task -> task.site().origin())
                .distinct()
                .collect(joining(" or ")));
    boolean checked = !fallible.isEmpty();
    return first.kind() == Task.Kind.PRODUCT
        ? fused(
            first.inputs(),
            ProductKernels.matMul(
                first,
                KernelBuilder.build(group.epilogue(), space, FusedKernel.TARGET),
                checked,
                geometry),
            checked ? failing : null,
            device)
        : fused(
            List.of(),
            FusedKernel.print(
                KernelBuilder.build(group, space, FusedKernel.TARGET), checked, geometry),
            checked ? failing : null,
            device);
  }

  /** A kernel that takes a task's inputs and then its output. */
  private static GpuProgram.Step direct(Task task, KernelCode code, GpuDevice device) {
    device.accelerator().prepare(code);
    return frame ->
        device
            .accelerator()
            .launch(
                code,
                Stream.concat(
                        task.inputs().stream().map(input -> frame.read(input.buffer())),
                        Stream.of(frame.write(task.output())))
                    .toList());
  }

  /** {@code failing} is where a fault would come from; null if the kernel is not checked. */
  private static GpuProgram.Step fused(
      List<View> leading, FusedKernel kernel, @Nullable Site failing, GpuDevice device) {
    device.accelerator().prepare(kernel.code());
    return frame -> {
      List<Allocation> buffers = new ArrayList<>();
      Map<TiledKernel.Port, GpuArray> partials = new LinkedHashMap<>();
      leading.forEach(view -> buffers.add(frame.read(view.buffer())));
      for (TiledKernel.Port port : kernel.ports()) {
        if (port.role() == TiledKernel.Role.SHARED_OUTPUT && kernel.splits() > 1) {
          TensorType type = (TensorType) port.buffer().type();
          buffers.add(
              partials.computeIfAbsent(
                      port,
                      key ->
                          device.allocate(
                              TensorType.of(
                                  type.dtype(), kernel.splits(), type.shape().elementCount())))
                  .memory);
        } else {
          buffers.add(
              port.role() == TiledKernel.Role.INPUT
                  ? frame.read(port.buffer())
                  : frame.write(port.buffer()));
        }
      }
      if (failing != null) {
        buffers.add(
            frame.faults.watch((fault, detail) -> failing.locate(arithmeticError(fault, detail))));
      }
      device.accelerator().launch(kernel.code(), buffers);
      partials.forEach(
          (port, parts) -> {
            Datum total =
                device.compute(
                    new Reduce(requireNonNull(port.reduction()), List.of(0), false),
                    List.of(parts));
            frame.set(
                port.buffer(),
                Operations.reshaped(total, ((TensorType) port.buffer().type()).shape()));
            parts.memory.free();
          });
    };
  }

  private static PantographException arithmeticError(Fault fault, int detail) {
    return fault == Fault.NEGATIVE_POWER
        ? ScalarMath.negativePower(detail)
        : ScalarMath.divisionByZero();
  }

  private static GpuProgram.Step standalone(Task task, boolean checked, GpuDevice device) {
    Regions regions = task.op().regions().isEmpty() ? null : new Regions(task.op(), device);
    return new GpuProgram.Step() {
      @Override
      public void run(GpuProgram.Frame frame) {
        // What a failed kernel left must steer no loop and reach no variable, nor be blamed for the
        // error below.
        if (regions != null || (task.op().isStateful() && task.op() != VariableOp.READ)) {
          frame.faults.check();
        }
        List<Datum> inputs = frame.read(task.inputs());
        try {
          List<Datum> results =
              regions != null
                  ? regions.run(inputs)
                  : Operations.run(
                      device, task.op(), inputs, checked ? frame.faults : null, task.site());
          for (int i = 0; i < results.size(); i++) {
            frame.set(task.outputs().get(i), results.get(i));
          }
        } catch (PantographException failure) {
          frame.faults.check();
          throw task.site().locate(failure);
        }
      }

      @Override
      public void promote() {
        if (regions != null) {
          regions.promote();
        }
      }
    };
  }
}
