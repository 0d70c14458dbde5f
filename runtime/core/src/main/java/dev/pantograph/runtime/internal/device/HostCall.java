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
   * @param keeps whether the program may keep an input or give it back. It is not read where all
   *     memory goes back to the device, since that pins what it keeps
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
    boolean frees = frame.memory().takesAllBack();
    return () -> {
      try {
        if (frees) {
          runAndOwn(frame);
        } else {
          run(frame);
        }
      } catch (PantographException failure) {
        // What a failed kernel left must not be blamed on this op.
        frame.memory().checkKernels();
        throw task.site().locate(failure);
      }
    };
  }

  private void run(Frame frame) {
    List<Datum> results = program.run(frame.read(inputs, keeps));
    for (int i = 0; i < outputs.length; i++) {
      frame.set(outputs[i], results.get(i));
    }
  }

  /**
   * The frame owns each input and each fresh result, unless it is pinned or another result has the
   * same memory.
   */
  private void runAndOwn(Frame frame) {
    List<Datum> arguments = frame.read(inputs, false);
    FreshResults fresh = new FreshResults();
    List<Datum> results = program.run(arguments, fresh);
    for (int i = 0; i < inputs.length; i++) {
      if (FreshResults.isPinned(arguments.get(i)) || countSharing(results, arguments.get(i)) > 0) {
        frame.read(inputs[i], true);
      }
    }
    for (int i = 0; i < outputs.length; i++) {
      Datum result = results.get(i);
      if (fresh.claim(result) && countSharing(results, result) == 1) {
        frame.take(outputs[i], result);
      } else {
        frame.set(outputs[i], result);
      }
    }
  }

  private static int countSharing(List<Datum> values, Datum value) {
    int count = 0;
    for (Datum each : values) {
      count += FreshResults.shareMemory(each, value) ? 1 : 0;
    }
    return count;
  }

  @Override
  public void promote() {
    program.promote();
  }
}
