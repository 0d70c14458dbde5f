package dev.pantograph.test;

import static dev.pantograph.test.Fixtures.assertValues;
import static dev.pantograph.test.Fixtures.scalar;
import static dev.pantograph.tracing.Ops.cond;
import static dev.pantograph.tracing.Ops.square;
import static dev.pantograph.tracing.Ops.stack;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.runtime.JitFunction;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.GradientTape;
import dev.pantograph.tracing.Sgd;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** A tensor or variable is the same one by whatever way it enters a trace. */
class AliasingTest extends WithContext {
  private final Variable w = Variable.of(scalar(3));
  private final Variable other = Variable.of(scalar(5));
  private Tensor held = scalar(2);
  private Variable last;

  private static Tensor slope(Supplier<Tensor> loss, Tensor source) {
    try (GradientTape tape = GradientTape.open()) {
      tape.watch(source);
      return tape.gradient(loss.get(), source);
    }
  }

  /** Each argument twice, in turn, so that every trace is offered the others' calls. */
  private <A> JitFunction<A, Tensor> assertAsEager(Fn<A, Tensor> function, List<A> arguments) {
    JitFunction<A, Tensor> traced = context.jit(function);
    for (int round = 0; round < 2; round++) {
      arguments.forEach(
          argument ->
              assertValues(traced.apply(argument), function.apply(argument).toFloatArray()));
    }
    return traced;
  }

  @Test
  void gradientsCountEveryWayIn() {
    assertValues(context.jit((Variable v) -> slope(() -> v.mul(w), v)).apply(w), 6);
    assertAsEager(v -> slope(() -> v.mul(w), v), List.of(other, w));
    assertAsEager(v -> slope(() -> v.mul(w), w), List.of(w, other));
    assertAsEager(v -> slope(() -> cond(v.gt(0), () -> v.mul(w), v::neg), v), List.of(other, w));
    Tensor x = scalar(7);
    assertAsEager(
        pair -> slope(() -> pair.get(0).mul(pair.get(1)), pair.get(0)),
        List.of(List.of(w, other), List.of(w, w), List.of(x, held), List.of(x, x)));
    assertAsEager(y -> slope(() -> y.mul(held).mul(x), y), List.of(scalar(1), held, x));
  }

  @Test
  void comparisonsAndCollectionsKnowIt() {
    Map<Variable, Float> hashed = new HashMap<>(Map.of(w, 2f));
    IdentityHashMap<Tensor, Float> identical = new IdentityHashMap<>();
    identical.put(w, 2f);
    identical.put(held, 4f);
    List<Tensor> arguments = List.of(other, w, scalar(1), held);
    Stream.<Fn<Tensor, Boolean>>of(
            v -> v == w || v == held,
            v -> w.equals(v) || Objects.equals(v, held),
            hashed::containsKey,
            v -> identical.getOrDefault(v, 0f) > 0,
            v -> List.of(w, held).contains(v),
            v -> Stream.of(v, w).distinct().count() == 1,
            v -> System.identityHashCode(v) == System.identityHashCode(w),
            v -> {
              Set<Tensor> seen = Collections.newSetFromMap(new IdentityHashMap<>());
              return seen.add(w) && seen.add(v);
            })
        .forEach(test -> assertAsEager(v -> scalar(test.apply(v) ? 1 : 0), arguments));
  }

  @Test
  void anOptimizerTrainsOnlyItsOwn() {
    Variable bias = Variable.of(scalar(0));
    Sgd optimizer = new Sgd(List.of(w, bias), 0.5);
    Fn<Variable, Tensor> step =
        context.jit(
            v -> {
              try (GradientTape tape = GradientTape.open()) {
                optimizer.apply(tape.gradients(v.add(bias), v, bias));
              }
              return v.read();
            });
    assertValues(
        stack(step.apply(other), step.apply(w), step.apply(other), step.apply(w), bias),
        5,
        2.5f,
        5,
        2,
        -2);
  }

  @Test
  void oneTraceServesAllVariablesThatItCannotTellApart() {
    List<Variable> many = Stream.of(1f, 2f, 4f).map(x -> Variable.of(scalar(x))).toList();
    assertThat(assertAsEager(v -> slope(() -> square(v).mul(w), v), many).traceCount()).isOne();
    Tensor x = scalar(1);
    assertThat(
            assertAsEager(
                    pair -> pair.get(0).add(pair.get(1)), List.of(List.of(x, x), List.of(x, held)))
                .traceCount())
        .isOne();
    assertThat(
            assertAsEager(v -> scalar(v == w ? 1 : 0), List.of(other, many.get(0), w))
                .retraceReasons())
        .singleElement()
        .asString()
        .contains("which tensor or variable");
  }

  @Test
  void whatIsReturnedOrKeptIsTheVariableItself() {
    assertThat(context.jit((Variable v) -> v).apply(w)).isSameAs(w);
    assertThat(context.jit((List<Variable> all) -> List.of(all.get(0), other)).apply(List.of(w)))
        .containsExactly(w, other);
    IdentityHashMap<Variable, Variable> counts = new IdentityHashMap<>();
    Fn<Variable, Tensor> count =
        context.jit(
            v -> {
              last = v;
              Variable own = counts.computeIfAbsent(v, key -> Variable.of(scalar(0)));
              own.assignAdd(scalar(1));
              return own.read();
            });
    assertValues(
        stack(count.apply(w), count.apply(w), count.apply(other), count.apply(w)), 1, 2, 1, 3);
    assertThat(last).isSameAs(w);
    assertValues(counts.get(other), 1);
  }
}
