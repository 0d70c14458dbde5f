package dev.pantograph.runtime.internal.device;

import dev.pantograph.compiler.internal.plan.Task;
import dev.pantograph.compiler.internal.size.SizeTable;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.value.Datum;
import java.util.List;

/** Runs a task by a program that takes and gives whole values. */
public final class HostCall implements Backend.Action {
  private final Task task;
  private final Program program;
  private final boolean keeps;
  private final Frame.Reader[] inputs;
  private final int[] outputs;

  /**
   * @param keeps whether the program may keep an input, or give it back
   */
  public HostCall(Task task, Program program, boolean keeps, SizeTable sizes) {
    this.task = task;
    this.program = program;
    this.keeps = keeps;
    inputs = Frame.Reader.of(task.inputs(), sizes);
    outputs = task.outputs().stream().mapToInt(Buffer::id).toArray();
  }

  @Override
  public Runnable bind(Frame frame) {
    return () -> {
      try {
        List<Datum> results = program.run(frame.read(inputs, keeps));
        for (int i = 0; i < outputs.length; i++) {
          frame.set(outputs[i], results.get(i));
        }
      } catch (PantographException failure) {
        // What a failed kernel left must not be blamed on this op.
        frame.memory().checkKernels();
        throw task.site().locate(failure);
      }
    };
  }

  @Override
  public void promote() {
    program.promote();
  }
}
