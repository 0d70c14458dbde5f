package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.graph.internal.interpreter.Interpreter;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.VariableOp;
import dev.pantograph.graph.internal.op.While;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.HostVariable;
import dev.pantograph.runtime.internal.device.Executable;
import dev.pantograph.runtime.internal.device.Program;
import dev.pantograph.runtime.internal.device.Regions;
import dev.pantograph.runtime.internal.plan.Buffer;
import dev.pantograph.runtime.internal.plan.Task;
import java.util.List;

/**
 * A task that fuses with nothing. Regions and variable updates are compiled; any other op uses the
 * interpreter's kernel.
 */
final class StandaloneStep implements Step {
  private final Task task;
  private final Program kernel;

  StandaloneStep(Task task, CpuDevice device) {
    this.task = task;
    this.kernel = kernel(task.op(), device);
  }

  private Program kernel(Op op, CpuDevice device) {
    if (op instanceof While loop) {
      return new Loops(loop, device);
    }
    if (!op.regions().isEmpty()) {
      return new Regions(op, device);
    }
    if (op == VariableOp.ASSIGN_ADD || op == VariableOp.ASSIGN_SUB) {
      Executable combine =
          Executable.of(op == VariableOp.ASSIGN_ADD ? Binary.ADD : Binary.SUB, device);
      return inputs -> {
        ((HostVariable) inputs.get(0))
            .update(old -> (HostArray) combine.run(List.of(old, inputs.get(1))).get(0));
        return List.of();
      };
    }
    // Its result's size may be known only now.
    return IndexedOp.isIndexed(op)
        ? inputs -> device.run(op, inputs, task.site())
        : inputs -> Interpreter.run(op, inputs, task.site());
  }

  @Override
  public Runnable bind(Registers registers) {
    Registers.Reader[] inputs = Registers.Reader.of(task.inputs());
    int[] outputs = task.outputs().stream().mapToInt(Buffer::id).toArray();
    return () -> {
      List<Datum> results = kernel.run(registers.read(inputs));
      for (int i = 0; i < outputs.length; i++) {
        registers.set(outputs[i], results.get(i));
      }
    };
  }

  @Override
  public void promote() {
    kernel.promote();
  }
}
