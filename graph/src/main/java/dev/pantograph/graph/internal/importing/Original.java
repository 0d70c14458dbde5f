package dev.pantograph.graph.internal.importing;

import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Cast;
import dev.pantograph.graph.internal.op.Identity;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Order;
import dev.pantograph.graph.internal.op.Scatter;
import dev.pantograph.graph.internal.op.Segment;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What an exported node stands for, if it is there for TensorFlow's sake alone. TensorFlow passes
 * over the attribute that says so. Import goes back to the original, and so runs none of the
 * detour.
 */
public enum Original {
  /** An Identity that makes a result wait for the function's effects. */
  RESULT(1),
  /** An Identity that keeps a recomputation apart from the first computation. */
  BARRIER(1),
  /** This and the rest are an IdentityN of a corrected result, and then the op's own inputs. */
  CAST(2),
  ORDER(2),
  SEGMENT_MAX(4),
  SEGMENT_MIN(4),
  SCATTER_REPLACE(4);

  public static final String ATTRIBUTE = "_pantograph_original";

  private final int inputs;

  Original(int inputs) {
    this.inputs = inputs;
  }

  /** The node's results, or null if it stands for nothing else. */
  static @Nullable List<Expr> of(ImportedNode node) {
    String name = node.text(ATTRIBUTE, "");
    return Stream.of(values())
        .filter(original -> original.name().equals(name) && node.inputs().size() == original.inputs)
        .findAny()
        .map(original -> original.restore(node))
        .orElse(null);
  }

  private List<Expr> restore(ImportedNode node) {
    Op op =
        switch (this) {
          case RESULT -> null;
          case BARRIER -> Identity.BARRIER;
          case CAST -> new Cast(node.input(0).dtype());
          case ORDER -> Order.DESCENDING;
          case SEGMENT_MAX -> Segment.SEGMENT_MAX;
          case SEGMENT_MIN -> Segment.SEGMENT_MIN;
          case SCATTER_REPLACE -> Scatter.SCATTER_REPLACE;
        };
    if (op == null || inputs == 1) {
      return op == null ? node.inputs() : List.of(node.input(0).apply(op));
    }
    List<Expr> own = node.inputsFrom(1);
    return Stream.concat(own.get(0).emitter().apply(op, own).stream(), own.stream()).toList();
  }
}
