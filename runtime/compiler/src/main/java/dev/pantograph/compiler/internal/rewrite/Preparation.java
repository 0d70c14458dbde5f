package dev.pantograph.compiler.internal.rewrite;

import dev.pantograph.compiler.internal.plan.Target;
import dev.pantograph.compiler.internal.shape.Shapes;
import dev.pantograph.compiler.internal.shape.Steadiness;
import dev.pantograph.compiler.internal.size.Conditions;
import dev.pantograph.graph.internal.build.Simplifier;
import dev.pantograph.graph.internal.build.UnusedResults;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.op.ListOp;
import dev.pantograph.graph.internal.op.While;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.List;
import java.util.function.UnaryOperator;

/**
 * The passes that a graph goes through before it is lowered. Unless the target allows fast math,
 * none changes how a result is rounded, except for the order of a sum, which may depend on the
 * sizes.
 */
public final class Preparation {
  private Preparation() {}

  public static Graph prepare(Graph graph, List<ValueType> argumentTypes, Target target) {
    return prepare(graph, argumentTypes, target, new Conditions(argumentTypes));
  }

  /**
   * The same for all calls that meet the conditions that it records.
   *
   * @throws Unpredictable if the graph must be compiled for exact types
   */
  public static Graph prepareOpen(Graph graph, Target target, Conditions conditions) {
    return prepare(graph, Shapes.settledTypes(graph, conditions), target, conditions);
  }

  private static Graph prepare(
      Graph graph, List<ValueType> types, Target target, Conditions conditions) {
    Forms forms = new Forms(target);
    UnaryOperator<Graph> simplify = each -> Simplifier.specialize(each, types, forms);
    // Cropping comes before the forms, which merge the rows and columns of a convolution.
    Graph cropped =
        Cropping.mayApplyTo(graph) ? Cropping.apply(Simplifier.simplify(graph, types)) : graph;
    Graph simple = simplify.apply(cropped);
    if (!simple.has(While.class::isInstance)) {
      return simple;
    }
    Steadiness steadiness = Shapes.of(simple, conditions).steadiness();
    Graph lean = UnusedResults.drop(LoopPass.apply(simple, steadiness));
    Graph listless = withoutLists(lean, simplify, conditions, steadiness);
    // Only now is it clear which of a loop's gradients nobody reads.
    Graph narrow = Cropping.apply(listless);
    Graph hoisted =
        LoopPass.apply(narrow == listless ? listless : simplify.apply(narrow), steadiness);
    return simplify.apply(LoopFission.apply(hoisted, target));
  }

  private static Graph withoutLists(
      Graph graph, UnaryOperator<Graph> simplify, Conditions conditions, Steadiness steadiness) {
    Graph listless = ListsAsRows.apply(graph, Shapes.of(graph, conditions), steadiness);
    if (listless == graph) {
      return simplify.apply(graph);
    }
    Graph simple = simplify.apply(listless);
    return simple.has(ListOp.class::isInstance)
        ? withoutLists(simple, simplify, conditions, Shapes.of(simple, conditions).steadiness())
        : simple;
  }
}
