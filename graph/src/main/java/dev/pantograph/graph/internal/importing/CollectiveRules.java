package dev.pantograph.graph.internal.importing;

import static dev.pantograph.graph.internal.Errors.invalidArgument;
import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.graph.internal.op.Collective;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.wire.OpTypes;
import java.util.List;
import java.util.stream.Stream;

/**
 * Import rules for collectives. Their ordering tokens are ignored, since effects keep their order
 * anyway.
 */
public final class CollectiveRules {
  /** The attribute that holds a {@link Collective#rank}. TensorFlow passes over it. */
  public static final String RANK = "_pantograph_rank";

  private CollectiveRules() {}

  static void addTo(ImportRules rules) {
    rules.effect(
        "CollectiveReduceV2", ImportRule.atLeast(4), "data", node -> List.of(reduce(node)));
    for (Collective.Kind kind : List.of(Collective.Kind.GATHER, Collective.Kind.ALL_TO_ALL)) {
      rules.effect(
          OpTypes.of(kind), ImportRule.atLeast(4), "data", node -> List.of(exchange(node, kind)));
    }
    rules.effect(
        "CollectiveBcastSendV2", 4, "data", node -> broadcast(node, node.input(0), 1, true));
    rules.effect(
        "CollectiveBcastRecvV2",
        4,
        "data",
        node ->
            broadcast(
                node,
                Numerics.zero(node.emitter(), node.dtype("T")).broadcastTo(node.sizes(3)),
                0,
                false));
  }

  private static Expr reduce(ImportedNode node) {
    String merge = node.text("merge_op", "");
    String last = node.text("final_op", "");
    Collective.Kind kind =
        Stream.of(Collective.Kind.values())
            .filter(each -> merge.equals(OpTypes.mergeOp(each)))
            .findAny()
            .orElseThrow(
                () ->
                    invalidArgument(
                        "the merge_op of %s must be Add, Mul, Min or Max.", node.type()));
    require(last.matches("Id|Div"), "the final_op of %s must be Id or Div.", node.type());
    if (last.equals("Id")) {
      return exchange(node, kind);
    }
    return Precision.roundedOnce(
        node.inputs(),
        in -> Numerics.divide(exchange(node.with(in), kind), in.get(1).cast(in.get(0).dtype())));
  }

  private static Expr exchange(ImportedNode node, Collective.Kind kind) {
    return node.input(0).apply(op(node, kind), node.input(1), node.input(2), node.input(3));
  }

  /** The group's size and keys are the three inputs from {@code group} on. */
  private static List<Expr> broadcast(ImportedNode node, Expr x, int group, boolean source) {
    return List.of(
        x.apply(
            op(node, Collective.Kind.BROADCAST),
            node.input(group),
            node.input(group + 1),
            node.input(group + 2),
            x.constant(HostArray.scalar(DType.BOOL, source ? 1 : 0))));
  }

  private static Collective op(ImportedNode node, Collective.Kind kind) {
    return new Collective(
        kind,
        node.real("timeout_seconds", 0),
        (int)
            Math.max(
                Collective.UNRANKED,
                Math.min(node.integer(RANK, Collective.UNRANKED), Integer.MAX_VALUE)));
  }
}
