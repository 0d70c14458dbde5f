package dev.pantograph.test;

import static dev.pantograph.test.Fixtures.assertValues;
import static dev.pantograph.test.Fixtures.scalar;
import static dev.pantograph.tracing.Ops.stack;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.runtime.JitFunction;
import dev.pantograph.runtime.Numpy;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Tensor;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Field;
import java.lang.reflect.Proxy;
import java.nio.ByteBuffer;
import java.nio.FloatBuffer;
import java.nio.file.Path;
import java.util.AbstractMap;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.DoubleSupplier;
import java.util.function.DoubleUnaryOperator;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.logging.Level;
import java.util.logging.Logger;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A traced function follows state that lies where the interpreter cannot see. */
class OpaqueStateTest extends WithContext {
  private static float staticScale;
  private float scale = 2;

  @TempDir Path folder;

  interface Settings {
    float scale();
  }

  static final class Noisy {
    final double noise = Math.random();
  }

  /**
   * Checks that x * 2 becomes x * 5 after a change, and gives the number of traces for four calls.
   */
  private int tracesToFollow(Fn<Tensor, Tensor> function, Runnable change) {
    JitFunction<Tensor, Tensor> traced = context.jit(function);
    assertValues(stack(traced.apply(scalar(3)), traced.apply(scalar(4))), 6, 8);
    change.run();
    assertValues(stack(traced.apply(scalar(3)), traced.apply(scalar(4))), 15, 20);
    assertThat(traced.compileCount()).isLessThanOrEqualTo(2);
    scale = 2;
    return traced.traceCount();
  }

  private void grow() {
    scale = 5;
  }

  @Test
  void aCompositionOfFnsIsSeenThrough() {
    Fn<Tensor, Tensor> scaled = x -> x.mul(scale);
    Fn<Tensor, Tensor> positive = x -> x.gt(0).isTrue() ? x : x.neg();
    UnaryOperator<Tensor> plain = x -> x.mul(scale);
    for (Function<Tensor, Tensor> both :
        List.of(
            scaled.andThen(positive),
            scaled.compose(positive),
            positive.andThen(plain).andThen(Function.identity()))) {
      assertThat(tracesToFollow(both::apply, this::grow)).isEqualTo(2);
    }
    assertThat(tracesToFollow(x -> plain.andThen(positive).apply(x), this::grow)).isEqualTo(2);
  }

  @Test
  void aCompositionOfTheJdksIsTracedOnEachCall() {
    Function<Tensor, Tensor> scaled = x -> x.mul(scale);
    Function<Tensor, Tensor> both = scaled.andThen(Ops::abs);
    assertThat(tracesToFollow(x -> both.apply(x), this::grow)).isEqualTo(4);
    tracesToFollow(x -> Stream.of(x).map(both).findAny().orElseThrow(), this::grow);
    tracesToFollow(x -> both.andThen(Ops::abs).apply(x), this::grow);
    DoubleUnaryOperator number = ((DoubleUnaryOperator) x -> x * scale).andThen(Math::abs);
    tracesToFollow(x -> x.mul(number.applyAsDouble(1)), this::grow);
    JitFunction<Tensor, Tensor> traced = context.jit(x -> both.apply(x));
    assertThat(traced.apply(scalar(2)).floatValue())
        .isEqualTo(2 * traced.apply(scalar(1)).floatValue());
    assertThat(traced.retraceReasons())
        .singleElement()
        .asString()
        .contains("Function.apply() at OpaqueStateTest.java:");
  }

  @Test
  void aGetterIsAskedAgain() {
    Map.Entry<String, Float> entry = new AbstractMap.SimpleEntry<>("scale", 2f);
    assertThat(tracesToFollow(x -> x.mul(entry.getValue().floatValue()), () -> entry.setValue(5f)))
        .isEqualTo(2);
    CompletableFuture<Tensor> future = CompletableFuture.completedFuture(scalar(2));
    assertThat(tracesToFollow(x -> x.mul(future.join()), () -> future.obtrudeValue(scalar(5))))
        .isOne();
    DoubleSummaryStatistics seen = DoubleStream.of(2).summaryStatistics();
    assertThat(tracesToFollow(x -> x.mul(seen.getMax()), () -> seen.accept(5))).isEqualTo(2);
    FloatBuffer buffer = FloatBuffer.allocate(2).put(2);
    assertThat(tracesToFollow(x -> x.mul(buffer.get(0)), () -> buffer.put(0, 5))).isEqualTo(2);
    String name = Thread.currentThread().getName();
    try {
      Thread.currentThread().setName("ab");
      tracesToFollow(
          x -> x.mul(Thread.currentThread().getName().length()),
          () -> Thread.currentThread().setName("abcde"));
    } finally {
      Thread.currentThread().setName(name);
    }
  }

  @Test
  void proxiesReflectionAndFiles() throws Exception {
    Settings settings =
        (Settings)
            Proxy.newProxyInstance(
                getClass().getClassLoader(),
                new Class<?>[] {Settings.class},
                (proxy, method, arguments) -> scale);
    tracesToFollow(x -> x.mul(settings.scale()), this::grow);
    tracesToFollow(x -> x.mul(byReflection()), this::grow);
    Path file = folder.resolve("scale.npy");
    Numpy.write(file, scalar(2));
    tracesToFollow(x -> x.mul(Numpy.read(file)), () -> Numpy.write(file, scalar(5)));
  }

  private float byReflection() {
    try {
      Field field = OpaqueStateTest.class.getDeclaredField("scale");
      field.setAccessible(true);
      return field.getFloat(this);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("the field is there", e);
    }
  }

  static final class Reader {
    final double factor;

    Reader(DoubleSupplier source) {
      factor = Stream.of(source).mapToDouble(each -> each.getAsDouble() * staticScale).sum();
    }
  }

  @Test
  void aConstructorHidesNothing() {
    staticScale = 1;
    DoubleSupplier source = () -> scale;
    assertThat(tracesToFollow(x -> x.mul(new Reader(source).factor), this::grow)).isEqualTo(2);
    assertThat(tracesToFollow(x -> x.mul(new Reader(source).factor), () -> staticScale = 2.5f))
        .isEqualTo(2);
    Fn<Tensor, Tensor> noisy = context.jit(x -> x.add(new Noisy().noise));
    assertThat(Stream.generate(() -> noisy.apply(Tensor.scalar(0.0)).doubleValue()).limit(3))
        .doesNotHaveDuplicates();
  }

  @Test
  void loggingCostsNoTrace() {
    Logger log = Logger.getLogger("dev.pantograph.test");
    ReentrantLock lock = new ReentrantLock();
    assertThat(
            tracesToFollow(
                x -> {
                  lock.lock();
                  try {
                    if (!log.isLoggable(Level.FINE)) {
                      log.fine("scaling");
                    }
                    System.out.printf("%s", "");
                    return x.mul(scale);
                  } finally {
                    lock.unlock();
                  }
                },
                this::grow))
        .isEqualTo(2);
  }

  /** Gives its class file a version that no JDK has yet, to all but the JVM. */
  private static final class FromTheFuture extends ClassLoader {
    private final byte[] bytes;

    FromTheFuture(Class<?> type) throws IOException {
      super(type.getClassLoader());
      try (InputStream in =
          type.getResourceAsStream("/" + type.getName().replace('.', '/') + ".class")) {
        bytes = in.readAllBytes();
      }
    }

    Class<?> define() {
      return defineClass(null, bytes, 0, bytes.length);
    }

    @Override
    public InputStream getResourceAsStream(String name) {
      return new ByteArrayInputStream(
          ByteBuffer.wrap(bytes.clone()).putShort(6, (short) 200).array());
    }
  }

  @Test
  @SuppressWarnings("unchecked")
  void aClassThatIsNewerThanOurParserIsReadAnyway() throws Exception {
    Object scaling = new FromTheFuture(Scaling.class).define().getConstructor().newInstance();
    assertThat(tracesToFollow((Fn<Tensor, Tensor>) scaling, (Runnable) scaling)).isEqualTo(2);
  }
}
