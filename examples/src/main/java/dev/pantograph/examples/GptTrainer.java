package dev.pantograph.examples;

import static dev.pantograph.tracing.Ops.allReduce;
import static dev.pantograph.tracing.Ops.componentIndex;
import static dev.pantograph.tracing.Ops.gather;
import static dev.pantograph.tracing.Ops.range;

import dev.pantograph.runtime.ParallelDevice;
import dev.pantograph.tracing.AdamW;
import dev.pantograph.tracing.GradientTape;
import dev.pantograph.tracing.Gradients;
import dev.pantograph.tracing.Optimizer;
import dev.pantograph.tracing.RandomKey;
import dev.pantograph.tracing.Reducer;
import dev.pantograph.tracing.Schedule;
import dev.pantograph.tracing.Structures;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Traced;
import dev.pantograph.tracing.Variable;
import java.util.List;

/**
 * Trains a {@link Gpt} on a parallel device. Each component has a copy of the weights, and takes
 * its share of every batch.
 */
public class GptTrainer {
  private static final double PEAK_RATE = 3e-3;
  private static final double WEIGHT_DECAY = 0.1;
  private static final double MAX_NORM = 1;

  private final ParallelDevice parallel;
  private final Gpt model;
  private final List<Variable> weights;
  private final Optimizer optimizer;
  private final int batch;

  /**
   * All that is random in a step follows from its number, so a run that is resumed goes on as it
   * would have.
   */
  private final Variable step = Variable.of(Tensor.scalar(0));

  /** The model must have been made on the parallel device. */
  public GptTrainer(ParallelDevice parallel, Gpt model, int batch, int steps) {
    this.parallel = parallel;
    this.model = model;
    this.batch = batch;
    weights = List.copyOf(Structures.variables(model).values());
    optimizer =
        new AdamW(
            weights,
            Schedule.warmupCosine(PEAK_RATE, steps / 10, steps, PEAK_RATE / 10),
            WEIGHT_DECAY);
  }

  /** How many steps it has taken. */
  public int stepsTaken() {
    return step.intValue();
  }

  /**
   * Learns from one batch of windows of a text, and gives their loss. It is one function on all the
   * components.
   */
  @Traced
  public Tensor train(Tensor text) {
    List<RandomKey> keys = RandomKey.of(0).foldIn(step).split(2);
    step.assignAdd(Tensor.scalar(1));
    int length = model.config().steps() + 1;
    Tensor starts = keys.get(0).integers((int) text.shape().dim(0) - length + 1, batch, 1);
    Tensor windows = parallel.shard(gather(text, starts.add(range(length))));
    RandomKey dropout = new RandomKey(parallel.replicate(keys.get(1).state()));
    Tensor loss = parallel.run(() -> learn(windows, dropout.foldIn(componentIndex())));
    return parallel.unpack(loss).get(0);
  }

  /** What each component does. They average their gradients, and so keep equal weights. */
  private Tensor learn(Tensor windows, RandomKey dropout) {
    try (GradientTape tape = GradientTape.open()) {
      Tensor loss = model.loss(windows, dropout);
      Gradients average =
          tape.gradients(loss, weights).map(gradient -> allReduce(gradient, Reducer.MEAN));

      optimizer.apply(average.clipByGlobalNorm(MAX_NORM));
      return allReduce(loss, Reducer.MEAN);
    }
  }
}
