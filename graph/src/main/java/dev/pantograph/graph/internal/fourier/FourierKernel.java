package dev.pantograph.graph.internal.fourier;

import static dev.pantograph.graph.internal.Errors.require;
import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.internal.interpreter.Interpreter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Opaque;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * {@code (real, imag) -> (real, imag)}: the Fourier transform along the last axis. It stays one op
 * for its export and its gradient, and becomes a formula once its length is known.
 */
public enum FourierKernel implements Opaque.Kernel {
  FORWARD;

  /** An eager op has no compiler to expand it, and so is the formula from the start. */
  static ComplexExpr apply(ComplexExpr x, boolean eager) {
    if (eager) {
      return Butterflies.transform(x);
    }
    List<Expr> parts =
        x.real().emitter().apply(new Opaque("FFT", FORWARD), List.of(x.real(), x.imag()));
    return new ComplexExpr(parts.get(0), parts.get(1));
  }

  @Override
  public List<ValueType> infer(List<? extends Operand> inputs) {
    TensorType real = inputs.get(0).tensorType();
    require(
        real.isCompatibleWith(inputs.get(1).type()),
        "the real parts are %s, but the imaginary ones %s.",
        real,
        inputs.get(1).type());
    return List.of(real, real);
  }

  @Override
  public @Nullable List<Expr> expand(List<Expr> inputs) {
    if (!inputs.get(0).shape().isKnown(-1)) {
      return null;
    }
    ComplexExpr y = Butterflies.transform(new ComplexExpr(inputs.get(0), inputs.get(1)));
    return List.of(y.real(), y.imag());
  }

  @Override
  public List<Datum> run(List<Datum> inputs) {
    return requireNonNull(expand(Interpreter.EMITTER.wrap(inputs))).stream()
        .map(part -> (Datum) part.operand())
        .toList();
  }

  @Override
  public boolean isFormula() {
    return true;
  }

  @Override
  public boolean takesBatches() {
    return true;
  }

  /** The adjoint is the transform in the other direction. */
  @Override
  public List<Expr> gradient(List<Expr> inputs, List<Expr> results, List<Expr> upstream) {
    ComplexExpr back = apply(new ComplexExpr(upstream.get(1), upstream.get(0)), false);
    return List.of(back.imag(), back.real());
  }
}
