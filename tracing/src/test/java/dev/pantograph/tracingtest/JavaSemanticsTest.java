package dev.pantograph.tracingtest;

import static dev.pantograph.tracingtest.Checks.M;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.TracingContext;
import java.io.IOException;
import java.io.StringReader;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Java that a trace interprets does what the JVM does with it. */
class JavaSemanticsTest {
  interface Greeter {
    String name();

    default String greet() {
      return "hello " + name();
    }
  }

  static class Base implements Greeter {
    protected long calls;

    @Override
    public String name() {
      return "base" + calls++;
    }
  }

  static class Derived extends Base {
    @Override
    public synchronized String name() {
      return super.name() + "!";
    }
  }

  record Point(int x, double y) {}

  static String integers(int a) {
    long wide = (long) a << 35;
    byte small = (byte) (a * 37);
    small += (byte) 100;
    return a / 3
        + " "
        + a % -3
        + " "
        + (a >>> 28)
        + " "
        + (a >> (a + 33))
        + " "
        + (wide >>> 3 ^ ~wide)
        + " "
        + small
        + " "
        + (int) (char) a
        + " "
        + (short) (a * 9999)
        + " "
        + Integer.MAX_VALUE * a
        + " "
        + (wide > a);
  }

  static String floats(int a) {
    float f = a / 7f;
    double nan = Math.sqrt(-1 - Math.abs((double) a));
    return f % 0.3f
        + " "
        + -(f * 0)
        + " "
        + (int) (f * 1e30)
        + " "
        + (long) nan
        + " "
        + (nan < f)
        + (nan >= f)
        + " "
        + (float) (a * 1e-46)
        + " "
        + (double) f;
  }

  static String arrays(int a) {
    long[][] table = new long[2][3];
    table[1][2] += a;
    table[0][0] = table[1][1] = table[1][2]++;
    boolean[] flags = {a > 0, false};
    flags[1] ^= true;
    return Arrays.deepToString(table) + Arrays.toString(flags) + new char[] {'a', 'b'}[a & 1];
  }

  static String branches(int a) {
    StringBuilder text = new StringBuilder();
    outer:
    for (int i = 0; i < 5; i++) {
      for (String word : List.of("one", "two", "three")) {
        if (i == (a & 3)) {
          continue outer;
        }
        text.append(
            switch (word) {
              case "one" -> 1;
              case "two" -> i * 1000;
              default -> -1;
            });
        if (text.length() > 20) {
          break outer;
        }
      }
    }
    return text
        + switch (a > 0 ? TimeUnit.SECONDS : TimeUnit.NANOSECONDS) {
          case NANOSECONDS -> "n";
          case SECONDS -> "s";
          default -> "?";
        };
  }

  static String exceptions(int a) {
    StringBuilder text = new StringBuilder();
    try (StringReader reader = new StringReader("x")) {
      try {
        text.append((char) reader.read()).append(10 / a).append((new int[2][a])[1].length);
      } finally {
        synchronized (text) {
          text.append("finally");
        }
      }
    } catch (ArithmeticException | NegativeArraySizeException | IOException e) {
      text.append(e.getClass().getSimpleName());
    }
    return text.toString();
  }

  static String objects(int a) {
    Greeter greeter = a > 0 ? new Derived() : () -> "lambda";
    Object point = new Point(a, 0.5);
    BiFunction<Integer, Double, Point> make = Point::new;
    return greeter.greet()
        + greeter.greet()
        + point
        + point.equals(make.apply(a, 0.5))
        + (point instanceof Point p ? p.x() : 0)
        + IntStream.range(0, 4)
            .map(i -> i * a)
            .boxed()
            .sorted(Comparator.comparing(i -> -i))
            .toList();
  }

  @ParameterizedTest
  @ValueSource(strings = {"integers", "floats", "arrays", "branches", "exceptions", "objects"})
  void agreesWithTheJvm(String method) throws ReflectiveOperationException {
    Jit<Integer, String> traced = Jit.of(getClass().getDeclaredMethod(method, int.class));
    for (int a : new int[] {0, 1, -7, 10}) {
      assertThat(traced.apply(a))
          .isEqualTo(getClass().getDeclaredMethod(method, int.class).invoke(null, a));
    }
  }

  static Tensor fail(Tensor x) throws IOException {
    throw new IOException("as it is");
  }

  @Test
  void aUsersExceptionPassesThroughUnchanged() {
    assertThatThrownBy(() -> Jit.of(getClass().getDeclaredMethod("fail", Tensor.class)).apply(M))
        .isExactlyInstanceOf(IOException.class)
        .hasMessage("as it is");
    assertThat(TracingContext.current().isTracing()).isFalse();
  }
}
