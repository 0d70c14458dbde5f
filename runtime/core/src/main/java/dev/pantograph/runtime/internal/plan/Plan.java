package dev.pantograph.runtime.internal.plan;

import static java.util.stream.Collectors.joining;

import dev.pantograph.graph.internal.build.Simplifier;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.List;

/**
 * A function for exact argument shapes, as a sequence of groups.
 *
 * @param buffers by id
 * @param results whole views
 */
public record Plan(
    List<Buffer> buffers, List<Buffer> parameters, List<Group> groups, List<View> results) {
  public Plan {
    buffers = List.copyOf(buffers);
    parameters = List.copyOf(parameters);
    groups = List.copyOf(groups);
    results = List.copyOf(results);
  }

  /**
   * The compiler's middle: simplify, put off what depends on unknown sizes, lower to tasks, and
   * fuse.
   */
  public static Plan of(Graph graph, List<ValueType> argumentTypes, Abilities abilities) {
    return of(Simplifier.simplify(graph, argumentTypes, abilities.forms()), abilities);
  }

  /** The same for a graph that has been simplified for these abilities. */
  public static Plan of(Graph simple, Abilities abilities) {
    Lowering lowered = new Lowering(Staging.stage(simple), abilities);
    List<Group> groups = Fuser.fuse(lowered.tasks(), lowered.results(), abilities);
    return new Plan(
        lowered.buffers(),
        lowered.parameters(),
        abilities.fusesEpilogues() ? Epilogues.attach(groups, lowered.results()) : groups,
        lowered.results());
  }

  /** One line for each group. */
  @Override
  public String toString() {
    return groups.stream().map(Group::toString).collect(joining("\n"));
  }
}
