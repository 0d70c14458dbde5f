package dev.pantograph.examples;

import static dev.pantograph.tracing.Ops.concat;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.Numpy;
import dev.pantograph.runtime.ParallelDevice;
import dev.pantograph.savedmodel.Checkpoint;
import dev.pantograph.savedmodel.SavedModel;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.RandomKey;
import dev.pantograph.tracing.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Locale;
import java.util.Map;
import me.tongfei.progressbar.ProgressBar;

/**
 * Trains a {@link Gpt} on two devices, lets it write, and exports it. Stop it at any time: the same
 * command goes on from the last checkpoint, and ends with the same weights.
 */
public final class TrainGpt {
  private static final int WINDOW = 64;
  private static final int BATCH = 16;
  private static final int STEPS_PER_CHECKPOINT = 50;
  private static final int SAMPLE_LENGTH = 300;

  private TrainGpt() {}

  /**
   * The arguments are a UTF-8 text, a folder to work in, and the number of steps, which is 1,000 if
   * it is left out.
   */
  public static void main(String[] arguments) throws IOException {
    if (arguments.length < 2 || (arguments.length > 2 && !arguments[2].matches("[1-9]\\d{0,8}"))) {
      throw new IllegalArgumentException("The arguments are: TEXT FOLDER [STEPS]");
    }
    String text = new String(Files.readAllBytes(Path.of(arguments[0])), UTF_8);
    if (text.codePoints().count() <= WINDOW) {
      throw new IllegalArgumentException(
          arguments[0] + " must have more than " + WINDOW + " characters.");
    }
    Path folder = Path.of(arguments[1]);
    int steps = arguments.length > 2 ? Integer.parseInt(arguments[2]) : 1000;
    Alphabet alphabet = new Alphabet(text);
    Tensor tokens = alphabet.encode(text);
    Gpt.Config config = new Gpt.Config(alphabet.size(), WINDOW, 128, 4, 2, 0.1);

    try (Context context = Context.builder().cpuDevices(2).build()) {
      train(context, config, tokens, steps, folder.resolve("checkpoint"));

      // A checkpoint holds each weight once, so a model on one device can read it.
      Gpt model = new Gpt(config);
      Checkpoint.of(model).restoreMatching(folder.resolve("checkpoint"));
      Tensor prompt = tokens.slice(0, 0, WINDOW);
      System.out.println(alphabet.decode(write(context, model, prompt)));
      export(context, model, prompt.expandDims(0), folder);
    }
  }

  private static void train(
      Context context, Gpt.Config config, Tensor tokens, int steps, Path prefix) {
    ParallelDevice parallel = ParallelDevice.create(context, "CPU:0", "CPU:1");
    Gpt model = parallel.run(() -> new Gpt(config));
    GptTrainer trainer = context.instantiate(GptTrainer.class, parallel, model, BATCH, steps);
    Checkpoint checkpoint = Checkpoint.of(model, trainer);
    if (Checkpoint.exists(prefix)) {
      checkpoint.restore(prefix);
      System.out.println("going on from step " + trainer.stepsTaken());
    }
    try (ProgressBar bar = new ProgressBar("training", steps)) {
      for (int step = trainer.stepsTaken() + 1; step <= steps; step++) {
        float loss = trainer.train(tokens).floatValue();
        bar.stepTo(step).setExtraMessage(String.format(Locale.ROOT, "loss %.3f", loss));
        if (step % STEPS_PER_CHECKPOINT == 0 || step == steps) {
          checkpoint.save(prefix);
        }
      }
    }
  }

  private record Draw(Tensor window, RandomKey key) {}

  /** Draws one character after another, each from the model's scores for the window before it. */
  private static Tensor write(Context context, Gpt model, Tensor prompt) {
    Fn<Draw, Tensor> next =
        context.jit(
            draw -> draw.key().categorical(model.logits(draw.window().expandDims(0)).get(":, -1")));
    Tensor text = prompt;
    for (RandomKey key : RandomKey.of(2).split(SAMPLE_LENGTH)) {
      text = concat(text, next.apply(new Draw(text.get(-WINDOW + ":"), key)));
    }
    return text;
  }

  /** Beside the model goes one of its results, for {@code check_gpt.py} to compare. */
  private static void export(Context context, Gpt model, Tensor tokens, Path folder) {
    SavedModel.exporter()
        .signature("serving_default", context.function(model, "logits").trace())
        .write(folder.resolve("model"));
    Numpy.writeAll(
        folder.resolve("sample.npz"), Map.of("tokens", tokens, "logits", model.logits(tokens)));
    System.out.println("wrote " + folder.resolve("model"));
  }
}
