package dev.pantograph.test;

import static dev.pantograph.test.Fixtures.assertFails;
import static dev.pantograph.test.Fixtures.assertInvalid;
import static dev.pantograph.test.Fixtures.assertValues;
import static dev.pantograph.test.Fixtures.inParallel;
import static dev.pantograph.tracing.Ops.concat;
import static dev.pantograph.tracing.Ops.flip;
import static dev.pantograph.tracing.Ops.gather;
import static dev.pantograph.tracing.Ops.ones;
import static dev.pantograph.tracing.Ops.range;
import static dev.pantograph.tracing.Ops.scatter;
import static dev.pantograph.tracing.Ops.scatterAdd;
import static dev.pantograph.tracing.Ops.whileLoop;
import static dev.pantograph.tracing.Ops.zeros;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.runtime.CancellationManager;
import dev.pantograph.runtime.Context;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Step;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Transforms;
import dev.pantograph.tracing.Variable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A plan overwrites only what nothing else can see, and never leaves half a write. */
class InPlaceTest extends WithContext {
  private static final int ROWS = 64;

  private record Turn(Tensor count, Tensor table) {}

  private static Tensor counting() {
    return range(ROWS).cast(DType.FLOAT32);
  }

  private static Tensor at(int... indices) {
    return Tensor.of(indices);
  }

  private static Tensor fill(Tensor start, int turns, Fn<Turn, Tensor> change) {
    return whileLoop(
            turn -> turn.count().lt(turns),
            turn -> new Turn(turn.count().add(1), change.apply(turn)),
            new Turn(Tensor.scalar(0), start))
        .table();
  }

  static Stream<Named<Fn<Tensor, Tensor>>> updates() {
    Tensor constant = counting();
    return Stream.of(
        Named.of("of the argument", x -> scatterAdd(x, at(1), ones(1))),
        Named.of("of a constant", x -> scatterAdd(constant, at(1, 2), x.get(":2")).add(constant)),
        Named.of(
            "of a result",
            x -> {
              Tensor y = x.add(1);
              return concat(scatter(y, at(0), zeros(1)), y);
            }),
        Named.of(
            "from a view of itself",
            x -> {
              Tensor y = x.add(1);
              return scatter(y, range(ROWS), flip(y, 0));
            }),
        Named.of(
            "under an earlier view",
            x -> {
              Tensor y = x.add(1);
              return y.get(":8").add(scatter(y, at(3), zeros(1)).get(":8"));
            }),
        Named.of(
            "twice from one base",
            x -> {
              Tensor y = x.add(1);
              return scatter(y, at(0), zeros(1)).mul(scatterAdd(y, at(0), ones(1)));
            }),
        Named.of(
            "of a loop's first state",
            x ->
                fill(x, 5, turn -> scatterAdd(turn.table(), turn.count().reshape(1), ones(1)))
                    .sub(x)),
        Named.of(
            "of a state that the body also captures",
            x -> {
              Tensor y = x.add(1);
              return fill(
                  y,
                  5,
                  turn ->
                      scatter(
                          turn.table(),
                          turn.count().add(1).reshape(1),
                          y.get(turn.count()).reshape(1)));
            }),
        Named.of(
            "of a state that shifts",
            x -> fill(x, 3, turn -> concat(turn.table().get("1:"), turn.table().get(":1")))),
        Named.of(
            "of a state that flips",
            x -> fill(x, 3, turn -> flip(turn.table(), 0).add(turn.table().get(0)))),
        Named.of(
            "of a carry that is also collected",
            x ->
                Ops.<Tensor, Tensor, Tensor>scan(
                        step ->
                            new Step<>(
                                scatterAdd(step.carry(), step.value().reshape(1), ones(1)),
                                step.carry()),
                        x,
                        at(2, 2, 5))
                    .value()),
        Named.of(
            "in one branch",
            x -> {
              Tensor y = x.add(1);
              return Ops.cond(x.sum().gt(0), () -> scatter(y, at(4), zeros(1)), () -> y).add(y);
            }));
  }

  @ParameterizedTest
  @MethodSource("updates")
  void anUpdateChangesNothingElse(Fn<Tensor, Tensor> update) {
    try (Context plain = Context.builder().interpreted(true).build()) {
      float[] expected = plain.call(() -> update.apply(counting())).toFloatArray();
      Fn<Tensor, Tensor> compiled = context.jit(update);
      Tensor x = counting();
      List<Tensor> results = List.of(compiled.apply(x), compiled.apply(x), compiled.apply(x));
      assertThat(compiled.apply(x.add(1)).toFloatArray()).hasSameSizeAs(expected);
      assertThat(results).allSatisfy(result -> assertValues(result, expected));
      assertValues(x, counting().toFloatArray());
    }
  }

  private Fn<Tensor, Tensor> bumping(Variable table) {
    return context.jit(
        indices -> {
          table.assign(scatterAdd(table, indices, ones(2)));
          return table.sum();
        });
  }

  @Test
  void aReadThatEscapedKeepsItsValue() {
    Tensor initial = zeros(ROWS);
    Variable table = Variable.of(initial);
    Fn<Tensor, Tensor> bump = bumping(table);
    Fn<Tensor, Tensor> peek = context.jit(unused -> table.reshape(8, 8));
    List<Tensor> seen = new ArrayList<>(List.of(initial));
    for (int call = 1; call <= 6; call++) {
      assertValues(bump.apply(at(0, 1)), 2 * call);
      if (call % 2 == 0) {
        seen.add(call == 4 ? table.read() : peek.apply(initial));
      }
    }
    assertThat(seen).extracting(each -> each.sum().floatValue()).containsExactly(0f, 4f, 8f, 12f);
  }

  @Test
  void aBadIndexWritesNoRow() {
    Variable table = Variable.of(zeros(ROWS));
    Fn<Tensor, Tensor> bump = bumping(table);
    assertValues(bump.apply(at(0, 1)), 2);
    assertInvalid(() -> bump.apply(at(0, ROWS)), "InPlaceTest.java:", "index 64 ");
    assertValues(bump.apply(at(1, 1)), 4);
    assertValues(table.get(":2"), 1, 3);
  }

  @Test
  void aLoopThatFailsLeavesItsVariableAsItWas() {
    Variable table = Variable.of(zeros(ROWS));
    Fn<Tensor, Tensor> function =
        context.jit(
            first -> {
              table.assign(
                  fill(
                      table.read(),
                      9,
                      turn -> scatter(turn.table(), first.add(turn.count()), ones(1))));
              return table.sum();
            });
    assertInvalid(() -> function.apply(at(ROWS - 4)), "InPlaceTest.java:", "index 64 ");
    assertValues(table.sum(), 0);
    assertValues(function.apply(at(0)), 9);
  }

  @Test
  void soDoesOneThatIsCancelled() {
    Variable table = Variable.of(zeros(ROWS));
    Fn<Tensor, Tensor> endless =
        context.jit(
            row -> {
              table.assign(
                  whileLoop(
                      (Tensor state) -> state.get(0).lt(1),
                      state -> scatterAdd(state, row, ones(1)),
                      table.read()));
              return row;
            });
    assertFails(
        Code.DEADLINE_EXCEEDED,
        () ->
            CancellationManager.withTimeout(Duration.ofMillis(500))
                .call(() -> endless.apply(at(1))));
    assertValues(table.sum(), 0);
  }

  /** Each write adds 1 to two rows, so a reader that saw half of one would find them unequal. */
  @Test
  void readersNeverSeeHalfAWrite() {
    Variable table = Variable.of(zeros(ROWS));
    Fn<Tensor, Tensor> step =
        context.jit(
            rows -> {
              table.assignSub(
                  Transforms.gradAt(values -> gather(values, rows).sum().neg(), table.read()));
              return rows;
            });
    Fn<Tensor, Tensor> gap =
        context.jit(
            rows -> {
              Tensor pair = gather(table, rows);
              return pair.get(0).sub(pair.get(1));
            });
    inParallel(
        4,
        thread -> {
          for (int call = 0; call < 2000; call++) {
            assertValues(gap.apply(thread < 2 ? step.apply(at(0, ROWS - 1)) : at(0, ROWS - 1)), 0);
          }
        });
    assertValues(table.get(0), 4000);
  }
}
