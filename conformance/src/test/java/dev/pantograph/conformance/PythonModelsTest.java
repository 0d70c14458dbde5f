package dev.pantograph.conformance;

import static dev.pantograph.conformance.Agreement.assertAgree;
import static dev.pantograph.tracing.Ops.cond;
import static dev.pantograph.tracing.Ops.gather;
import static dev.pantograph.tracing.Ops.linspace;
import static dev.pantograph.tracing.Ops.logSumExp;
import static dev.pantograph.tracing.Ops.sin;
import static dev.pantograph.tracing.Ops.tanh;
import static dev.pantograph.tracing.Ops.whileLoop;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertAll;

import dev.pantograph.graph.TensorSpec;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.Numpy;
import dev.pantograph.savedmodel.SavedModel;
import dev.pantograph.tracing.Fft;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.GradientTape;
import dev.pantograph.tracing.Gradients;
import dev.pantograph.tracing.Nn;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Pullback;
import dev.pantograph.tracing.Step;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Transforms;
import dev.pantograph.tracing.Variable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** TensorFlow's Python loads the SavedModels that we write as objects, and differentiates them. */
class PythonModelsTest {
  private static final Tensor X = Tensor.of(new float[] {0.5f, -1, 2});

  private final Variable w = Variable.of(Tensor.of(new float[] {1, 2, -0.5f}));
  @TempDir Path folder;

  private record Counted(Tensor count, Tensor x) {}

  private Map<String, Fn<Tensor, Tensor>> models() {
    return Map.of(
        "indexing",
            x ->
                gather(w, Tensor.of(new int[] {2, 2, 0}))
                    .mul(x)
                    .with("1:", x.get(0))
                    .sub(logSumExp(x)),
        "branch", x -> cond(x.sum().gt(0), () -> sin(x.mul(w)), () -> x),
        "loop",
            x ->
                whileLoop(
                        state -> state.count().lt(3),
                        state -> new Counted(state.count().add(1), sin(state.x().mul(w))),
                        new Counted(Tensor.scalar(0), x))
                    .x(),
        "scan",
            x ->
                Ops.<Tensor, Tensor, Tensor>scan(
                        step ->
                            new Step<>(tanh(step.carry().add(step.value())), step.carry().mul(w)),
                        x,
                        x)
                    .value(),
        "remat", Transforms.remat(x -> tanh(x.mul(w))),
        "fourier", x -> Fft.irfft(Fft.rfft(x.mul(w), 0), 4, 0).mul(linspace(1, 2, 4)),
        "attention",
            x -> {
              Tensor steps = linspace(-1, 1, 300).reshape(1, 1, -1, 1);
              return Nn.causalAttention(steps.mul(x), steps.mul(w), steps).mean();
            });
  }

  private void write(String name, Fn<Tensor, Tensor> function, Tensor x) {
    SavedModel.exporter()
        .signature(
            "serving_default",
            Context.getDefault().jit(function).trace(TensorSpec.of(x.dtype(), -1).named("x")))
        .write(folder.resolve(name));
    Numpy.writeAll(folder.resolve(name + ".in.npz"), Map.of("x", x));
  }

  private Tensor examples() {
    return Models.inputs("examples_and_vocabulary").get("examples");
  }

  private Tensor writeTables() {
    SavedModel.Signature original =
        SavedModel.load(Context.getDefault(), Models.FOLDER.resolve("examples_and_vocabulary"))
            .signature("serving_default");
    Fn<Tensor, Tensor> score = x -> original.call(Map.of("examples", x)).get("score");
    write("tables", score, examples());
    return score.apply(examples());
  }

  @Test
  void weReadWhatWeWrite() {
    Tensor scores = writeTables();
    assertAgree(
        "tables",
        Models.call(SavedModel.load(Context.getDefault(), folder.resolve("tables")), examples()),
        scores);
    models()
        .forEach(
            (name, function) -> {
              write(name, function, X);
              SavedModel model = SavedModel.load(Context.getDefault(), folder.resolve(name));
              assertAgree(
                  name,
                  Transforms.gradAt(x -> Models.call(model, x).sum(), X),
                  Transforms.gradAt(x -> function.apply(x).sum(), X));
            });
  }

  @Test
  @Lengthy
  void pythonGetsOurResultsAndGradients() throws IOException, InterruptedException {
    String python = PythonJudgeTest.python();
    models().forEach((name, function) -> write(name, function, X));
    write("custom", Transforms.customGradient(x -> x.mul(w), Pullback::upstream), X);
    Tensor scores = writeTables();
    PythonJudgeTest.run(python, "differentiate_models.py", folder);
    assertAgree("tables", results("tables").get("y"), scores);
    assertThat(folder.resolve("custom.txt")).content().contains("custom gradient");
    assertAll(
        models().entrySet().stream()
            .map(
                model ->
                    () -> {
                      Map<String, Tensor> got = results(model.getKey());
                      try (GradientTape tape = GradientTape.open()) {
                        tape.watch(X);
                        Tensor y = model.getValue().apply(X);
                        Gradients gradients = tape.gradients(y, X, w);
                        assertAgree(
                            List.of(got.get("y"), got.get("x"), got.get("w")),
                            List.of(y, gradients.get(X), gradients.get(w)));
                      }
                    }));
  }

  private Map<String, Tensor> results(String name) throws IOException {
    Path error = folder.resolve(name + ".txt");
    assertThat(Files.exists(error) ? Files.readString(error) : "").as(name).isEmpty();
    return Numpy.readAll(folder.resolve(name + ".npz"));
  }
}
