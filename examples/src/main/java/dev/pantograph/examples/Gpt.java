package dev.pantograph.examples;

import static dev.pantograph.tracing.Ops.ones;
import static dev.pantograph.tracing.Ops.range;
import static dev.pantograph.tracing.Ops.shapeOf;
import static dev.pantograph.tracing.Ops.sizes;
import static dev.pantograph.tracing.Ops.zeros;

import dev.pantograph.graph.DType;
import dev.pantograph.tracing.Nn;
import dev.pantograph.tracing.RandomKey;
import dev.pantograph.tracing.Rng;
import dev.pantograph.tracing.Spec;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import java.util.List;
import java.util.function.BiFunction;
import java.util.stream.Stream;

/**
 * A small GPT: from some characters, it predicts the one after each. {@link GptTrainer} trains it,
 * and {@link TrainGpt} is the program.
 */
public final class Gpt {
  /**
   * The sizes of a model.
   *
   * @param vocabulary how many different characters there are
   * @param steps the most characters that it sees at once
   * @param dropout the share of activations that training sets to zero
   */
  public record Config(
      int vocabulary, int steps, int width, int heads, int layers, double dropout) {}

  private record Linear(Variable weight, Variable bias) {
    Linear(Rng rng, int in, int out) {
      this(Variable.of(rng.normal(in, out).mul(0.02)), Variable.of(zeros(out)));
    }

    Tensor apply(Tensor x) {
      return x.matmul(weight).add(bias);
    }
  }

  private record Norm(Variable scale, Variable offset) {
    Norm(int width) {
      this(Variable.of(ones(width)), Variable.of(zeros(width)));
    }

    Tensor apply(Tensor x) {
      return Nn.layerNorm(x, scale, offset, 1e-5);
    }
  }

  /**
   * Attention lets each character look at those before it. Then a small network works on each by
   * itself.
   */
  private record Block(
      Norm first,
      Linear query,
      Linear key,
      Linear value,
      Linear mix,
      Norm second,
      Linear expand,
      Linear shrink) {
    Block(Rng rng, int width) {
      this(
          new Norm(width),
          new Linear(rng, width, width),
          new Linear(rng, width, width),
          new Linear(rng, width, width),
          new Linear(rng, width, width),
          new Norm(width),
          new Linear(rng, width, 4 * width),
          new Linear(rng, 4 * width, width));
    }
  }

  private final Config config;
  private final Variable characters;
  private final Variable positions;
  private final List<Block> blocks;
  private final Norm last;
  private final Linear head;

  /** Every model starts from the same weights, and so does every component of a parallel device. */
  public Gpt(Config config) {
    Rng rng = new Rng(1);
    this.config = config;
    characters = Variable.of(rng.normal(config.vocabulary(), config.width()).mul(0.02));
    positions = Variable.of(rng.normal(config.steps(), config.width()).mul(0.02));
    blocks = Stream.generate(() -> new Block(rng, config.width())).limit(config.layers()).toList();
    last = new Norm(config.width());
    head = new Linear(rng, config.width(), config.vocabulary());
  }

  /** The model's sizes. */
  public Config config() {
    return config;
  }

  /** From {@code [batch, steps]} character numbers to a score for each next character. */
  public @Spec(name = "logits") Tensor logits(
      @Spec(
              name = "tokens",
              dtype = DType.INT32,
              shape = {-1, -1})
          Tensor tokens) {
    return forward(tokens, (x, place) -> x);
  }

  /**
   * How badly it predicts each character of some windows of text from those before, with dropout.
   */
  public Tensor loss(Tensor windows, RandomKey key) {
    Tensor logits =
        forward(
            windows.get(":, :-1"),
            (x, place) ->
                config.dropout() == 0
                    ? x
                    : Nn.dropout(x, config.dropout(), key.foldIn(Tensor.scalar(place))));
    return Nn.crossEntropy(logits, windows.get(":, 1:")).mean();
  }

  /** {@code dropout} is told which place in the model it is at. */
  private Tensor forward(Tensor tokens, BiFunction<Tensor, Integer, Tensor> dropout) {
    Tensor x = Nn.embedding(characters, tokens).add(Nn.embedding(positions, range(tokens.size(1))));
    for (int layer = 0; layer < blocks.size(); layer++) {
      Block block = blocks.get(layer);
      x = x.add(dropout.apply(attend(block, block.first().apply(x)), 2 * layer));
      Tensor hidden = Nn.gelu(block.expand().apply(block.second().apply(x)));
      x = x.add(dropout.apply(block.shrink().apply(hidden), 2 * layer + 1));
    }
    return head.apply(last.apply(x));
  }

  private Tensor attend(Block block, Tensor x) {
    Tensor mixed =
        Nn.causalAttention(
            heads(block.query().apply(x)),
            heads(block.key().apply(x)),
            heads(block.value().apply(x)));
    return block.mix().apply(mixed.swapAxes(1, 2).reshape(shapeOf(x)));
  }

  /** From {@code [batch, steps, width]} to {@code [batch, heads, steps, width / heads]}. */
  private Tensor heads(Tensor x) {
    return x.reshape(sizes(x.size(0), x.size(1), config.heads(), config.width() / config.heads()))
        .swapAxes(1, 2);
  }
}
