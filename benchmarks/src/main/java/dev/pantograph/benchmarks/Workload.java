package dev.pantograph.benchmarks;

import dev.pantograph.graph.DType;
import dev.pantograph.tracing.Rng;
import dev.pantograph.tracing.Tensor;
import java.util.List;
import java.util.function.BiFunction;
import java.util.stream.Stream;

/**
 * Each of the {@link Workloads} with the shapes of its inputs. A size of {@code b} grows with the
 * scale.
 */
public enum Workload {
  TINY_CALL("tinyCall", Workloads::tinyCall, 16, "b b"),
  BIAS_GELU("biasGelu", Workloads::biasGelu, 1024, "b,1024 1024"),
  SOFTMAX("rowSoftmax", Workloads::rowSoftmax, 1024, "b,1024"),
  LAYER_NORM("layerNorm", Workloads::layerNorm, 1024, "b,1024 1024 1024"),
  NEAREST_CENTRE("nearestCentre", Workloads::nearestCentre, 4096, "b,32 64,32"),
  WHILE_LOOP("oscillators", Workloads::oscillators, 64, "b b"),
  MLP("mlp", Workloads::mlp, 1, "b,784 784,256 256 256,256 256 256,10 10"),
  ADAM_STEP(
      "adamStep", Workloads::adamStep, 128, "b,784 b,10" + " 784,256 256 256,10 10".repeat(3)),
  MATMUL("matmul", Workloads::matmul, 1024, "b,1024 1024,1024"),
  TRANSFORMER(
      "transformer",
      Workloads::transformer,
      4,
      "b,128,256 256 256" + " 256,256".repeat(4) + " 256,1024 1024,256"),
  CONVNET("convnet", Workloads::convnet, 32, "b,28,28,1 3,3,1,32 3,3,32,64 3136,10");

  final String method;

  @SuppressWarnings("ImmutableEnumChecker") // A method reference has no state.
  final BiFunction<Workloads, List<Tensor>, Object> call;

  private final int batch;
  private final String shapes;

  Workload(
      String method, BiFunction<Workloads, List<Tensor>, Object> call, int batch, String shapes) {
    this.method = method;
    this.call = call;
    this.batch = batch;
    this.shapes = shapes;
  }

  List<Tensor> inputs(int scale, DType dtype) {
    Rng rng = new Rng(0);
    return parse(shapes.replace("b", Integer.toString(batch * scale)))
        .map(shape -> rng.normal(shape).mul(0.1).cast(dtype))
        .toList();
  }

  /** The shapes at which it fills a large GPU. */
  Stream<long[]> largeShapes() {
    return parse(
        switch (this) {
          case TINY_CALL, WHILE_LOOP, MLP -> shapes.replace("b", Integer.toString(batch));
          case BIAS_GELU -> "16384,4096 4096";
          case SOFTMAX -> "16384,4096";
          case LAYER_NORM -> "16384,4096 4096 4096";
          case NEAREST_CENTRE -> "262144,32 256,32";
          case ADAM_STEP -> "4096,784 4096,10" + " 784,2048 2048 2048,10 10".repeat(3);
          case MATMUL -> "4096,4096 4096,4096";
          case TRANSFORMER -> "16,512,512 512 512" + " 512,512".repeat(4) + " 512,2048 2048,512";
          case CONVNET -> "128,56,56,32 3,3,32,64 3,3,64,128 25088,10";
        });
  }

  private static Stream<long[]> parse(String shapes) {
    return Stream.of(shapes.split(" "))
        .map(shape -> Stream.of(shape.split(",")).mapToLong(Long::parseLong).toArray());
  }
}
