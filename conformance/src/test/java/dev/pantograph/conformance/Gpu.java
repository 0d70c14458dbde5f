package dev.pantograph.conformance;

import static dev.pantograph.tracing.Ops.onDevice;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.gpu.internal.driver.Accelerator;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.GraphFunction;
import dev.pantograph.graph.internal.build.Simplifier;
import dev.pantograph.graph.internal.exporting.ExportedFunction;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.op.Constant;
import dev.pantograph.graph.internal.op.ListOp;
import dev.pantograph.graph.internal.op.Opaque;
import dev.pantograph.graph.internal.op.Reshape;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.opencl.internal.driver.Inventory;
import dev.pantograph.runtime.Context;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assumptions;

/** The first OpenCL device, of whatever type, as GPU:0. */
final class Gpu {
  private Gpu() {}

  /** Skips the test if there is no device. */
  static Context.Builder options() {
    need(
        !Inventory.get().devices().isEmpty(),
        "there is no OpenCL device. " + String.join(" ", Inventory.get().problems()));
    return Context.builder().allOpenClDevices(true);
  }

  /**
   * Skips the test unless a condition holds, or fails it if {@code PANTOGRAPH_REQUIRE_GPU} is set.
   */
  static void need(boolean condition, String otherwise) {
    assertThat(condition || System.getenv("PANTOGRAPH_REQUIRE_GPU") == null)
        .withFailMessage(otherwise)
        .isTrue();
    Assumptions.assumeTrue(condition, otherwise);
  }

  static Accelerator accelerator() {
    return Inventory.get().open(Inventory.get().devices().get(0));
  }

  /** What the device is asked to do while an action runs. */
  static Accelerator.Activity during(Runnable action) {
    Accelerator.Activity before = accelerator().activity();
    action.run();
    return accelerator().activity().since(before);
  }

  static <R> R on(Context context, Supplier<R> body) {
    return context.call(() -> onDevice("GPU:0", body));
  }

  /**
   * Runs a call there, and checks that it launched a kernel, unless it only moves or views what is
   * there already.
   */
  static List<Tensor> launching(Context context, GraphFunction function, List<Tensor> arguments) {
    return launching(
        context,
        ((ExportedFunction) function).graph(),
        arguments,
        () -> context.execute(function.name(), arguments));
  }

  static List<Tensor> launching(
      Context context, Graph graph, List<Tensor> arguments, Supplier<List<Tensor>> call) {
    List<Tensor> results = new ArrayList<>();
    long launches = during(() -> results.addAll(on(context, call))).launches();
    assertThat(results).allMatch(result -> DeviceName.parse("GPU:0").matches(result.device()));
    Graph simple =
        Simplifier.simplify(
            graph, Operand.typesOf(arguments.stream().map(TensorHandle::unread).toList()));
    if (simple.nodes().stream().anyMatch(Gpu::computes)) {
      assertThat(launches).as("kernels launched").isPositive();
    }
    return results;
  }

  private static boolean computes(Node node) {
    return !(node.op() instanceof Constant
            || node.op() instanceof Reshape
            || node.op() instanceof Opaque
            || node.op() instanceof ListOp)
        && node.op().regions().isEmpty()
        && Stream.concat(node.inputs().stream().limit(1), node.results().stream())
            .allMatch(
                value ->
                    value.type() instanceof TensorType type
                        && type.isStatic()
                        && type.shape().elementCount() > 0
                        && type.dtype() != DType.STRING)
        && !node.results().isEmpty();
  }
}
