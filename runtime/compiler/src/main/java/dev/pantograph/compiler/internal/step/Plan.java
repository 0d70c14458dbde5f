package dev.pantograph.compiler.internal.step;

import dev.pantograph.compiler.internal.lower.Lowering;
import dev.pantograph.compiler.internal.plan.Group;
import dev.pantograph.compiler.internal.plan.Target;
import dev.pantograph.compiler.internal.rewrite.Preparation;
import dev.pantograph.compiler.internal.schedule.Schedules;
import dev.pantograph.compiler.internal.size.Conditions;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.compiler.internal.view.Buffers;
import dev.pantograph.compiler.internal.view.View;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.List;

/**
 * A function as steps. It holds no memory, and any number of calls may run it at once.
 *
 * @param buffers by id
 * @param results whole views
 */
public record Plan(
    List<Buffer> buffers, List<Buffer> parameters, List<Step> steps, List<View> results) {
  /**
   * The groups of a function for exact argument types. It is the front of the compiler, and what
   * people are shown.
   */
  public static List<Group> groups(Graph graph, List<ValueType> types, Target target) {
    return Lowering.lower(
            Preparation.prepare(graph, types, target), target, new Buffers(), new Conditions(types))
        .body()
        .groups();
  }

  /**
   * Lowers, fuses and schedules a graph that has been through {@link Preparation}.
   *
   * @throws Unpredictable if a parameter has an unknown size, and the plan cannot follow it
   */
  public static Plan of(Graph prepared, Target target, Conditions conditions) {
    Buffers buffers = new Buffers();
    Lowering.Lowered lowered = Lowering.lower(prepared, target, buffers, conditions);
    List<View> results = lowered.body().results();
    List<Step> steps =
        new Liveness(target, conditions)
            .annotate(
                new Sequencer(new Schedules(target, buffers), false).steps(lowered.body().groups()),
                results.stream().map(View::buffer).toList());
    return new Plan(buffers.all(), lowered.parameters(), steps, results);
  }
}
