package dev.pantograph.compiler.internal.rewrite;

import dev.pantograph.compiler.internal.plan.Target;
import dev.pantograph.graph.internal.build.Simplifier;
import dev.pantograph.graph.internal.build.UnusedResults;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.List;

/** The passes that a graph goes through before it is lowered. None changes a bit of any result. */
public final class Preparation {
  private Preparation() {}

  public static Graph prepare(Graph graph, List<ValueType> argumentTypes, Target target) {
    Forms forms = new Forms(target);
    Graph simple = Simplifier.specialize(graph, argumentTypes, forms);
    if (!Regions.hasLoop(simple)) {
      return simple;
    }
    Graph lean = UnusedResults.drop(LoopPass.apply(simple));
    return Simplifier.specialize(
        LoopPass.apply(Simplifier.specialize(ListsAsRows.apply(lean), argumentTypes, forms)),
        argumentTypes,
        forms);
  }
}
