package dev.pantograph.graph.internal.exporting;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.build.GraphBuilder;
import dev.pantograph.graph.internal.exporting.Exporter.Output;
import dev.pantograph.graph.internal.importing.ImportRules;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.wire.Protos;
import dev.pantograph.proto.DataType;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * What every export rule has to work with: one node, its inputs, and ways to write NodeDefs for it.
 */
abstract class NodeWriter {
  static final DType INDEX = DType.INT64;

  final Exporter exporter;
  final Node node;
  final List<Output> inputs;

  NodeWriter(Exporter exporter, Node node, List<Output> inputs) {
    this.exporter = exporter;
    this.node = node;
    this.inputs = inputs;
  }

  /** Writes the NodeDef that gives the node's results. */
  List<Output> write(String type, List<Output> operands, Map<String, Object> attributes) {
    String name = exporter.add(node, type, operands, attributes, true);
    return IntStream.range(0, node.results().size())
        .mapToObj(i -> output(name, type, i, Protos.dataTypeOf(node.results().get(i).type())))
        .toList();
  }

  /**
   * The same for an op that takes the node's inputs as they are, and whose one attribute is their
   * dtype.
   */
  List<Output> write(String type) {
    return write(type, inputs, type.startsWith("Logical") ? Map.of() : Map.of("T", dtype(0)));
  }

  /** Writes a NodeDef that prepares an input. */
  Output helper(String type, DType result, List<Output> operands, Map<String, Object> attributes) {
    return output(
        exporter.add(node, type, operands, attributes, false), type, 0, Protos.encode(result));
  }

  static Output output(String name, String type, int index, DataType dtype) {
    return new Output(
        name + ":" + requireNonNull(ImportRules.find(type), type).outputName(index), dtype);
  }

  Output literal(HostArray value) {
    return helper(
        "Const", value.dtype(), List.of(), Map.of("dtype", value.dtype(), "value", value));
  }

  Output int32(long value) {
    return literal(HostArray.scalar(DType.INT32, value));
  }

  Output int32(List<Integer> values) {
    return literal(
        HostArray.wrap(
            TensorType.of(DType.INT32, values.size()),
            values.stream().mapToInt(Integer::intValue).toArray()));
  }

  Output converted(int index, DType dtype) {
    return dtype(index) == Protos.encode(dtype)
        ? in(index)
        : helper("Cast", dtype, List.of(in(index)), Map.of("SrcT", dtype(index), "DstT", dtype));
  }

  /**
   * Writes the node as the ops of a formula over its inputs, which has no effects and needs no
   * {@link Corrections}.
   */
  List<Output> formula(Function<List<Expr>, Expr> body) {
    GraphBuilder builder = new GraphBuilder();
    Emitter here = builder.at(new Site("", node.site().device(), node.site().origin()));
    List<Value> parameters =
        node.inputs().stream()
            .map(input -> builder.addParameter(Value.parameterFor(input)))
            .toList();
    return builder
        .finish(List.of(body.apply(here.wrap(parameters)).operand()))
        .graph()
        .evaluate(
            inputs,
            (part, operands) -> part.op().accept(new ExportRules(exporter, part, operands)));
  }

  Output in(int index) {
    return inputs.get(index);
  }

  DataType dtype(int index) {
    return in(index).type();
  }

  static List<DataType> dtypes(List<Output> values) {
    return values.stream().map(Output::type).toList();
  }

  static List<DataType> declared(List<Value> values) {
    return values.stream().map(value -> Protos.dataTypeOf(value.type())).toList();
  }
}
