package dev.pantograph.savedmodel.internal.ops;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.importing.ImportedNode;
import dev.pantograph.graph.internal.interpreter.Interpreter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ShapeRules;
import dev.pantograph.graph.internal.value.TensorType;
import java.util.List;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** Emits a node as a function of arrays on the host. */
final class HostNode {
  private HostNode() {}

  /** {@code types} has what is known of the results before it runs. */
  static List<Expr> several(
      ImportedNode node, List<TensorType> types, Function<List<HostArray>, List<HostArray>> body) {
    return emit(node, types, false, body);
  }

  static Expr single(
      ImportedNode node, TensorType type, Function<List<HostArray>, HostArray> body) {
    return several(node, List.of(type), in -> List.of(body.apply(in))).get(0);
  }

  static List<Expr> emit(
      ImportedNode node,
      List<TensorType> types,
      boolean stateful,
      Function<List<HostArray>, List<HostArray>> body) {
    node.inputs().forEach(input -> input.operand().tensorType());
    return node.onHost(
        types,
        stateful,
        in -> {
          List<HostArray> results = body.apply(in.stream().map(HostArray.class::cast).toList());
          // Compiled code relies on these types.
          IntStream.range(0, types.size())
              .forEach(
                  i ->
                      require(
                          types.get(i).isCompatibleWith(results.get(i).type()),
                          "%s of %s does not give %s.",
                          node.type(),
                          Operand.typesOf(in),
                          types.get(i)));
          return List.copyOf(results);
        });
  }

  /** A number, or a string, for each of the first input's strings. */
  static Expr eachText(ImportedNode node, DType dtype, Function<String, Object> change) {
    require(
        node.input(0).dtype() == DType.STRING,
        "%s takes strings, not %s.",
        node.type(),
        node.input(0).type());
    return single(
        node,
        new TensorType(dtype, node.input(0).shape()),
        in ->
            Elements.toArray(
                in.get(0).type().with(dtype), Texts.of(in.get(0)).stream().map(change).toList()));
  }

  static TensorType vector(DType dtype) {
    return TensorType.of(dtype, Shape.UNKNOWN_SIZE);
  }

  /** The type of a value with any number of rows. */
  static TensorType rowsOf(Expr x) {
    require(x.rank() > 0, "expected rows, but got %s.", x.type());
    return TensorType.of(
        x.dtype(), ShapeRules.splice(x.shape().toArray(), 0, 1, Shape.UNKNOWN_SIZE));
  }

  /** A shape with further axes. */
  static Shape extended(Shape shape, long... sizes) {
    return shape.hasRank() ? Shape.of(ShapeRules.splice(sizes, 0, 0, shape.toArray())) : shape;
  }

  static long integer(HostArray x) {
    require(x.size() == 1, "expected one integer, but got %s.", x.type());
    return x.getLong(0);
  }

  /** Computes a formula at once. */
  static HostArray compute(HostArray x, UnaryOperator<Expr> formula) {
    return (HostArray) formula.apply(Interpreter.EMITTER.wrap(x)).operand();
  }

  static HostArray take(HostArray x, int axis, LongStream positions) {
    return compute(x, all -> all.apply(new Gather(axis, 0), all.indices(positions.toArray())));
  }

  static HostArray broadcast(HostArray x, Shape shape) {
    return compute(x, all -> all.broadcastTo(all.indices(shape.toArray())));
  }

  /** Integers as a vector of any dtype. */
  static HostArray integers(DType dtype, LongStream values) {
    return compute(HostArray.sizes(values.toArray()), all -> all.cast(dtype));
  }
}
