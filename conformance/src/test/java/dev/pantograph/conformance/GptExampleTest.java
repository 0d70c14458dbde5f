package dev.pantograph.conformance;

import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.examples.Gpt;
import dev.pantograph.examples.GptTrainer;
import dev.pantograph.examples.TrainGpt;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.Numpy;
import dev.pantograph.runtime.ParallelDevice;
import dev.pantograph.savedmodel.Checkpoint;
import dev.pantograph.savedmodel.SavedModel;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.RandomKey;
import dev.pantograph.tracing.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * The GPT of the examples trains on two devices as on one, and goes on from a checkpoint with the
 * same bits.
 */
class GptExampleTest {
  private static final Tensor TEXT = RandomKey.of(1).integers(11, 200);

  private final Context context = Context.builder().cpuDevices(2).build();
  @TempDir Path folder;

  private record Run(Gpt model, GptTrainer trainer) {}

  @AfterEach
  void close() {
    context.close();
  }

  private Run start(double dropout, String... devices) {
    ParallelDevice parallel = ParallelDevice.create(context, devices);
    Gpt model = parallel.run(() -> new Gpt(new Gpt.Config(11, 6, 8, 2, 1, dropout)));
    return new Run(model, context.instantiate(GptTrainer.class, parallel, model, 4, 10));
  }

  private static Tensor losses(Run run, int steps) {
    return Ops.stack(Stream.generate(() -> run.trainer().train(TEXT)).limit(steps).toList(), 0);
  }

  @Test
  void twoReplicasAgreeWithOneDevice() {
    Agreement.assertAgree(
        "losses", losses(start(0, "CPU:0", "CPU:1"), 8), losses(start(0, "CPU:0"), 8));
  }

  @Test
  void aResumedRunHasTheSameBits() {
    Run first = start(0.2, "CPU:0", "CPU:1");
    losses(first, 3);
    Checkpoint.of(first).save(folder.resolve("run"));
    Run resumed = start(0.2, "CPU:0", "CPU:1");
    Checkpoint.of(resumed).restore(folder.resolve("run"));
    assertThat(losses(resumed, 4).toFloatArray()).isEqualTo(losses(first, 4).toFloatArray());
  }

  @Test
  @Lengthy
  void theProgramWritesAModelThatGivesItsLogits() throws IOException, InterruptedException {
    String[] arguments = {Manual.ROOT.resolve("LICENSE").toString(), folder.toString(), "3"};
    TrainGpt.main(arguments);
    Map<String, Tensor> sample = Numpy.readAll(folder.resolve("sample.npz"));
    Agreement.assertAgree(
        "logits",
        SavedModel.load(context, folder.resolve("model"))
            .signature("serving_default")
            .call(Map.of("tokens", sample.get("tokens")))
            .get("logits"),
        sample.get("logits"));
    assertThat(new Child().run(TrainGpt.class, arguments)).contains("going on from step 3");
  }
}
