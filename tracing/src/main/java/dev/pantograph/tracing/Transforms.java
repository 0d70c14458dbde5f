package dev.pantograph.tracing;

import dev.pantograph.graph.internal.op.Identity;
import dev.pantograph.tracing.internal.dispatch.Dispatch;
import dev.pantograph.tracing.internal.transform.CustomGradient;
import dev.pantograph.tracing.internal.transform.Derivatives;
import dev.pantograph.tracing.internal.transform.Mapping;
import dev.pantograph.tracing.internal.transform.Recomputation;

/**
 * Functions from functions. They compose in any order and to any depth, eagerly and inside a trace.
 * An argument or a result may be a tensor, or a record, list, map or array of them. A variable in
 * an argument is read; a tensor that is not floating-point has a derivative of zeros.
 */
public final class Transforms {
  private Transforms() {}

  /** The gradient of a function whose result has one element. */
  public static <P> Fn<P, P> grad(Fn<P, Tensor> function) {
    return at -> gradAt(function, at);
  }

  /** The same as {@code grad(function).apply(at)}. */
  public static <P> P gradAt(Fn<P, Tensor> function, P at) {
    return Derivatives.valueAndGrad(function, at).grad();
  }

  /** This form gives a {@code Tensor} for a variable too. */
  public static Tensor gradAt(Fn<Tensor, Tensor> function, Tensor at) {
    return Derivatives.valueAndGrad(function, at).grad();
  }

  /** A function's result together with its gradient, from one forward pass. */
  public static <P> Fn<P, ValueAndGrad<P>> valueAndGrad(Fn<P, Tensor> function) {
    return at -> Derivatives.valueAndGrad(function, at);
  }

  /**
   * Like {@link #valueAndGrad}, for a function that also gives something else, such as metrics.
   * That is passed on, and is not differentiated.
   */
  public static <P, A> Fn<P, WithAux<ValueAndGrad<P>, A>> valueAndGradWithAux(
      Fn<P, WithAux<Tensor, A>> function) {
    return at -> Derivatives.valueAndGradWithAux(function, at);
  }

  /** A function's result, and how fast that changes as its argument moves along {@code tangent}. */
  public static <P, R> Dual<R> jvp(Fn<P, R> function, P at, P tangent) {
    return Derivatives.jvp(function, at, tangent);
  }

  /** The function from an argument and its tangent to the result and its tangent. */
  public static <P, R> Fn<Dual<P>, Dual<R>> jvp(Fn<P, R> function) {
    return dual -> jvp(function, dual.value(), dual.tangent());
  }

  /**
   * For each tensor of the argument, the derivatives of the result: with the result's axes, and
   * then its own.
   */
  public static <P> Fn<P, P> jacobian(Fn<P, Tensor> function) {
    return at -> Derivatives.jacobian(function, at);
  }

  /**
   * Maps a function over the first axis of each tensor in its argument, and stacks the results. It
   * is traced, even in eager code, and its ops are batched. What all rows share, it can simply
   * capture.
   */
  public static <A, R> Fn<A, R> vmap(Fn<A, R> function) {
    return vmap(function, 0, 0);
  }

  /** Maps over axis {@code in}, and stacks along axis {@code out}. */
  public static <A, R> Fn<A, R> vmap(Fn<A, R> function, int in, int out) {
    return argument -> Mapping.apply(function, argument, in, out);
  }

  /**
   * The same function, whose intermediate values are computed again for its gradient instead of
   * being kept. That trades time for memory. Its effects and its reads of variables happen once, so
   * its random draws are the same. Under a tape it is traced, even in eager code.
   */
  public static <A, R> Fn<A, R> remat(Fn<A, R> function) {
    return argument -> Recomputation.apply(function, argument);
  }

  /** The same value, through which no gradient flows. */
  public static Tensor stopGradient(Tensor x) {
    return Dispatch.apply(x, Identity.STOP_GRADIENT);
  }

  /**
   * A function whose gradient with respect to its argument is what {@code gradient} gives. That is
   * traced, even in eager code, and must be linear in the upstream gradient. Whatever else the
   * function uses keeps its usual gradient.
   */
  public static <A, R> Fn<A, R> customGradient(Fn<A, R> function, Fn<Pullback<A, R>, A> gradient) {
    return argument -> CustomGradient.apply(function, gradient, argument);
  }
}
