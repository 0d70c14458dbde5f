package dev.pantograph.runtime.internal.device;

import dev.pantograph.graph.internal.interpreter.Interpreter;
import dev.pantograph.graph.internal.op.Conditional;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.While;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import java.util.List;

/**
 * A call, a branch or a loop whose regions one device has compiled. The host reads each condition.
 */
public final class Regions implements Program {
  private final Op op;
  private final Device device;
  private final List<Executable> regions;

  /** Whether a loop frees each state when it has the next. */
  private final boolean freesStates;

  public Regions(Op op, Device device) {
    this.op = op;
    this.device = device;
    this.freesStates = !device.isHost() && device.reusesMemory();
    this.regions = op.regions().stream().map(region -> Executable.of(region, device)).toList();
  }

  @Override
  public List<Datum> run(List<Datum> inputs) {
    return run(inputs, Caller.VALUES);
  }

  @Override
  public <A, R> List<R> run(List<A> inputs, Caller<A, R> caller) {
    if (op instanceof Conditional conditional) {
      return regions
          .get(conditional.choose((HostArray) caller.open(inputs.get(0)).onHost()))
          .run(inputs.subList(1, inputs.size()), caller);
    }
    if (!(op instanceof While loop)) {
      return regions.get(0).run(inputs, caller);
    }
    FreshResults states = new FreshResults();
    return repeat(loop, inputs.stream().map(caller::open).toList(), states).stream()
        .map(result -> caller.wrap(result, states.claim(result)))
        .toList();
  }

  private List<Datum> repeat(While loop, List<Datum> inputs, FreshResults states) {
    Program test = regions.get(0);
    Program body = regions.get(1);
    if (!freesStates) {
      return Interpreter.repeat(loop, inputs, test::run, body::run);
    }
    return Interpreter.repeat(
        loop,
        inputs,
        values -> {
          Datum holds = test.run(values, states).get(0).onHost();
          states.recycleAllBut(values, device::recycle);
          return List.of(holds);
        },
        values -> body.run(values, states));
  }

  /** A region whose shapes vary is compiled only when it runs. */
  @Override
  public void promote() {
    for (int i = 0; i < regions.size(); i++) {
      regions.get(i).promote(Operand.typesOf(op.regions().get(i).parameters()));
    }
  }
}
