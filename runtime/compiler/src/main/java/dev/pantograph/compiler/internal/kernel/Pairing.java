package dev.pantograph.compiler.internal.kernel;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.op.Unary;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What a product makes of each pair of elements, and how it combines those along the inner axis. A
 * matmul sums their products; a table of distances sums the squares of their differences.
 *
 * @param term in {@link #left} and {@link #right}, of ops that vectors have
 */
public record Pairing(Reduction kind, Term term) {
  /** The ops that take one instruction on any device. */
  public static final Set<Op> CHEAP =
      Set.of(Unary.ABS, Unary.NEG, Binary.ADD, Binary.SUB, Binary.MUL, Binary.MAX, Binary.MIN);

  public static Term.Var left(DType dtype) {
    return new Term.Var(0, dtype);
  }

  public static Term.Var right(DType dtype) {
    return new Term.Var(1, dtype);
  }

  public static Pairing matmul(DType dtype) {
    return new Pairing(Reduction.SUM, left(dtype).mul(right(dtype)));
  }

  public DType dtype() {
    return term.dtype();
  }

  public boolean isMatmul() {
    return equals(matmul(dtype()));
  }

  /**
   * The term's last op, if that is a multiplication of floats which can be fused with the sum's
   * addition.
   */
  public Term.@Nullable Apply summedProduct() {
    return dtype().isFloating()
            && kind == Reduction.SUM
            && term instanceof Term.Apply last
            && last.op() == Binary.MUL
        ? last
        : null;
  }

  /** How many ops the term has. */
  public long opCount() {
    return term.parts().filter(Term.Apply.class::isInstance).distinct().count();
  }
}
