package dev.pantograph.compiler.internal.rewrite;

import dev.pantograph.compiler.internal.plan.Target;
import dev.pantograph.graph.internal.interpreter.Interpreter;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.op.Opaque;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * {@code (state..., invariants..., turns) -> state}: applies an elementwise body so many times. No
 * element depends on another, so a few of them can take all of their turns while they are in cache.
 *
 * @param body of elementwise ops that cannot fail. Its results have one shape, and their parameters
 *     come first
 */
public record Iteration(Graph body, Target target) implements Opaque.Kernel {
  /**
   * The turns of one op take about so many steps of an element at most, between two looks at
   * whether the call is cancelled.
   */
  private static final long BATCH = 1 << 24;

  private static final long GPU_BATCH = 1 << 30;

  private static final long MIN_TURNS = 16;
  private static final long MAX_TURNS = 1 << 12;

  /** The most turns that it is given. */
  public int maxTurns() {
    return (int)
        Math.max(
            MIN_TURNS,
            Math.min(
                MAX_TURNS,
                (target.hasWorkGroups() ? GPU_BATCH : BATCH)
                    / body.results().get(0).tensorType().shape().elementCount()));
  }

  @Override
  public List<ValueType> infer(List<? extends Operand> inputs) {
    return Operand.typesOf(body.results());
  }

  @Override
  public List<Datum> run(List<Datum> inputs) {
    List<Datum> values = new ArrayList<>(inputs.subList(0, inputs.size() - 1));
    for (long turns = ((HostArray) inputs.get(values.size())).getLong(0); turns > 0; turns--) {
      Collections.copy(values, Interpreter.run(body, List.copyOf(values)));
    }
    return values.subList(0, body.results().size());
  }
}
