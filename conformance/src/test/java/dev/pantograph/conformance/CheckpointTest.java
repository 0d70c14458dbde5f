package dev.pantograph.conformance;

import static dev.pantograph.conformance.Models.assertFails;
import static dev.pantograph.tracing.Ops.ones;
import static dev.pantograph.tracing.Ops.square;
import static dev.pantograph.tracing.Ops.stack;
import static dev.pantograph.tracing.Ops.zeros;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.runtime.Context;
import dev.pantograph.savedmodel.Checkpoint;
import dev.pantograph.tracing.Adam;
import dev.pantograph.tracing.GradientTape;
import dev.pantograph.tracing.Nn;
import dev.pantograph.tracing.Rng;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Traced;
import dev.pantograph.tracing.Variable;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Training resumes from a checkpoint as if it had never stopped. */
class CheckpointTest {
  @TempDir Path folder;

  static class Trainer {
    final Rng rng = new Rng(1);
    final Map<String, Variable> weights = Map.of("w", Variable.of(rng.normal(300, 300)));
    final Adam optimizer = new Adam(List.copyOf(weights.values()), 0.01);
    final Variable steps = Variable.of(Tensor.scalar(0));

    @Traced
    void step() {
      try (GradientTape tape = GradientTape.open()) {
        optimizer.apply(
            tape.gradients(
                square(Nn.dropout(rng.normal(8, 300), 0.2, rng.nextKey()).matmul(weights.get("w")))
                    .mean(),
                weights.get("w")));
        steps.assignAdd(Tensor.scalar(1));
      }
    }

    /** Saves after every step, and dies without warning in the midst of that. */
    public static void main(String[] arguments) {
      Trainer trainer = Context.getDefault().instantiate(Trainer.class);
      for (int step = 0; true; step++) {
        trainer.step();
        if (step == 5) {
          CompletableFuture.delayedExecutor(Long.parseLong(arguments[1]), TimeUnit.MILLISECONDS)
              .execute(() -> Runtime.getRuntime().halt(0));
        }
        Checkpoint.of(trainer).save(Path.of(arguments[0]));
      }
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"3", "20", "47"})
  @Lengthy
  void aRunThatIsKilledResumesWithTheSameBits(String delay)
      throws IOException, InterruptedException {
    Path prefix = folder.resolve("run");
    new Child().run(Trainer.class, prefix.toString(), delay);
    Trainer resumed = Context.getDefault().instantiate(Trainer.class);
    Checkpoint.of(resumed).restore(prefix);
    assertThat(resumed.steps.intValue()).isGreaterThanOrEqualTo(5);
    IntStream.range(0, 3).forEach(step -> resumed.step());
    Trainer straight = Context.getDefault().instantiate(Trainer.class);
    IntStream.range(0, resumed.steps.intValue()).forEach(step -> straight.step());
    assertThat(resumed.weights.get("w").toFloatArray())
        .isEqualTo(straight.weights.get("w").toFloatArray());
  }

  @Test
  void restoringIsStrictAndAllOrNothing() {
    Path prefix = folder.resolve("deep/er/run");
    Checkpoint.of(
            Map.of("a", Variable.of(ones(2)), "b", Variable.of(ones(2)), "c", Variable.of(ones(2))))
        .save(prefix);
    Variable a = Variable.of(zeros(2));
    assertFails(
        Code.INVALID_ARGUMENT,
        () ->
            Checkpoint.of(Map.of("a", a, "b", Variable.of(ones(3)), "d", Variable.of(ones(2))))
                .restore(prefix),
        "0/b is f32[2], not f32[3]",
        "0/c has no variable",
        "0/d is missing");
    assertThat(a.toFloatArray()).containsOnly(0);
    assertFails(
        Code.NOT_FOUND, () -> Checkpoint.of(a).restore(folder.resolve("absent")), "absent.index");
  }

  @Test
  void tensorFlowReadsEverySave() {
    TensorFlowJudgeTest.needsTensorFlow();
    Path prefix = folder.resolve("run");
    Variable w = Variable.of(Tensor.scalar(0f));
    for (int save = 1; save <= 3; save++) {
      w.assignAdd(Tensor.scalar(1f));
      Checkpoint.of(w).save(prefix);
      try (org.tensorflow.EagerSession session = org.tensorflow.EagerSession.create()) {
        org.tensorflow.op.Ops tf = org.tensorflow.op.Ops.create(session);
        org.tensorflow.Output<?> read =
            tf.train
                .restore(
                    tf.constant(prefix.toString()),
                    tf.array("0/.ATTRIBUTES/VARIABLE_VALUE"),
                    tf.array(""),
                    List.of(org.tensorflow.types.TFloat32.class))
                .tensors()
                .get(0);
        assertThat(((org.tensorflow.types.TFloat32) read.asTensor()).getFloat()).isEqualTo(save);
      }
    }
    assertThat(folder.toFile().list())
        .containsExactlyInAnyOrder("run.index", "run.data-00000-of-00001");
  }

  record Layer(Variable w) {}

  record Network(List<Layer> layers, List<Variable> parameters, Adam optimizer) {}

  @Test
  void aReorderedListSwapsNothing() {
    Path prefix = folder.resolve("run");
    List<Variable> both = List.of(Variable.of(ones(2)), Variable.of(zeros(2)));
    List<Variable> reversed = List.of(both.get(1), both.get(0));
    List<Layer> layers = both.stream().map(Layer::new).toList();
    Checkpoint.of(new Network(layers, both, new Adam(both))).save(prefix);
    both.get(0).assign(zeros(2));
    assertFails(
        Code.INVALID_ARGUMENT,
        () -> Checkpoint.of(new Network(layers, reversed, new Adam(both))).restore(prefix),
        "0/layers/0/w was 0/parameters/0 when it was saved, but is 0/parameters/1 now");
    assertFails(
        Code.INVALID_ARGUMENT,
        () -> Checkpoint.of(new Network(layers, both, new Adam(reversed))).restore(prefix),
        "0/optimizer/1's variable was 0/parameters/0");
    assertThat(both.get(0).toFloatArray()).containsOnly(0);
    Checkpoint.of(new Network(layers, both, new Adam(both))).restore(prefix);
    assertThat(both.get(0).toFloatArray()).containsOnly(1);
  }

  private static List<Variable> fresh() {
    return Stream.generate(() -> Variable.of(zeros(2))).limit(3).toList();
  }

  @Test
  void anOrderThatCannotBeTrustedIsRefused() {
    Path prefix = folder.resolve("run");
    Set<Variable> set = Set.copyOf(fresh());
    Checkpoint.of(set).save(prefix);
    Checkpoint.of(set).restore(prefix);
    assertFails(
        Code.INVALID_ARGUMENT,
        () -> Checkpoint.of(Set.copyOf(fresh())).restore(prefix),
        "Use a list or a map");
    assertFails(
        Code.INVALID_ARGUMENT,
        () -> Checkpoint.of(Map.of(1, fresh(), "1", fresh())).save(prefix),
        "two variables have the path 0/1/");

    // A set that only refers to variables with places of their own does no harm.
    List<Variable> saved = fresh();
    saved.get(1).assign(ones(2));
    Checkpoint.of(saved, Set.copyOf(saved)).save(prefix);
    List<Variable> restored = fresh();
    Checkpoint.of(restored, Set.copyOf(restored)).restore(prefix);
    assertThat(restored.get(1).toFloatArray()).containsOnly(1);
  }

  @Test
  void aRestoreBesideSavesGetsOneWholeCheckpoint() {
    Path prefix = folder.resolve("run");
    List<Variable> trained = fresh();
    List<Variable> served = fresh();
    Checkpoint.of(trained).save(prefix);
    CompletableFuture<Void> trainer =
        CompletableFuture.runAsync(
            () -> {
              for (int step = 0; step < 150; step++) {
                trained.forEach(variable -> variable.assignAdd(ones(2)));
                Checkpoint.of(trained).save(prefix);
              }
            },
            task -> new Thread(task).start());
    try {
      while (!trainer.isDone()) {
        Checkpoint.of(served).restore(prefix);
        assertThat(stack(served, 0).toFloatArray()).containsOnly(served.get(0).toFloatArray());
      }
    } finally {
      trainer.join();
    }
  }
}
