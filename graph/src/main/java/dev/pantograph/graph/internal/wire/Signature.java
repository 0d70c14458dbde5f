package dev.pantograph.graph.internal.wire;

import static dev.pantograph.graph.internal.Errors.invalidArgument;
import static dev.pantograph.graph.internal.Errors.require;
import static java.util.stream.Collectors.joining;

import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.value.ResourceType;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.proto.AttrValue;
import dev.pantograph.proto.DataType;
import dev.pantograph.proto.FunctionDef;
import dev.pantograph.proto.OpDef;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A function's declared arguments, and the matching of a call against them. */
public final class Signature {
  public static final String SHAPES = "_output_shapes";

  /** The type attribute of an argument that may have any type, whatever the others have. */
  public static final String ANY_TYPE = "_any";

  private final FunctionDef function;
  private final OpDef declared;

  public Signature(FunctionDef function) {
    this.function = function;
    this.declared = function.getSignature();
  }

  public List<String> inputNames() {
    return declared.getInputArgList().stream().map(OpDef.ArgDef::getName).toList();
  }

  public List<String> outputNames() {
    return declared.getOutputArgList().stream().map(OpDef.ArgDef::getName).toList();
  }

  /** The type of an input, or null if it depends on the call. */
  public @Nullable ValueType inputType(int index) {
    OpDef.ArgDef argument = declared.getInputArg(index);
    if (argument.getType() == DataType.DT_RESOURCE && argument.getHandleDataCount() == 1) {
      return new ResourceType(
          new TensorType(
              Protos.decode(argument.getHandleData(0).getDtype()),
              Protos.decode(argument.getHandleData(0).getShape())));
    }
    boolean plain =
        argument.getNumberAttr().isEmpty()
            && !EnumSet.of(DataType.DT_INVALID, DataType.DT_RESOURCE, DataType.DT_VARIANT)
                .contains(argument.getType());
    return plain ? new TensorType(Protos.decode(argument.getType()), inputShape(index)) : null;
  }

  /**
   * The type of an input if it is a tensor of known rank with some unknown size; otherwise null.
   */
  public @Nullable TensorType openInputType(int index) {
    try {
      return inputType(index) instanceof TensorType type
              && type.shape().hasRank()
              && !type.isStatic()
          ? type
          : null;
    } catch (PantographException unsupported) {
      return null; // The call says what is wrong.
    }
  }

  public boolean takesVariable(int index) {
    return index < declared.getInputArgCount()
        && declared.getInputArg(index).getType() == DataType.DT_RESOURCE;
  }

  private Shape inputShape(int index) {
    AttrValue.ListValue own =
        function
            .getArgAttrOrDefault(index, FunctionDef.ArgAttrs.getDefaultInstance())
            .getAttrOrDefault(SHAPES, AttrValue.getDefaultInstance())
            .getList();
    AttrValue.ListValue all =
        function.getAttrOrDefault("_input_shapes", AttrValue.getDefaultInstance()).getList();
    return own.getShapeCount() == 1
        ? Protos.decode(own.getShape(0))
        : index < all.getShapeCount() ? Protos.decode(all.getShape(index)) : Shape.unknown();
  }

  /** Checks the arguments' shapes against any that the function declares. */
  public void checkShapes(List<ValueType> arguments) {
    for (int i = 0; arguments.size() == declared.getInputArgCount() && i < arguments.size(); i++) {
      ValueType expected = inputType(i);
      if (expected != null && !expected.isCompatibleWith(arguments.get(i))) {
        throw mismatch(declared.getInputArg(i), expected, arguments.get(i));
      }
    }
  }

  /**
   * The function's attributes for one call: those given, then those that the arguments imply, then
   * the defaults.
   */
  public Map<String, AttrValue> bind(List<ValueType> arguments, Map<String, AttrValue> given) {
    Map<String, AttrValue> attributes = new HashMap<>(given);
    List<OpDef.ArgDef> lists =
        declared.getInputArgList().stream()
            .filter(argument -> !isKnownLength(argument, attributes))
            .toList();
    int spare =
        arguments.size()
            - declared.getInputArgList().stream()
                .filter(argument -> !lists.contains(argument))
                .mapToInt(argument -> length(argument, attributes))
                .sum();
    if (lists.isEmpty() ? spare != 0 : spare < 0 || spare % lists.size() != 0) {
      throw invalidArgument(
          "function %s takes %d arguments %s, but got %d.",
          declared.getName(), declared.getInputArgCount(), inputNames(), arguments.size());
    }
    int next = 0;
    for (OpDef.ArgDef argument : declared.getInputArgList()) {
      int length = lists.contains(argument) ? spare / lists.size() : length(argument, attributes);
      bind(argument, arguments.subList(next, next + length), attributes);
      next += length;
    }
    for (OpDef.AttrDef attribute : declared.getAttrList()) {
      require(
          attribute.hasDefaultValue() || attributes.containsKey(attribute.getName()),
          "function %s needs the attribute '%s'.",
          declared.getName(),
          attribute.getName());
      AttrValue value =
          attributes.computeIfAbsent(attribute.getName(), name -> attribute.getDefaultValue());
      List<DataType> allowed = attribute.getAllowedValues().getList().getTypeList();
      if (value.hasType() && !allowed.isEmpty() && !allowed.contains(value.getType())) {
        throw invalidArgument(
            "function %s allows %s for '%s', not %s.",
            declared.getName(),
            allowed.stream().map(Protos::describe).toList(),
            attribute.getName(),
            Protos.describe(value.getType()));
      }
    }
    return attributes;
  }

  private void bind(
      OpDef.ArgDef argument, List<ValueType> values, Map<String, AttrValue> attributes) {
    List<DataType> actual = values.stream().map(Protos::dataTypeOf).toList();
    if (!argument.getTypeListAttr().isEmpty()) {
      attributes.putIfAbsent(argument.getTypeListAttr(), Protos.attribute(actual));
    }
    if (!argument.getNumberAttr().isEmpty()) {
      attributes.putIfAbsent(argument.getNumberAttr(), Protos.attribute(values.size()));
    }
    if (!argument.getTypeAttr().isEmpty() && !values.isEmpty()) {
      attributes.putIfAbsent(argument.getTypeAttr(), Protos.attribute(actual.get(0)));
    }
    checkDTypes(argument, values, attributes);
  }

  /** Checks an input or an output against its declaration. */
  public void checkDTypes(
      OpDef.ArgDef argument, List<ValueType> values, Map<String, AttrValue> attributes) {
    require(
        values.size() == length(argument, attributes),
        "'%s' of function %s must be %d tensors, not %d.",
        argument.getName(),
        declared.getName(),
        length(argument, attributes),
        values.size());
    for (int i = 0; i < values.size() && !argument.getTypeAttr().equals(ANY_TYPE); i++) {
      DataType expected =
          !argument.getTypeListAttr().isEmpty()
              ? attribute(attributes, argument.getTypeListAttr()).getList().getType(i)
              : !argument.getTypeAttr().isEmpty()
                  ? attribute(attributes, argument.getTypeAttr()).getType()
                  : argument.getType();
      if (Protos.partOf(expected) != Protos.dataTypeOf(values.get(i))) {
        throw mismatch(
            argument,
            expected == DataType.DT_RESOURCE ? "a variable" : Protos.describe(expected),
            values.get(i));
      }
    }
  }

  /** How many values an argument stands for. */
  public static int length(OpDef.ArgDef argument, Map<String, AttrValue> attributes) {
    if (!argument.getTypeListAttr().isEmpty()) {
      return attribute(attributes, argument.getTypeListAttr()).getList().getTypeCount();
    }
    return argument.getNumberAttr().isEmpty()
        ? 1
        : (int)
            Math.max(0, Math.min(attribute(attributes, argument.getNumberAttr()).getI(), 1 << 20));
  }

  private static boolean isKnownLength(OpDef.ArgDef argument, Map<String, AttrValue> attributes) {
    String attribute = argument.getTypeListAttr() + argument.getNumberAttr();
    return attribute.isEmpty() || attributes.containsKey(attribute);
  }

  private static AttrValue attribute(Map<String, AttrValue> attributes, String name) {
    AttrValue value = attributes.get(name);
    if (value == null) {
      throw invalidArgument("the attribute '%s' has no value.", name);
    }
    return value;
  }

  /** For example {@code f(x: f32[?,2]) -> (y: float32)}. */
  @Override
  public String toString() {
    String inputs =
        IntStream.range(0, declared.getInputArgCount())
            .mapToObj(i -> describe(declared.getInputArg(i), inputType(i)))
            .collect(joining(", "));
    return declared.getName()
        + "("
        + inputs
        + ") -> ("
        + declared.getOutputArgList().stream()
            .map(output -> describe(output, null))
            .collect(joining(", "))
        + ")";
  }

  private static String describe(OpDef.ArgDef argument, @Nullable ValueType type) {
    String attribute = argument.getTypeAttr() + argument.getTypeListAttr();
    return argument.getName()
        + ": "
        + (type != null
            ? type
            : attribute.isEmpty()
                ? Protos.describe(argument.getType())
                : attribute.replace(ANY_TYPE, "?"));
  }

  private PantographException mismatch(OpDef.ArgDef argument, Object expected, ValueType actual) {
    return invalidArgument(
        "'%s' of function %s must be %s, but is %s.",
        argument.getName(), declared.getName(), expected, actual);
  }
}
