package dev.pantograph.onnx.internal.rules;

import static dev.pantograph.graph.internal.Errors.invalidArgument;
import static dev.pantograph.graph.internal.Errors.require;
import static dev.pantograph.graph.internal.Errors.unimplemented;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.ShapeRules;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.onnx.internal.model.Block;
import dev.pantograph.onnx.internal.model.Operation;
import dev.pantograph.onnx.internal.model.TensorReader;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A node as a rule sees it. A rule states an attribute's default where it reads the attribute. An
 * input that is left out is null.
 */
record OnnxNode(
    Translator translator,
    Emitter emitter,
    Operation operation,
    Map<String, Operation.Attribute> attributes,
    List<@Nullable Expr> given,
    Translator.Names names) {
  String type() {
    return operation.type();
  }

  long opset() {
    return operation.opset();
  }

  boolean wants(int output) {
    return output < operation.outputs().size() && !operation.outputs().get(output).isEmpty();
  }

  Optional<Expr> optional(int index) {
    return Optional.ofNullable(index < given.size() ? given.get(index) : null);
  }

  Expr input(int index) {
    return optional(index).orElseThrow(() -> invalidArgument("it needs an input %d.", index));
  }

  /** Those from {@code first} on, of which none may be left out. */
  List<Expr> inputsFrom(int first) {
    return IntStream.range(first, given.size()).mapToObj(this::input).toList();
  }

  /** At least one. */
  List<Expr> inputs() {
    return Stream.concat(Stream.of(input(0)), inputsFrom(1).stream()).toList();
  }

  /** What later opsets have as an input, and earlier ones as an attribute. */
  Optional<Expr> operand(int index, String attribute) {
    return optional(index).or(() -> literal(attribute).map(emitter::wrap));
  }

  /** The same, which must be there. */
  Expr required(int index, String attribute) {
    return operand(index, attribute).orElseGet(() -> input(index));
  }

  /** An input of one element, as an int64 scalar. */
  Expr count(int index) {
    return input(index).reshape().cast(DType.INT64);
  }

  Optional<HostArray> literal(String name) {
    return attributes.get(name) instanceof Operation.Literal literal
        ? Optional.of(literal.value())
        : Optional.empty();
  }

  private Optional<HostArray> scalar(String name, DType dtype) {
    Optional<HostArray> value = literal(name);
    value.ifPresent(
        own ->
            require(
                own.type().equals(TensorType.of(dtype)),
                "the attribute '%s' must be one %s, not %s.",
                name,
                dtype,
                own.type()));
    return value;
  }

  long integer(String name) {
    return scalar(name, DType.INT64)
        .orElseThrow(() -> invalidArgument("it needs the attribute '%s'.", name))
        .getLong(0);
  }

  long integer(String name, long otherwise) {
    return attributes.containsKey(name) ? integer(name) : otherwise;
  }

  boolean flag(String name, boolean otherwise) {
    return integer(name, otherwise ? 1 : 0) != 0;
  }

  double real(String name, double otherwise) {
    return scalar(name, DType.FLOAT32).map(value -> value.getDouble(0)).orElse(otherwise);
  }

  /** One of the choices, of which the first is the default. */
  String choice(String name, String... choices) {
    String value = text(name, choices[0]);
    if (!List.of(choices).contains(value)) {
      throw unimplemented(
          "%s is supported with a %s of %s, not '%s'.",
          type(), name, String.join(", ", choices), value);
    }
    return value;
  }

  String text(String name, String otherwise) {
    return scalar(name, DType.STRING).map(HostArray::toText).orElse(otherwise);
  }

  long[] integers(String name, long... otherwise) {
    return literal(name).map(HostArray::toLongs).orElse(otherwise);
  }

  /** Exactly so many. */
  long[] perAxis(String name, int count, long otherwise) {
    long[] values = integers(name, LongStream.generate(() -> otherwise).limit(count).toArray());
    require(
        values.length == count,
        "the attribute '%s' must have %d entries, not %d.",
        name,
        count,
        values.length);
    return values;
  }

  /** The attribute {@code axis}, as an axis of the first input. */
  int axis(long otherwise) {
    return ShapeRules.axis(integer("axis", otherwise), input(0).rank());
  }

  DType dtype(String name, DType otherwise) {
    return integer(name, 0) == 0 ? otherwise : TensorReader.dtype(integer(name));
  }

  /** Emits the graph in an attribute, which may read the values around the node. */
  List<Expr> inline(String name, Emitter into, List<Expr> arguments) {
    if (attributes.get(name) instanceof Block block) {
      return translator.inline(into, block, arguments, names);
    }
    throw invalidArgument("it needs the graph '%s'.", name);
  }

  /** See {@link DerivedWeights}. */
  Expr once(List<Expr> inputs, Function<List<Expr>, Expr> formula) {
    return translator.derived().apply(operation, inputs, formula);
  }

  /** The node with its 16-bit floats as float32. */
  OnnxNode widened() {
    List<@Nullable Expr> wide = new ArrayList<>();
    given.forEach(input -> wide.add(input == null ? null : Precision.widened(input)));
    return new OnnxNode(translator, emitter, operation, attributes, wide, names);
  }
}
