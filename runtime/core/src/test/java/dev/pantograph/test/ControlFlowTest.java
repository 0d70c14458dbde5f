package dev.pantograph.test;

import static dev.pantograph.test.Fixtures.M;
import static dev.pantograph.test.Fixtures.SCALAR;
import static dev.pantograph.test.Fixtures.assertInvalid;
import static dev.pantograph.test.Fixtures.assertValues;
import static dev.pantograph.test.Fixtures.logged;
import static dev.pantograph.test.Fixtures.scalar;
import static dev.pantograph.tracing.Ops.abs;
import static dev.pantograph.tracing.Ops.clip;
import static dev.pantograph.tracing.Ops.log;
import static dev.pantograph.tracing.Ops.ones;
import static dev.pantograph.tracing.Ops.print;
import static dev.pantograph.tracing.Ops.range;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.graph.DType;
import dev.pantograph.runtime.JitFunction;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.GradientTape;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.TensorList;
import dev.pantograph.tracing.Variable;
import java.io.ByteArrayOutputStream;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.Stream;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Java's own branches and loops on tensors: each converts into one trace that agrees with eager
 * code.
 */
class ControlFlowTest extends WithContext {
  record Progress(Tensor value, int steps, boolean odd) {}

  interface Damped {
    default Tensor damp(Tensor x) {
      return x.gt(2).isTrue() ? x.div(2) : x;
    }
  }

  static class Base implements Damped {
    protected Tensor step(Tensor x) {
      while (x.gt(3).isTrue()) {
        x = damp(x);
      }
      return x;
    }
  }

  static class Derived extends Base {
    @Override
    protected Tensor step(Tensor x) {
      return isSmall(x) ? x.neg() : super.step(x);
    }

    private boolean isSmall(Tensor x) {
      return x.lt(0).isTrue() || x.eq(1).isTrue();
    }
  }

  private static Named<Fn<Tensor, Object>> row(String name, Fn<Tensor, Object> function) {
    return Named.of(name, function);
  }

  static Stream<Named<Fn<Tensor, Object>>> converted() {
    Derived derived = new Derived();
    Variable first = Variable.of(scalar(7));
    List<Fn<Tensor, Tensor>> layers = List.of(x -> x.add(2), x -> x.mul(3), Tensor::neg);
    return Stream.of(
        row("inherited, super, private and default methods", derived::step),
        row(
            "a record with primitives",
            x -> {
              Progress p = new Progress(x, 0, false);
              while (p.value().lt(20).isTrue()) {
                p = new Progress(abs(p.value()).mul(2).add(1), p.steps() + 1, !p.odd());
              }
              return p;
            }),
        row(
            "a primitive result",
            x -> {
              long count = 0;
              for (float f = x.floatValue(); f > 1; f /= 2) {
                count++;
              }
              return count;
            }),
        row(
            "a TensorList",
            x -> {
              TensorList list = TensorList.empty();
              for (Tensor i : range(abs(x).cast(DType.INT32).add(1))) {
                list = list.append(i.mul(i));
              }
              return list.stack();
            }),
        row(
            "rows of a matrix",
            x -> {
              Tensor sum = scalar(0);
              for (Tensor row : M) {
                sum = sum.add(row.mul(x));
              }
              return sum;
            }),
        row(
            "rows into a Java list",
            x -> {
              List<Tensor> rows = new ArrayList<>();
              for (Tensor row : M.mul(x)) {
                rows.add(row);
              }
              return rows;
            }),
        row(
            "a break from a loop over layers",
            x -> {
              for (Fn<Tensor, Tensor> layer : layers) {
                x = layer.apply(x);
                if (x.gt(5).isTrue()) {
                  break;
                }
              }
              return x;
            }),
        row(
            "a local that starts as null",
            x -> {
              Tensor best = null;
              for (int i = 0; i <= Math.abs(x.floatValue()); i++) {
                best = best == null ? x : best.add(i);
              }
              return best == null ? x : best;
            }),
        row(
            "a local that starts as a variable",
            x -> {
              Tensor h = first;
              while (h.gt(x).isTrue()) {
                h = h.sub(1);
              }
              return h.add(0);
            }),
        row(
            "a choice of objects",
            x -> {
              Fn<Tensor, Tensor> layer = layers.get(0);
              String name = "a";
              if (x.gt(1).isTrue()) {
                layer = layers.get(1);
                name = "bb";
              }
              return layer.apply(x).add(name.length());
            }),
        row(
            "a list of tensors",
            x -> {
              List<Tensor> pair = List.of(x, scalar(1));
              while (pair.get(1).lt(x).isTrue()) {
                pair = List.of(pair.get(1), pair.get(0).add(pair.get(1)));
              }
              return pair;
            }),
        row(
            "numbers as indices and sizes",
            x -> {
              int n = Math.floorMod((int) x.floatValue(), 2);
              return List.of(
                  M.get(n, 1 - n),
                  ones(n + 1).sum(),
                  Tensor.scalar(n),
                  Tensor.of(new int[] {n, 3}),
                  range(n + 2).sum(),
                  clip(x, n, 3));
            }),
        row(
            "shifts and narrowing",
            x -> {
              int a = ((int) x.floatValue()) * -70001;
              long b = (long) a << 31;
              return Tensor.of(
                  new long[] {
                    a >> 3,
                    a >>> 3,
                    a << (a + 1),
                    a >>> (a + 1),
                    b >> 63,
                    b >>> a,
                    (byte) a,
                    (char) a,
                    (short) a,
                    a / 3,
                    a % 3
                  });
            }),
        row(
            "comparisons with NaN",
            x -> {
              float f = log(x).floatValue();
              return (f < 1 ? 1 : 0) + (f >= 1 ? 2 : 0) + (!(f > 1) ? 4 : 0);
            }),
        row(
            "a lambda that captures a symbol",
            x -> {
              int n = (int) x.floatValue();
              IntFunction<Tensor> f = k -> k > n ? x : x.mul(n);
              return Stream.of(x)
                  .map(y -> y.gt(0).isTrue() ? f.apply(2) : y)
                  .findAny()
                  .orElseThrow();
            }),
        row(
            "an exception that a caller catches",
            x -> {
              try {
                return positive(x).add(1);
              } catch (IllegalArgumentException e) {
                return x.mul(10);
              }
            }),
        row(
            "a synchronized block",
            x -> {
              synchronized (derived) {
                if (x.gt(1).isTrue()) {
                  return x;
                }
              }
              return x.neg();
            }),
        row(
            "a tape around a loop",
            x -> {
              try (GradientTape tape = GradientTape.open()) {
                tape.watch(x);
                Tensor y = x;
                while (abs(y).lt(30).isTrue() && y.ne(0).isTrue()) {
                  y = y.mul(3);
                }
                return tape.gradient(y, x);
              }
            }));
  }

  private static Tensor positive(Tensor x) {
    if (x.le(0).isTrue()) {
      throw new IllegalArgumentException("not positive: " + x.floatValue());
    }
    return x;
  }

  @ParameterizedTest
  @MethodSource("converted")
  void agreesWithEagerCode(Fn<Tensor, Object> function) {
    JitFunction<Tensor, Object> traced = context.jit(function);
    for (float x : new float[] {3, -2, 0, 1, 9}) {
      assertThat(traced.apply(scalar(x))).hasToString(function.apply(scalar(x)).toString());
    }
    assertThat(traced.traceCount()).isEqualTo(1);
  }

  @Test
  void aThrowIsAnAssertionThatRunsItsFinally() {
    Variable seen = Variable.of(scalar(0));
    Fn<Tensor, Tensor> function =
        context.jit(
            x -> {
              try {
                return positive(x);
              } finally {
                seen.assignAdd(x);
              }
            });
    assertValues(function.apply(scalar(2)), 2);
    assertInvalid(
        () -> function.apply(scalar(-5)),
        "ControlFlowTest.java:",
        "IllegalArgumentException: not positive");
    assertValues(seen, -3);
  }

  @Test
  void printsKeepTheirOrder() {
    PrintStream original = System.out;
    ByteArrayOutputStream printed = new ByteArrayOutputStream();
    System.setOut(new PrintStream(printed, true, UTF_8));
    try {
      eagerAndTraced(
          n -> {
            for (int i = 0; i < n.intValue(); i++) {
              print("step", i, "of {0}", n);
            }
            print("done");
            return n;
          },
          Tensor.scalar(2),
          result -> {});
    } finally {
      System.setOut(original);
    }
    assertThat(printed.toString(UTF_8))
        .isEqualTo("step 0 of {0} 2\nstep 1 of {0} 2\ndone\n".repeat(3));
  }

  @Test
  void aLongJavaLoopSaysHowToStayRolled() {
    assertThat(
            logged(
                () ->
                    context
                        .jit(
                            (Tensor x) -> {
                              for (int i = 0; i < 11_000; i++) {
                                x = x.neg();
                              }
                              return x;
                            })
                        .trace(SCALAR)))
        .singleElement()
        .asString()
        .contains("ControlFlowTest.java:", "range(n)");
  }
}
