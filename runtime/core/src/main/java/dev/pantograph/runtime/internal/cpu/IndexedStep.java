package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.runtime.internal.plan.Buffer;
import dev.pantograph.runtime.internal.plan.Task;
import dev.pantograph.runtime.internal.plan.View;

/** A task that is an {@link IndexedOp}. */
final class IndexedStep implements Step {
  private final Task task;
  private final IndexedOp op;
  private final boolean inPlace;

  /** A scatter that is {@code inPlace} takes the storage of its base for its result. */
  IndexedStep(Task task, boolean inPlace, WorkerPool pool) {
    this.task = task;
    this.op = IndexedOp.of(task.op(), task.inputTypes(), (TensorType) task.output().type(), pool);
    this.inPlace = inPlace;
  }

  static boolean handles(Task task) {
    return task.kind() == Task.Kind.STANDALONE
        && IndexedOp.suits(
            task.op(), task.inputTypes(), task.outputs().stream().map(Buffer::type).toList());
  }

  @Override
  public Runnable bind(Registers registers) {
    Buffer[] inputs = task.inputs().stream().map(View::buffer).toArray(Buffer[]::new);
    Buffer output = task.output();
    return () -> {
      Object[] arrays = new Object[inputs.length + 1];
      for (int i = 0; i < inputs.length; i++) {
        arrays[i] = registers.storage(inputs[i]);
      }
      if (inPlace) {
        registers.set(output.id(), HostArray.wrap((TensorType) output.type(), arrays[0]));
      }
      arrays[inputs.length] = registers.output(output);
      if (!op.run(arrays)) {
        throw IndexedOp.explain(
            task.op(), registers.read(Registers.Reader.of(task.inputs())), task.site());
      }
    };
  }
}
