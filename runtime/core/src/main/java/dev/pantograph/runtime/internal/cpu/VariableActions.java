package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.compiler.internal.plan.Task;
import dev.pantograph.compiler.internal.size.SizeTable;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.VariableOp;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.HostVariable;
import dev.pantograph.runtime.internal.device.Backend;
import dev.pantograph.runtime.internal.device.BufferKinds;
import dev.pantograph.runtime.internal.device.Executable;
import dev.pantograph.runtime.internal.device.Frame;
import java.util.List;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Reads and writes of variables. They leave a variable its own array where they can, so that a
 * training step allocates none.
 */
record VariableActions(CpuDevice device, Task task, BufferKinds buffers, SizeTable sizes) {
  /** Null if the op is left to the interpreter. */
  Backend.@Nullable Action of(VariableOp op) {
    Frame.Reader[] inputs = Frame.Reader.of(task.inputs(), sizes);
    BiConsumer<Frame, HostVariable> access =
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
                access.accept(frame, (HostVariable) frame.read(inputs[0], false));
              } catch (PantographException failure) {
                throw task.site().locate(failure);
              }
            };
  }

  private void borrow(Frame frame, HostVariable variable) {
    HostVariable.Version loan = variable.lend();
    frame.borrow(task.output().id(), loan.array(), loan::endLoan);
  }

  private void assign(Frame frame, HostVariable variable, Frame.Reader source) {
    HostArray value = (HostArray) frame.read(source, false);
    if (frame.owns(source.id())) {
      HostVariable.Version loan = variable.adopt(value, device::recycle);
      frame.cede(source.id(), value, loan::endLoan);
    } else {
      // An earlier turn of a loop may have given it to the variable.
      variable.assign(frame.borrows(source.id()) ? value.copy() : value);
    }
  }

  private BiConsumer<Frame, HostVariable> combining(Binary op, Frame.Reader change) {
    Executable combine = Executable.of(op, device);
    return (frame, variable) ->
        variable.renew(
            old -> (HostArray) combine.run(List.of(old, frame.read(change, false))).get(0),
            device::recycle);
  }
}
