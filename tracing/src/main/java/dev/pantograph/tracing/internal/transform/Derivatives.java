package dev.pantograph.tracing.internal.transform;

import static dev.pantograph.graph.internal.Errors.invalidArgument;

import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.op.Identity;
import dev.pantograph.tracing.Dual;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.ValueAndGrad;
import dev.pantograph.tracing.WithAux;
import dev.pantograph.tracing.internal.bytecode.Closure;
import dev.pantograph.tracing.internal.dispatch.Dispatch;
import dev.pantograph.tracing.internal.dispatch.Recording;
import dev.pantograph.tracing.internal.dispatch.SourceLines;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Derivatives of functions, all from the one reverse pass that a tape makes. */
public final class Derivatives {
  /** A forward pass is two reverse passes, and so pays only for a result that much larger. */
  private static final int FORWARD_COST = 2;

  private Derivatives() {}

  /** One run of a function under a tape of its own. */
  private record Run<R>(Recording recording, List<Tensor> sources, R result) {
    /** The sources are copies, so that no other use of the same tensors counts. */
    static <R> Run<R> of(List<Tensor> at, Function<List<Tensor>, R> function) {
      List<Tensor> sources =
          at.stream().map(tensor -> Dispatch.apply(tensor, Identity.COPY)).toList();
      Recording recording = Recording.start(false);
      try {
        sources.forEach(source -> recording.tape().watch(TensorHandle.unread(source)));
        return new Run<>(recording, sources, function.apply(sources));
      } finally {
        recording.stop();
      }
    }

    List<Tensor> pullBack(List<Tensor> targets, List<Tensor> seeds) {
      List<@Nullable Tensor> found = recording.pullBack(targets, seeds, sources);
      return IntStream.range(0, sources.size())
          .mapToObj(
              i ->
                  Objects.requireNonNullElseGet(
                      found.get(i), () -> Dispatch.apply(sources.get(i), Numerics::zerosLike)))
          .toList();
    }
  }

  private static <P, R> Run<Flat<R>> run(Fn<P, R> function, Flat<P> at) {
    return Run.of(
        at.tensors(),
        sources -> Flat.differentiable(Closure.apply(function, at.with(sources)), "the result"));
  }

  public static <P> ValueAndGrad<P> valueAndGrad(Fn<P, Tensor> function, P argument) {
    Flat<P> at = Flat.differentiable(argument, "the argument");
    Run<Flat<Tensor>> run = run(function, at);
    Tensor value = run.result().tensors().get(0);
    if (!value.dtype().isFloating()
        || (value.shape().hasRank()
            && LongStream.of(value.shape().toArray()).anyMatch(size -> size != 1))) {
      throw SourceLines.locate(
          invalidArgument(
              "grad needs a function that gives one floating-point number, not %s%s. Sum it, or use"
                  + " jacobian.",
              value.dtype(), value.shape()));
    }
    return new ValueAndGrad<>(value, at.with(run.pullBack(List.of(value), List.of())));
  }

  public static <P, A> WithAux<ValueAndGrad<P>, A> valueAndGradWithAux(
      Fn<P, WithAux<Tensor, A>> function, P argument) {
    List<A> aux = new ArrayList<>();
    ValueAndGrad<P> main =
        valueAndGrad(
            at -> {
              WithAux<Tensor, A> both = Closure.apply(function, at);
              aux.add(both.aux());
              return both.value();
            },
            argument);
    return new WithAux<>(main, aux.get(0));
  }

  /** The reverse pass is linear in its seed, so reversing it in turn runs forward. */
  public static <P, R> Dual<R> jvp(Fn<P, R> function, P argument, P tangent) {
    Flat<P> at = Flat.differentiable(argument, "the argument");
    List<Tensor> tangents = at.match(tangent, "the tangent");
    Run<Flat<R>> forward = run(function, at);
    Flat<R> result = forward.result();
    Run<List<Tensor>> reverse =
        Run.of(
            result.tensors().stream().map(Ops::onesLike).toList(),
            seeds -> forward.pullBack(result.tensors(), seeds));
    return new Dual<>(
        result.with(result.tensors()), result.with(reverse.pullBack(reverse.result(), tangents)));
  }

  /**
   * The function runs once. Its reverse pass is then batched over a basis of the result, or if that
   * is the larger, its forward pass over a basis of the argument.
   */
  public static <P> P jacobian(Fn<P, Tensor> function, P argument) {
    Flat<P> at = Flat.differentiable(argument, "the argument");
    Run<Flat<Tensor>> run = run(function, at);
    Tensor value = run.result().tensors().get(0);
    List<Tensor> matrices =
        isTall(value, at.tensors()) ? byColumns(run, value) : byRows(run, value);
    return at.with(
        IntStream.range(0, matrices.size())
            .mapToObj(
                i ->
                    matrices
                        .get(i)
                        .reshape(Ops.sizes(Ops.shapeOf(value), Ops.shapeOf(at.tensors().get(i)))))
            .toList());
  }

  private static boolean isTall(Tensor value, List<Tensor> arguments) {
    return Stream.concat(Stream.of(value), arguments.stream())
            .allMatch(tensor -> tensor.shape().isFullyKnown())
        && value.shape().elementCount()
            > FORWARD_COST
                * arguments.stream().mapToLong(tensor -> tensor.shape().elementCount()).sum();
  }

  private static List<Tensor> byRows(Run<?> run, Tensor value) {
    return overBasis(value, seed -> run.pullBack(List.of(value), List.of(seed)));
  }

  private static List<Tensor> byColumns(Run<?> run, Tensor value) {
    Run<List<Tensor>> reverse =
        Run.of(List.of(Ops.onesLike(value)), seeds -> run.pullBack(List.of(value), seeds));
    return reverse.result().stream()
        .map(
            cotangent ->
                overBasis(
                        cotangent,
                        tangent -> reverse.pullBack(List.of(cotangent), List.of(tangent)))
                    .get(0))
        .map(columns -> Dispatch.apply(columns, x -> Layouts.moveAxis(x, 0, -1)))
        .toList();
  }

  /** Maps a function over the tensors like this one that have a single 1. */
  private static List<Tensor> overBasis(Tensor like, Function<Tensor, List<Tensor>> function) {
    Tensor positions = Ops.range(like.size());
    Tensor basis = positions.expandDims(1).eq(positions).cast(like.dtype());
    return Mapping.overRows(
        List.of(basis), row -> function.apply(row.get(0).reshape(Ops.shapeOf(like))));
  }
}
