package dev.pantograph.graph.internal.op;

import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An op that passes cannot see into: it brings its own inference and kernel, and exports under its
 * own type name.
 *
 * @param type the op's type name in a FunctionDef
 */
public record Opaque(String type, Kernel kernel) implements Op {
  /** One configuration of an opaque op. */
  public interface Kernel {
    List<ValueType> infer(List<? extends Operand> inputs);

    List<Datum> run(List<Datum> inputs);

    default boolean isStateful() {
      return false;
    }

    /**
     * The op as a formula, which a compiler then takes in its place; null if it has none for what
     * is known of these inputs.
     */
    default @Nullable List<Expr> expand(List<Expr> inputs) {
      return null;
    }

    /** Whether it has a formula for any inputs whose sizes are known. */
    default boolean isFormula() {
      return false;
    }

    /** Whether TensorFlow's op of the same name does the same, so that a server may run it. */
    default boolean runsInTensorFlow() {
      return true;
    }

    /** Whether it treats any leading axes as a batch, when all its inputs have the same ones. */
    default boolean takesBatches() {
      return false;
    }

    /** A cotangent for each input, from one for each result; null if the op has no rule. */
    default @Nullable List<Expr> gradient(
        List<Expr> inputs, List<Expr> results, List<Expr> upstream) {
      return null;
    }

    /**
     * False if no gradient should flow back. If true, asking for one is an error unless the op has
     * a rule.
     */
    default boolean isDifferentiable() {
      return true;
    }
  }

  @Override
  public List<ValueType> infer(List<? extends Operand> inputs) {
    return kernel.infer(inputs);
  }

  @Override
  public boolean isStateful() {
    return kernel.isStateful();
  }

  @Override
  public <R> R accept(Visitor<R> visitor) {
    return visitor.opaque(this);
  }

  @Override
  public String toString() {
    return type;
  }
}
