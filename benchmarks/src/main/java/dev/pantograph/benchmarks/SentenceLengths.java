package dev.pantograph.benchmarks;

import dev.pantograph.graph.DType;
import dev.pantograph.onnx.OnnxModel;
import dev.pantograph.runtime.Context;
import dev.pantograph.tracing.Tensor;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * Loads the ONNX model MiniLM from the file that the argument names. Unless a second argument says
 * {@code load}, it then times 200 lengths. {@code peers/minilm.py} does the same in ONNX Runtime.
 */
public final class SentenceLengths {
  private static final int SHORTEST = 8;
  private static final int LENGTHS = 200;
  private static final int ROUNDS = 3;

  private SentenceLengths() {}

  public static void main(String[] arguments) {
    OnnxModel model = OnnxModel.load(Context.getDefault(), Path.of(arguments[0]));
    if (arguments.length > 1) {
      System.out.printf(
          Locale.ROOT, "loaded in a heap of %d MB%n", Runtime.getRuntime().maxMemory() >> 20);
      return;
    }
    model.warmUp(Map.of());
    IntStream.range(0, 50).forEach(i -> model.call(sentence(2 * LENGTHS / 3)));
    List<Map<String, Tensor>> sentences =
        new ArrayList<>(
            IntStream.range(SHORTEST, SHORTEST + LENGTHS)
                .mapToObj(SentenceLengths::sentence)
                .toList());
    Collections.shuffle(sentences, new Random(0));
    for (int round = 1; round <= ROUNDS; round++) {
      long start = System.nanoTime();
      sentences.forEach(model::call);
      System.out.printf(
          Locale.ROOT,
          "round %d: %.1f ms for each length%n",
          round,
          (double) (System.nanoTime() - start) / 1e6 / LENGTHS);
    }
  }

  private static Map<String, Tensor> sentence(int length) {
    Tensor tokens = Tensor.of(new long[][] {LongStream.range(1000, 1000L + length).toArray()});
    return Map.of(
        "input_ids",
        tokens,
        "attention_mask",
        tokens.gt(0).cast(DType.INT64),
        "token_type_ids",
        tokens.mul(0));
  }
}
