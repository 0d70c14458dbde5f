package dev.pantograph.runtime.internal.plan;

import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.graph.internal.build.Simplifier;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Constant;
import dev.pantograph.graph.internal.op.Elementwise;
import dev.pantograph.graph.internal.op.While;
import dev.pantograph.graph.internal.value.ListType;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A loop turned round so that its condition follows its body, and the two compile as one function.
 *
 * @param test whether to start
 * @param advance the next state, and then whether to go on
 */
public record Iteration(Graph test, Graph advance) {
  /** How many iterations of a light body share the cost of starting its kernels. */
  private static final int UNROLLING = 8;

  private static final int LIGHT_NODES = 32;
  private static final int LIGHT_ELEMENTS = 1024;

  /** Null if the state's types can change, or the condition is not one boolean. */
  public static @Nullable Iteration of(While loop, List<ValueType> types) {
    Graph test = Simplifier.simplify(loop.condition(), types);
    Graph body = Simplifier.simplify(loop.body(), types);
    boolean steady =
        IntStream.range(0, loop.stateSize())
            .allMatch(
                i ->
                    types.get(i) instanceof ListType
                        || types.get(i).equals(body.results().get(i).type()));
    return steady
            && test.results().get(0).type() instanceof TensorType flag
            && flag.isStatic()
            && flag.shape().elementCount() == 1
        ? of(test, body, 1)
        : null;
  }

  private static Iteration of(Graph test, Graph body, int times) {
    return new Iteration(
        test,
        Region.build(
                Operand.typesOf(test.parameters()),
                (emitter, inputs) -> {
                  List<Expr> values = inputs;
                  for (int i = 0; i < times; i++) {
                    values = step(emitter, body, values);
                  }
                  return Stream.concat(
                          values.stream().limit(body.results().size()),
                          emitter.inline(test, values).stream())
                      .toList();
                })
            .graph());
  }

  private static List<Expr> step(Emitter emitter, Graph body, List<Expr> values) {
    return Stream.concat(
            emitter.inline(body, values).stream(), values.stream().skip(body.results().size()))
        .toList();
  }

  /**
   * Several iterations at a time, for as long as that many are left. Null unless the body is light,
   * and looking ahead at the condition takes only counting.
   */
  public @Nullable Iteration unrolled() {
    if (advance.nodes().stream().filter(node -> !(node.op() instanceof Constant)).count()
            > LIGHT_NODES
        || !isArithmetic(advance, LIGHT_ELEMENTS)) {
      return null;
    }
    Graph body =
        new Graph(
            advance.parameters(),
            advance.nodes(),
            advance.results().subList(0, advance.results().size() - 1));
    Graph ahead =
        Region.build(
                Operand.typesOf(test.parameters()),
                (emitter, inputs) -> {
                  List<Expr> values = inputs;
                  Expr holds = emitter.inline(test, values).get(0);
                  for (int i = 1; i < UNROLLING; i++) {
                    values = step(emitter, body, values);
                    holds = holds.apply(Binary.AND, emitter.inline(test, values).get(0));
                  }
                  return List.of(holds);
                })
            .graph();
    return isArithmetic(ahead, 1) ? of(ahead, body, UNROLLING) : null;
  }

  /**
   * Whether a graph is all small elementwise ops that cannot fail, and so may be run on a guess.
   */
  private static boolean isArithmetic(Graph graph, int elements) {
    return graph.nodes().stream()
        .allMatch(
            node ->
                node.op() instanceof Constant
                    || (node.op() instanceof Elementwise
                        && node.result().type().isStatic()
                        && !mayFail(node)
                        && node.result().tensorType().shape().elementCount() <= elements));
  }

  static boolean mayFail(Node node) {
    return node.op() instanceof Binary op && op.mayFail(node.result().tensorType().dtype());
  }
}
