package dev.pantograph.test;

import static dev.pantograph.test.Fixtures.M;
import static dev.pantograph.test.Fixtures.SCALAR;
import static dev.pantograph.test.Fixtures.assertFails;
import static dev.pantograph.test.Fixtures.assertInvalid;
import static dev.pantograph.test.Fixtures.assertValues;
import static dev.pantograph.test.Fixtures.collectUntil;
import static dev.pantograph.test.Fixtures.inParallel;
import static dev.pantograph.test.Fixtures.logged;
import static dev.pantograph.test.Fixtures.scalar;
import static dev.pantograph.tracing.Ops.full;
import static dev.pantograph.tracing.Ops.ones;
import static dev.pantograph.tracing.Ops.stack;
import static dev.pantograph.tracing.Ops.zeros;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.GraphFunction;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.runtime.JitFunction;
import dev.pantograph.runtime.TracedFunction;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Spec;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Traced;
import dev.pantograph.tracing.Variable;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The ways into a trace, and what counts as the same call. */
class TracedMethodTest extends WithContext {
  record Batch(Tensor images, @Spec(name = "targets") Tensor labels) {}

  record Summary(Tensor total, List<Tensor> parts, int count) {}

  enum Mode {
    ADD,
    MULTIPLY
  }

  static class Model {
    final Variable w;
    float scale = 2;
    Tensor offset = scalar(0);

    Model() {
      this(3f);
    }

    Model(float initial) {
      w = Variable.of(scalar(initial));
    }

    @Traced
    Tensor scaled(Tensor x) {
      return x.mul(scale).add(offset);
    }

    @Traced
    Tensor rowSums(
        @Spec(
                name = "rows",
                dtype = DType.FLOAT32,
                shape = {-1, 128})
            Tensor x) {
      return x.sum(1).reshape(x.size(0), 1).mul(w);
    }

    @Traced
    Summary summarize(Batch batch, Map<String, Tensor> extras) {
      return new Summary(
          batch.images().sum().add(batch.labels()), List.copyOf(extras.values()), extras.size());
    }

    @Traced
    Tensor combine(Tensor x, Mode mode, int operand) {
      return mode == Mode.ADD ? x.add(operand) : x.mul(operand);
    }

    @Traced
    void accumulate(Variable into, Tensor[] terms) {
      Stream.of(terms).forEach(term -> into.assignAdd(scaled(term)));
    }

    @Traced
    Tensor mismatched(Tensor x) {
      return x.matmul(zeros(10, 784));
    }

    static Tensor twice(Tensor x) {
      return x.add(x);
    }
  }

  private final Model model = context.instantiate(Model.class);

  private int tracesOf(String method) {
    return context.function(model, method).traceCount();
  }

  @Test
  void instantiatePassesOnItsArguments() {
    assertValues(context.instantiate(Model.class, 5f).w, 5);
    assertInvalid(() -> context.instantiate(Model.class, "five"), "no constructor", "[String]");
  }

  static class WithFinal {
    @Traced
    final Tensor f(Tensor x) {
      return x;
    }
  }

  static class WithStatic {
    @Traced
    static Tensor g(Tensor x) {
      return x;
    }
  }

  static class WithPrivate {
    @Traced
    private Tensor h(Tensor x) {
      return x;
    }

    Tensor use() {
      return h(M);
    }
  }

  @Test
  void instantiateNamesAMethodThatItCannotOverride() {
    assertInvalid(() -> context.instantiate(WithFinal.class), "WithFinal.f is final");
    assertInvalid(() -> context.instantiate(WithStatic.class), "WithStatic.g is static");
    assertInvalid(() -> context.instantiate(WithPrivate.class), "WithPrivate.h is private");
    assertThat(new WithPrivate().use()).isSameAs(M);
  }

  @Test
  void functionTracesAnyMethod() {
    assertValues(context.function(Model.class, "twice").call(scalar(2)), 4);
    assertValues(context.function(new WithPrivate(), "h").callFlat(List.of(scalar(2))).get(0), 2);
    assertFails(Code.NOT_FOUND, () -> context.function(model, "absent"), "absent");
    assertInvalid(
        () -> context.function(model, "scaled").call(M, M), "takes 1 arguments, but got 2");
  }

  @Test
  void retracesForANewDtypeOrShapeOnly() {
    model.scaled(scalar(1));
    model.scaled(scalar(2));
    assertThat(tracesOf("scaled")).isEqualTo(1);
    model.scaled(M);
    model.scaled(scalar(3));
    assertThat(tracesOf("scaled")).isEqualTo(2);
  }

  @Test
  void unknownSizesShareOneTrace() {
    for (int rows = 0; rows < 5; rows++) {
      assertValues(model.rowSums(ones(rows, 128)).sum(), 3 * 128 * rows);
    }
    assertThat(tracesOf("rowSums")).isEqualTo(1);
    assertInvalid(
        () -> model.rowSums(ones(2, 3)),
        "TracedMethodTest.java:",
        "'rows' is declared as f32[?,128], but is f32[2,3]");
  }

  @Test
  void anUnknownSizeIsNeverANumber() {
    assertInvalid(
        () ->
            context
                .jit((Tensor x) -> x.div(x.shape().dim(0)))
                .trace(TensorSpec.of(DType.FLOAT32, -1)),
        "size(0)");
  }

  @Test
  void structuresGoInAndOut() {
    Summary summary =
        model.summarize(new Batch(M, scalar(5)), Map.of("b", scalar(2), "a", scalar(1)));
    assertValues(summary.total(), 15);
    assertValues(stack(summary.parts(), 0), 1, 2);
    assertThat(summary.count()).isEqualTo(2);
  }

  @Test
  void namesArePartOfTheExport() {
    GraphFunction graph =
        context
            .function(model, "summarize")
            .traceFor(new Batch(M, scalar(5)), Map.of("a", scalar(1)));
    assertThat(graph.inputs())
        .extracting(TensorSpec::name)
        .containsExactly("images", "targets", "extras_a");
    assertThat(graph.outputs()).extracting(TensorSpec::name).containsExactly("total", "parts_0");
    GraphFunction sums = context.function(model, "rowSums").trace();
    assertThat(sums.inputs())
        .extracting(TensorSpec::toString)
        .containsExactly("rows: float32[?,128]", "captured_0: float32[]");
    assertThat(sums.outputs())
        .extracting(TensorSpec::toString)
        .containsExactly("output_0: float32[?,1]");
  }

  @Test
  void otherArgumentsAreConstantsComparedByValue() {
    assertValues(model.combine(scalar(2), Mode.ADD, 300), 302);
    assertValues(model.combine(scalar(3), Mode.ADD, 300), 303);
    assertValues(model.combine(scalar(2), Mode.MULTIPLY, 300), 600);
    assertValues(model.combine(scalar(2), Mode.ADD, 4), 6);
    assertThat(tracesOf("combine")).isEqualTo(3);
  }

  @Test
  void aVariableParameterIsWrittenThroughNestedCalls() {
    Variable total = Variable.of(scalar(0));
    model.accumulate(total, new Tensor[] {scalar(1), scalar(2)});
    model.accumulate(total, new Tensor[] {scalar(10), scalar(20)});
    assertValues(total, 66);
    assertThat(tracesOf("accumulate")).isEqualTo(1);
  }

  @Test
  void aChangedFieldRetracesButAnotherTensorDoesNot() {
    assertValues(model.scaled(scalar(3)), 6);
    model.offset = scalar(1);
    assertValues(model.scaled(scalar(3)), 7);
    assertThat(tracesOf("scaled")).isEqualTo(1);
    model.scale = 5;
    assertValues(model.scaled(scalar(3)), 16);
  }

  @Test
  void theCacheIsBoundedAndSaysWhatKeepsChanging() {
    List<String> warnings =
        logged(
            () ->
                IntStream.range(1, 200)
                    .forEach(n -> assertValues(model.scaled(ones(n)).sum(), 2 * n)));
    assertThat(warnings)
        .singleElement()
        .asString()
        .contains("scaled", "'x' went from f32[9] to f32[10]");
    assertThat(context.functionNames()).hasSize(64);
  }

  @Test
  void aDroppedFunctionLeavesTheContext() {
    context.function(Model.class, "twice").call(M);
    assertThat(collectUntil(() -> context.functionNames().isEmpty())).isTrue();
  }

  @Test
  void aShapeErrorHasTheUsersLineAndTheFix() {
    assertThatThrownBy(() -> model.mismatched(zeros(32, 784)))
        .hasMessageMatching(
            "TracedMethodTest.java:\\d+: matmul of f32\\[32,784] and f32\\[10,784]: inner sizes 784"
                + " and 10 differ. Transpose the right operand.")
        .satisfies(
            failure ->
                assertThat(failure.getStackTrace())
                    .anyMatch(frame -> frame.getMethodName().equals("mismatched")));
  }

  @Test
  void anEscapedTensorSaysWhereItWasMade() {
    List<Tensor> leak = new ArrayList<>();
    context.jit((Tensor x) -> leak.add(x.neg())).trace(SCALAR);
    assertFails(
        Code.FAILED_PRECONDITION,
        () -> leak.get(0).add(1),
        "made at TracedMethodTest.java:",
        "escaped");
  }

  @Test
  void warmingUpRunsNothing() {
    Variable total = Variable.of(scalar(0));
    TracedFunction accumulate = context.function(model, "accumulate");
    accumulate.warmUp(total, new Tensor[] {scalar(1)});
    assertValues(total, 0);
    model.accumulate(total, new Tensor[] {scalar(1)});
    assertThat(List.of(accumulate.traceCount(), accumulate.compileCount())).containsExactly(1, 1);
  }

  @Test
  void aFrozenFunctionStandsAlone() {
    GraphFunction frozen = context.function(model, "rowSums").freeze();
    model.w.assign(scalar(0));
    context.addFunction(frozen);
    assertValues(context.execute(frozen.name(), ones(1, 128)).get(0), 384);
    assertFails(
        Code.FAILED_PRECONDITION,
        () ->
            context
                .jit(
                    (Tensor x) -> {
                      model.w.assign(x);
                      return x;
                    })
                .freeze(SCALAR),
        "writes a variable");
  }

  @Test
  void threadsThatStartColdShareOneTrace() {
    JitFunction<Tensor, Tensor> function = context.jit(x -> x.mul(2).add(1));
    inParallel(
        32,
        t ->
            IntStream.range(0, 1000)
                .forEach(i -> assertValues(function.apply(scalar(t)), 2 * t + 1)));
    assertThat(function.traceCount()).isEqualTo(1);
  }

  @Test
  void threadsShareNoScratch() {
    Fn<Tensor, Tensor> function = context.jit(x -> x.matmul(x).add(x.sum(0)).max());
    inParallel(
        8,
        t ->
            IntStream.range(0, 50)
                .forEach(
                    i ->
                        assertValues(
                            function.apply(full(scalar(t), 128, 128)), 128 * t * (t + 1))));
  }
}
