package dev.pantograph.tracing.internal.dispatch;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.Limits;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.VariableOp;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import dev.pantograph.tracing.internal.gradient.Backward;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The way from the public API into the implementation. It unwraps tensors, reads variables, and
 * runs a formula against the right emitter: the open tapes, in front of either a trace or the eager
 * dispatcher.
 */
public final class Dispatch {
  private Dispatch() {}

  public static Tensor apply(Tensor x, Op op) {
    return apply(x, (UnaryOperator<Expr>) value -> value.apply(op));
  }

  public static Tensor apply(Tensor x, Tensor y, Op op) {
    return apply(x, y, (BinaryOperator<Expr>) (a, b) -> a.apply(op, b));
  }

  public static Tensor apply(Tensor x, UnaryOperator<Expr> formula) {
    return apply(Collections.singletonList(x), in -> formula.apply(in.get(0)));
  }

  public static Tensor apply(Tensor x, Tensor y, BinaryOperator<Expr> formula) {
    return apply(Arrays.asList(x, y), in -> formula.apply(in.get(0), in.get(1)));
  }

  public static Tensor apply(List<? extends Tensor> inputs, Function<List<Expr>, Expr> formula) {
    return applyAll(inputs, in -> List.of(formula.apply(in))).get(0);
  }

  /** For a formula that rounds more than once. See {@link Precision}. */
  public static Tensor roundedOnce(
      List<? extends Tensor> inputs, Function<List<Expr>, Expr> formula) {
    return apply(inputs, in -> Precision.roundedOnce(in, formula));
  }

  public static Tensor roundedOnce(Tensor x, UnaryOperator<Expr> formula) {
    return roundedOnce(Collections.singletonList(x), in -> formula.apply(in.get(0)));
  }

  public static Tensor roundedOnce(Tensor x, Tensor y, BinaryOperator<Expr> formula) {
    return roundedOnce(Arrays.asList(x, y), in -> formula.apply(in.get(0), in.get(1)));
  }

  public static List<Tensor> applyAll(
      List<? extends Tensor> inputs, UnaryOperator<List<Expr>> formula) {
    for (Tensor input : inputs) {
      if (input instanceof WideNumber number) {
        return applyAll(
            inputs.stream().map(WideNumber::unwrap).toList(),
            in -> Precision.inFloat32(number.dtype(), in, formula));
      }
    }
    return applyAll(traceFor(inputs), inputs, (emitter, in) -> formula.apply(in));
  }

  /** Runs a formula in a given trace, or eagerly if that is null. */
  public static List<Tensor> applyAll(
      @Nullable Trace trace,
      List<? extends Tensor> inputs,
      BiFunction<Emitter, List<Expr>, List<Expr>> formula) {
    try {
      Emitter emitter = emitter(trace, inputs);
      List<Expr> in = new ArrayList<>(inputs.size());
      for (Tensor input : inputs) {
        Expr value =
            emitter.wrap(
                input instanceof BareHandle bare ? bare.fetch() : TensorHandle.unread(input));
        require(
            trace != null || !(value.operand() instanceof SymbolicHandle),
            "%s cannot be an input of an eager op.",
            value.operand());
        in.add(input instanceof Variable ? value.apply(VariableOp.READ) : value);
      }
      List<Tensor> results = new ArrayList<>();
      for (Expr result : formula.apply(emitter, in)) {
        results.add(tensor(trace, result));
      }
      return Collections.unmodifiableList(results);
    } catch (PantographException failure) {
      throw SourceLines.locate(failure);
    } catch (OutOfMemoryError full) {
      throw SourceLines.locate(Limits.noRoom("this op"));
    }
  }

  /** The trace that an op on these inputs joins; null if it is to run now. */
  public static @Nullable Trace traceFor(List<? extends Tensor> inputs) {
    return Scope.current().traceFor(inputs);
  }

  private static Tensor tensor(@Nullable Trace trace, Expr result) {
    if (result.operand() instanceof HostArray literal) {
      return trace == null ? Literals.of(literal) : trace.constant(literal);
    }
    return (TensorHandle) result.operand();
  }

  /**
   * Shows the open tapes a step that ran eagerly and is no op.
   *
   * @param gradient from a cotangent for each output to one for each input
   */
  public static void record(
      List<? extends Tensor> inputs,
      List<? extends Tensor> outputs,
      UnaryOperator<List<Tensor>> gradient) {
    List<TensorHandle> in = inputs.stream().map(TensorHandle::unread).toList();
    List<TensorHandle> out = outputs.stream().map(TensorHandle::unread).toList();
    Backward backward =
        (emitter, upstream, wanted) -> {
          List<Tensor> cotangents = new ArrayList<>();
          for (Expr given : upstream) {
            cotangents.add(
                tensor(
                    null,
                    given != null
                        ? given
                        : Numerics.zerosLike(emitter.wrap(out.get(cotangents.size())))));
          }
          return new ArrayList<>(
              emitter.wrap(gradient.apply(cotangents).stream().map(TensorHandle::unread).toList()));
        };
    for (Recording open : Scope.current().tapes()) {
      if (in.stream().anyMatch(open.tape()::watches)) {
        open.tape().record(in, out, Site.NONE, backward);
      }
    }
  }

  private static Emitter emitter(@Nullable Trace trace, List<? extends Tensor> inputs) {
    Scope scope = Scope.current();
    Dispatcher dispatcher =
        trace == null ? dispatcherFor(inputs, scope.dispatcher()) : scope.dispatcher();
    Emitter emitter = trace == null ? dispatcher::execute : trace::emit;
    for (Recording open : scope.tapes()) {
      open.ranIn(dispatcher);
      emitter = open.tape().recording(emitter);
    }
    // An eager op looks for its source line only if it fails.
    return emitter.at(
        trace == null
            ? new Site("", scope.device(), "", deviceToFollow(inputs))
            : new Site("", scope.device(), SourceLines.current()));
  }

  private static Dispatcher dispatcherFor(List<? extends Tensor> inputs, Dispatcher bound) {
    for (Tensor input : inputs) {
      Dispatcher owner = TensorHandle.unread(input).owner();
      if (owner != null) {
        return owner.entered(bound);
      }
    }
    return bound;
  }

  /** All the ops of a formula go there, even those that only make constants. */
  private static @Nullable DeviceName deviceToFollow(List<? extends Tensor> inputs) {
    for (Tensor input : inputs) {
      DeviceName location = TensorHandle.unread(input).location();
      if (location != null && !location.equals(HostHandle.DEFAULT_DEVICE)) {
        return location;
      }
    }
    return null;
  }
}
