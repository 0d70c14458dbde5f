package dev.pantograph.examples;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.google.gson.JsonParser;
import dev.pantograph.graph.DType;
import dev.pantograph.onnx.OnnxModel;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.Numpy;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Tensor;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Embeds sentences with the ONNX model all-MiniLM-L6-v2, and prints how alike each is to the first.
 * The model and its vocabulary are resources on the class path.
 *
 * <p>It writes its tokens and embeddings to the file that its argument names, for {@code
 * check_embeddings.py}.
 */
public final class Embeddings {
  private static final List<String> SENTENCES =
      List.of(
          "A man is playing a guitar.",
          "Someone strums a musical instrument.",
          "The café serves crêpes until noon.",
          "Interest rates rose again in March, surprising economists.");

  private final OnnxModel model;

  Embeddings(OnnxModel model) {
    this.model = model;
  }

  /**
   * For each row of tokens, a vector of length 1: the mean of the model's vectors for its tokens.
   * Token 0 is padding.
   */
  Tensor embed(Tensor tokens) {
    Tensor mask = tokens.gt(0).cast(DType.INT64);
    Tensor vectors =
        model
            .call(
                Map.of(
                    "input_ids", tokens, "attention_mask", mask, "token_type_ids", tokens.mul(0)))
            .get("last_hidden_state");
    Tensor sums = requireNonNull(vectors).mul(mask.cast(DType.FLOAT32).expandDims(2)).sum(1);
    return sums.div(Ops.sqrt(sums.mul(sums).sum(1)).expandDims(1));
  }

  public static void main(String[] arguments) throws IOException {
    Map<String, Long> vocabulary = new HashMap<>();
    JsonParser.parseString(new String(resource("all-minilm-l6-v2-tokenizer.json"), UTF_8))
        .getAsJsonObject()
        .getAsJsonObject("model")
        .getAsJsonObject("vocab")
        .asMap()
        .forEach((piece, token) -> vocabulary.put(piece, token.getAsLong()));
    Tensor tokens = padded(SENTENCES.stream().map(new WordPieces(vocabulary)::encode).toList());
    try (Context context = Context.create()) {
      Embeddings embeddings =
          new Embeddings(OnnxModel.load(context, resource("all-minilm-l6-v2.onnx")));
      Tensor vectors = context.jit(embeddings::embed).apply(tokens);
      float[] likeness = vectors.mul(vectors.get(0)).sum(1).toFloatArray();
      IntStream.range(0, likeness.length)
          .forEach(
              i -> System.out.printf(Locale.ROOT, "%5.2f  %s%n", likeness[i], SENTENCES.get(i)));
      Numpy.writeAll(Path.of(arguments[0]), Map.of("tokens", tokens, "embeddings", vectors));
    }
  }

  private static Tensor padded(List<List<Long>> rows) {
    int longest = rows.stream().mapToInt(List::size).max().orElseThrow();
    return Tensor.of(
        rows.stream()
            .map(row -> Arrays.copyOf(row.stream().mapToLong(token -> token).toArray(), longest))
            .toArray(long[][]::new));
  }

  private static byte[] resource(String name) throws IOException {
    try (InputStream in =
        requireNonNull(
            ClassLoader.getSystemResourceAsStream(name),
            name + " is not on the class path. Run mvn -Pembeddings.")) {
      return in.readAllBytes();
    }
  }
}
