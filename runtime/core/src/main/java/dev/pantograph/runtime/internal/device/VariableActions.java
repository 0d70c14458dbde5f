package dev.pantograph.runtime.internal.device;

import dev.pantograph.compiler.internal.plan.Task;
import dev.pantograph.compiler.internal.size.SizeTable;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.VariableOp;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.VariableState;
import java.util.List;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Reads and writes of variables. They leave a variable its own memory where they can, so that a
 * training step allocates none.
 */
public record VariableActions(Device device, Task task, BufferKinds buffers, SizeTable sizes) {
  /** Null if the op is left to a call of the host. */
  public Backend.@Nullable Action of(VariableOp op) {
    Frame.Reader[] inputs = Frame.Reader.of(task.inputs(), sizes);
    BiConsumer<Frame, VariableState> access =
        switch (op) {
          case READ -> buffers.staysInside(task.output()) ? this::borrow : null;
          case ASSIGN ->
              buffers.leavesOnce(task.inputs().get(1).buffer())
                  ? (frame, variable) -> assign(frame, variable, inputs[1])
                  : null;
          case ASSIGN_ADD, ASSIGN_SUB ->
              combining(op == VariableOp.ASSIGN_ADD ? Binary.ADD : Binary.SUB, inputs[1]);
          default -> null;
        };
    return access == null
        ? null
        : frame ->
            () -> {
              try {
                access.accept(frame, (VariableState) frame.read(inputs[0], false));
              } catch (PantographException failure) {
                throw task.site().locate(failure);
              }
            };
  }

  private void borrow(Frame frame, VariableState variable) {
    VariableState.Version loan = variable.lend();
    frame.borrow(task.output().id(), loan.value(), loan::endLoan);
  }

  private void assign(Frame frame, VariableState variable, Frame.Reader source) {
    Datum value = frame.read(source, false);
    if (frame.owns(source.id())) {
      VariableState.Version loan = variable.adopt(value, device::recycle);
      frame.cede(source.id(), value, loan::endLoan);
    } else {
      // An earlier turn of a loop may have given it to the variable.
      variable.assign(frame.borrows(source.id()) ? frame.copy(source) : value);
    }
  }

  private BiConsumer<Frame, VariableState> combining(Binary op, Frame.Reader change) {
    Executable combine = Executable.of(op, device);
    return (frame, variable) ->
        variable.renew(
            old -> combine.run(List.of(old, frame.read(change, false))).get(0), device::recycle);
  }
}
