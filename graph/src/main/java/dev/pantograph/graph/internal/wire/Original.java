package dev.pantograph.graph.internal.wire;

import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Order;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What an exported node stands for, if it is there for TensorFlow's sake alone. TensorFlow passes
 * over the attribute that says so. Import goes back to the original, and so runs none of the
 * detour.
 */
enum Original {
  /** An Identity that makes a result wait for the function's effects. */
  RESULT,
  /** An IdentityN of a corrected cast, and of that cast's input. */
  CAST,
  /** The same for a sort. */
  ORDER;

  static final String ATTRIBUTE = "_pantograph_original";

  /** The node's results, or null if it stands for nothing else. */
  static @Nullable List<Expr> of(ImportedNode node) {
    String name = node.text(ATTRIBUTE, "");
    return Stream.of(values())
        .filter(
            original ->
                original.name().equals(name)
                    && node.inputs().size() == (original == RESULT ? 1 : 2))
        .findAny()
        .map(original -> original.restore(node))
        .orElse(null);
  }

  private List<Expr> restore(ImportedNode node) {
    return switch (this) {
      case RESULT -> node.inputs();
      case CAST -> List.of(node.input(1).cast(node.input(0).dtype()), node.input(1));
      case ORDER -> List.of(node.input(1).apply(Order.DESCENDING), node.input(1));
    };
  }
}
