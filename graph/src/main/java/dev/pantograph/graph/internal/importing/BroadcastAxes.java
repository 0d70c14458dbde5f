package dev.pantograph.graph.internal.importing;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.interpreter.Interpreter;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ShapeRules;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.graph.internal.wire.Protos;
import dev.pantograph.proto.AttrValue;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * TensorFlow's BroadcastGradientArgs: for each of two shapes, the axes along which it has size 1
 * once they are aligned.
 */
record BroadcastAxes(DType dtype) implements ExportableKernel {
  @Override
  public List<ValueType> infer(List<? extends Operand> inputs) {
    TensorType vector = TensorType.of(dtype, Shape.UNKNOWN_SIZE);
    require(
        dtype.isInteger()
            && inputs.stream().allMatch(input -> vector.isCompatibleWith(input.type())),
        "BroadcastGradientArgs takes two shapes.");
    HostArray a = inputs.get(0).constant();
    HostArray b = inputs.get(1).constant();
    return a == null || b == null ? List.of(vector, vector) : Operand.typesOf(run(List.of(a, b)));
  }

  @Override
  public List<Datum> run(List<Datum> inputs) {
    long[] a = ((HostArray) inputs.get(0)).toLongs();
    long[] b = ((HostArray) inputs.get(1)).toLongs();
    require(
        ShapeRules.broadcast(Shape.of(a), Shape.of(b)) != null,
        "shapes %s and %s do not broadcast.",
        Shape.of(a),
        Shape.of(b));
    int rank = Arrays.equals(a, b) ? 0 : Math.max(a.length, b.length);
    return List.of(unitAxes(a, rank), unitAxes(b, rank));
  }

  private Datum unitAxes(long[] sizes, int rank) {
    int added = rank - sizes.length;
    long[] axes =
        IntStream.range(0, rank)
            .filter(axis -> axis < added || sizes[axis - added] == 1)
            .asLongStream()
            .toArray();
    return (Datum) Interpreter.EMITTER.wrap(HostArray.sizes(axes)).cast(dtype).operand();
  }

  @Override
  public Map<String, AttrValue> attributes() {
    return Map.of("T", Protos.attribute(dtype));
  }
}
