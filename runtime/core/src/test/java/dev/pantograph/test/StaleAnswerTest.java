package dev.pantograph.test;

import static dev.pantograph.test.Fixtures.M;
import static dev.pantograph.test.Fixtures.assertFails;
import static dev.pantograph.test.Fixtures.assertInvalid;
import static dev.pantograph.test.Fixtures.assertValues;
import static dev.pantograph.test.Fixtures.scalar;
import static dev.pantograph.test.Fixtures.vector;
import static dev.pantograph.tracing.Ops.ones;
import static dev.pantograph.tracing.Ops.square;
import static dev.pantograph.tracing.Ops.zerosLike;
import static dev.pantograph.tracing.Transforms.grad;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.runtime.JitFunction;
import dev.pantograph.runtime.TracedFunction;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Rng;
import dev.pantograph.tracing.Spec;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Traced;
import dev.pantograph.tracing.TracingContext;
import dev.pantograph.tracing.Variable;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.DoubleSupplier;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

/** A traced function follows whatever Java state it depends on. */
class StaleAnswerTest extends WithContext {
  private static float staticScale;
  private float scale = 2;

  final class Scaler {
    final float factor = scale;
  }

  /** Checks that x * 2 becomes x * 5 after a change, and that the second trace can say why. */
  private void assertFollows(Fn<Tensor, Tensor> function, Runnable change, String reason) {
    JitFunction<Tensor, Tensor> traced = context.jit(function);
    assertValues(traced.apply(scalar(3)), 6);
    assertValues(traced.apply(scalar(4)), 8);
    change.run();
    assertValues(traced.apply(scalar(3)), 15);
    assertThat(traced.retraceReasons()).singleElement().asString().contains(reason);
    scale = 2;
  }

  @Test
  void staticsCollectionsAndAtomics() {
    staticScale = 2;
    assertFollows(x -> x.mul(staticScale), () -> staticScale = 5, "staticScale");
    Map<String, List<Integer>> settings =
        new HashMap<>(Map.of("scale", new ArrayList<>(List.of(2))));
    assertFollows(
        x -> x.mul(settings.get("scale").get(0)),
        () -> settings.get("scale").set(0, 5),
        "ArrayList");
    AtomicInteger atomic = new AtomicInteger(2);
    assertFollows(x -> x.mul(atomic.get()), () -> atomic.set(5), "AtomicInteger");
  }

  @Test
  void suppliersConstructorsAndOtherFunctions() {
    DoubleSupplier unique = () -> scale;
    assertFollows(x -> x.mul(unique.getAsDouble()), () -> scale = 5, "scale");
    List<Supplier<Float>> siblings = List.of(() -> scale, () -> -scale);
    assertFollows(x -> x.mul(siblings.get(0).get()), () -> scale = 5, "scale");
    assertFollows(x -> x.mul(new Scaler().factor), () -> scale = 5, "scale");
    Fn<Tensor, Tensor> inner = context.jit(x -> x.mul(scale));
    assertFollows(x -> inner.apply(x), () -> scale = 5, "scale");
    assertFollows(grad(x -> square(x).mul(scale / 2)), () -> scale = 5, "scale");
  }

  @Test
  void aWriteHappensOnEveryCall() {
    int[] calls = {0};
    List<String> log = new ArrayList<>();
    Fn<Tensor, Tensor> counting = context.jit(x -> x.mul(++calls[0]));
    Fn<Tensor, Boolean> logging = context.jit(x -> log.add("call"));
    for (int call = 1; call <= 3; call++) {
      assertValues(counting.apply(scalar(1)), call);
      log.clear();
      assertThat(logging.apply(M)).isTrue();
      assertThat(log).hasSize(1);
    }
  }

  @Test
  void anArgumentIsACopyAndSoCannotBeChanged() {
    assertFails(
        Code.UNIMPLEMENTED,
        () -> context.jit((List<Tensor> list) -> list.add(M)).apply(new ArrayList<>(List.of(M))),
        "is an argument");
  }

  static class Momentum {
    private final float rate;
    private Variable velocity;

    Momentum(float rate) {
      this.rate = rate;
    }

    void apply(Variable w, Tensor gradient) {
      if (velocity == null) {
        velocity = Variable.of(zerosLike(gradient));
      }
      velocity.assign(velocity.mul(0.9).add(gradient));
      w.assignSub(velocity.mul(rate));
    }
  }

  static void step(Momentum optimizer, Variable w, Tensor gradient) {
    optimizer.apply(w, gradient);
  }

  @Test
  void eachOwnerMakesItsStateOnce() {
    TracedFunction step = context.function(StaleAnswerTest.class, "step");
    for (float[] expected : new float[][] {{0.1f, 0.71f}, {0.01f, 0.971f}}) {
      Momentum optimizer = new Momentum(expected[0]);
      Variable w = Variable.of(scalar(1));
      step.call(optimizer, w, scalar(1));
      step.call(optimizer, w, scalar(1));
      assertThat(w.floatValue()).isCloseTo(expected[1], within(1e-6f));
    }
  }

  static class Lazy {
    final Rng rng = new Rng(3);
    Variable w;
    Tensor mask;

    @Traced
    Tensor apply(Tensor x) {
      Tensor noisy = x.add(rng.uniform(2));
      if (w == null) {
        w = Variable.of(rng.normal(2).add(noisy));
        mask = ones(2).mul(3);
      }
      w.assignAdd(x);
      return noisy.mul(w).mul(mask);
    }
  }

  @Test
  void stateMadeOnFirstUseIsWhatEagerCodeMakes() {
    Lazy eager = new Lazy();
    Lazy traced = context.instantiate(Lazy.class);
    for (int call = 0; call < 4; call++) {
      assertValues(traced.apply(vector(call, 1)), eager.apply(vector(call, 1)).toFloatArray());
    }
    assertThat(context.function(traced, "apply").traceCount()).isEqualTo(2);
  }

  @Test
  void aVariableThatIsKeptNowhereIsRefused() {
    assertFails(
        Code.FAILED_PRECONDITION,
        () -> context.jit((Tensor x) -> Variable.of(x).read()).apply(M),
        "StaleAnswerTest.java:",
        "kept nowhere");
  }

  public interface Service {
    Tensor twice(@Spec(shape = -1) Tensor x);

    String name();
  }

  static final class Made implements Service {
    boolean traced;

    @Override
    @Traced
    public Tensor twice(Tensor x) {
      traced = TracingContext.current().isTracing();
      return x.sum().gt(0).isTrue() ? x.mul(2) : x;
    }

    @Override
    public String name() {
      return "made";
    }
  }

  @Test
  void wrapTracesAnObjectBehindItsInterface() {
    Made made = new Made();
    Service service = context.wrap(Service.class, made);
    assertValues(service.twice(vector(1, 2)), 2, 4);
    assertValues(service.twice(vector(-1)), -1);
    assertThat(made.traced).isTrue();
    assertThat(service.name()).isEqualTo("made");
    assertInvalid(() -> context.wrap(Runnable.class, () -> {}), "@Traced");
  }
}
