package dev.pantograph.test;

import static dev.pantograph.test.Fixtures.M;
import static dev.pantograph.test.Fixtures.SCALAR;
import static dev.pantograph.test.Fixtures.assertFails;
import static dev.pantograph.test.Fixtures.assertInvalid;
import static dev.pantograph.test.Fixtures.assertIsMM;
import static dev.pantograph.test.Fixtures.assertValues;
import static dev.pantograph.test.Fixtures.function;
import static dev.pantograph.test.Fixtures.scalar;
import static dev.pantograph.tracing.Ops.cond;
import static dev.pantograph.tracing.Ops.runOnDevice;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.entry;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.GraphFunction;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.proto.FunctionDef;
import dev.pantograph.proto.FunctionDefLibrary;
import dev.pantograph.runtime.CacheStats;
import dev.pantograph.runtime.Context;
import dev.pantograph.tracing.Tensor;
import org.junit.jupiter.api.Test;

/** Functions by name, and what is compiled for them. */
class RegistryTest extends WithContext {
  private static final FunctionDef F =
      function("f", TensorSpec.of(DType.FLOAT32, -1, -1), a -> a.matmul(a)).toFunctionDef();

  RegistryTest() {
    super(Context.builder().cpuDevices(2));
  }

  @Test
  void aFunctionIsListedUntilItIsRemoved() {
    context.addFunction(F);
    assertThat(context.functionNames()).containsExactly("f");
    assertThat(context.hasFunction("f")).isTrue();
    context.removeFunction("f");
    assertThat(context.functionNames()).isEmpty();
    assertThat(context.hasFunction("f")).isFalse();
  }

  @Test
  void aSerializedFunctionCanBeAdded() {
    assertInvalid(() -> context.addFunction(new byte[] {-1, -1, 3}), "not a FunctionDef");
    assertIsMM(context.execute(context.addFunction(F.toByteArray()), M).get(0));
  }

  @Test
  void additionsAreCounted() {
    context.addFunction(F);
    context.addFunction(F);
    context.removeFunction("f");
    assertIsMM(context.execute("f", M).get(0));
    context.removeFunction("f");
    assertThat(context.hasFunction("f")).isFalse();
  }

  @Test
  void anotherBodyUnderTheSameNameIsRefused() {
    context.addFunction(F);
    assertInvalid(() -> context.addFunction(function("f", SCALAR, Tensor::neg)), "'f'");
    assertIsMM(context.execute("f", M).get(0));
  }

  @Test
  void anUnknownNameIsAnError() {
    assertInvalid(() -> context.removeFunction("g"), "'g'");
    assertFails(Code.NOT_FOUND, () -> context.execute("g"), "'g'");
  }

  @Test
  void kernelsAreCountedByFunctionAndDevice() {
    context.addFunction(F);
    context.execute("f", M);
    context.execute("f", M);
    assertThat(context.cacheStats().kernelsPerFunction()).containsExactly(entry("f", 1));
    runOnDevice("CPU:1", () -> context.execute("f", M));
    CacheStats stats = context.cacheStats();
    assertThat(stats.kernelsPerFunction()).containsExactly(entry("f", 2));
    assertThat(stats.kernelCacheSize()).isEqualTo(2);
    assertThat(stats.deviceCacheSize()).isPositive();
    assertThat(stats.activeRendezvous()).isZero();
  }

  @Test
  void removalAndClearingEvictKernels() {
    context.addFunction(F);
    context.execute("f", M);
    context.clearCaches();
    assertThat(context.cacheStats().kernelCacheSize()).isZero();
    assertIsMM(context.execute("f", M).get(0));
    context.removeFunction("f");
    assertThat(context.cacheStats().kernelCacheSize()).isZero();
  }

  @Test
  void aRefusedLibraryAddsNothing() {
    context.addFunction(F);
    assertInvalid(
        () ->
            context.addLibrary(
                FunctionDefLibrary.newBuilder()
                    .addFunction(function("g", SCALAR, Tensor::neg).toFunctionDef())
                    .addFunction(function("f", SCALAR, Tensor::neg).toFunctionDef())
                    .build()));
    assertThat(context.functionNames()).containsExactly("f");
  }

  @Test
  void branchesComeAndGoWithTheirFunction() {
    GraphFunction graph = function("g", SCALAR, x -> cond(x.gt(0), () -> x, x::neg));
    context.addFunction(graph.toFunctionDef());
    assertFails(
        Code.NOT_FOUND,
        () -> context.execute("g", scalar(-2)),
        graph.toLibrary().getFunction(1).getSignature().getName());
    context.removeFunction("g");
    context.addFunction(graph);
    assertValues(context.execute("g", scalar(-2)).get(0), 2);
    context.removeFunction("g");
    assertThat(context.functionNames()).isEmpty();
  }

  @Test
  void aClosedContextRefusesCallsButItsTensorsLiveOn() {
    context.addFunction(F);
    Tensor product = context.execute("f", M).get(0);
    context.close();
    assertFails(Code.FAILED_PRECONDITION, () -> context.execute("f", M), "closed");
    assertIsMM(product);
    assertFails(Code.FAILED_PRECONDITION, Context.getDefault()::close, "default");
  }
}
