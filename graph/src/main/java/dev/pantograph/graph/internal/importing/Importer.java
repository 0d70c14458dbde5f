package dev.pantograph.graph.internal.importing;

import static dev.pantograph.graph.internal.Errors.invalidArgument;
import static dev.pantograph.graph.internal.Errors.require;
import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.Cancellation;
import dev.pantograph.graph.internal.Errors;
import dev.pantograph.graph.internal.Limits;
import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.graph.internal.wire.Protos;
import dev.pantograph.graph.internal.wire.Signature;
import dev.pantograph.proto.AttrValue;
import dev.pantograph.proto.DataType;
import dev.pantograph.proto.NameAttrList;
import dev.pantograph.proto.NodeDef;
import dev.pantograph.proto.OpDef;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Lowers FunctionDefs onto the primitives, for given argument types. Calls are inlined on the way.
 */
public final class Importer {
  /** A loop's body is lowered again when its types widen, which multiplies in nested loops. */
  private static final int MAX_STEPS = 4 * Limits.MAX_NODES;

  private static final int STEPS_PER_POLL = 1 << 12;

  private final Library library;
  private int steps;

  /** Linking has checked this already, but for functions that are passed in as attributes. */
  private int depth;

  private Importer(Library library) {
    this.library = library;
  }

  /** The graph of a library's entry function. */
  public static Graph lower(Library library, List<ValueType> arguments) {
    Definition entry = library.entry();
    entry.signature().checkShapes(arguments);
    entry
        .proto()
        .getSignature()
        .getOutputArgList()
        .forEach(output -> requireReal(output.getType(), "function " + entry.name()));
    return Limits.withinMemory(
        "function " + entry.name(),
        () ->
            Region.build(
                    arguments,
                    (emitter, parameters) ->
                        flatten(new Importer(library).call(emitter, entry, Map.of(), parameters)))
                .graph());
  }

  /** Emits what one node means. It may be a call of a function in {@code functions}. */
  public static List<Expr> apply(
      Emitter emitter, NodeDef node, List<Expr> inputs, Library.Source functions) {
    node.getAttrMap().values().forEach(value -> requireReal(value.getType(), node.getOp()));
    requireReal(
        ComplexRules.isOwn(node.getOp()) ? DataType.DT_COMPLEX64 : DataType.DT_FLOAT, node.getOp());
    return flatten(
        new Importer(Library.link(node, functions)).run(emitter, node, node.getAttrMap(), inputs));
  }

  private static void requireReal(DataType type, String subject) {
    if (Protos.isComplex(type)) {
      throw Errors.unimplemented(
          "%s takes or gives complex numbers, which exist only inside a function. Pass their real"
              + " and imaginary parts, as Fft does.",
          subject);
    }
  }

  /** Whether an input of an op or a function is a variable itself, rather than its value. */
  public static boolean takesVariable(String type, int input, Library.Source functions) {
    Definition function = ImportRules.find(type) == null ? functions.find(type) : null;
    return function != null
        ? function.signature().takesVariable(input)
        : input == 0 && StateRules.takesVariable(type);
  }

  List<Expr> call(Emitter emitter, NameAttrList function, List<Expr> arguments) {
    return flatten(
        call(emitter, library.get(function.getName()), function.getAttrMap(), arguments));
  }

  Definition definition(NameAttrList function) {
    return library.get(function.getName());
  }

  /** Gives the results by the name of their output argument. */
  private Map<String, List<Expr>> call(
      Emitter emitter, Definition function, Map<String, AttrValue> given, List<Expr> arguments) {
    InlinedSize.requireDepth(depth + 1, function.name());
    depth++;
    try {
      return new Body(
              function, function.signature().bind(Operand.typesOf(Expr.operands(arguments)), given))
          .inline(emitter, arguments);
    } finally {
      depth--;
    }
  }

  private Map<String, List<Expr>> run(
      Emitter emitter, NodeDef node, Map<String, AttrValue> attributes, List<Expr> inputs) {
    if (++steps > MAX_STEPS) {
      throw Limits.tooManyNodes("the function");
    }
    if (steps % STEPS_PER_POLL == 0) {
      Cancellation.current().poll();
    }
    ImportRule rule = library.rule(node.getOp());
    List<Expr> here = emitter.wrap(Expr.operands(inputs));
    return rule == null
        ? call(emitter, library.get(node.getOp()), attributes, here)
        : rule.apply(new ImportedNode(this, emitter, node.getOp(), attributes, here));
  }

  private static List<Expr> flatten(Map<String, List<Expr>> outputs) {
    return outputs.values().stream().flatMap(List::stream).toList();
  }

  /** One instantiation of a function. */
  private final class Body {
    private final Definition function;
    private final Map<String, AttrValue> attributes;
    private final Map<String, List<Expr>> arguments = new HashMap<>();
    private final Map<String, Map<String, List<Expr>>> nodes = new HashMap<>();

    Body(Definition function, Map<String, AttrValue> attributes) {
      this.function = function;
      this.attributes = attributes;
    }

    Map<String, List<Expr>> inline(Emitter emitter, List<Expr> values) {
      OpDef signature = function.proto().getSignature();
      int next = 0;
      for (OpDef.ArgDef argument : signature.getInputArgList()) {
        int length = Signature.length(argument, attributes);
        arguments.put(argument.getName(), values.subList(next, next + length));
        next += length;
      }
      for (NodeDef node : function.nodes()) {
        String origin = function.originOf(node);
        try {
          List<Expr> inputs =
              node.getInputList().stream()
                  .filter(input -> !input.startsWith("^"))
                  .flatMap(input -> resolve(input).stream())
                  .toList();
          Site site = new Site(node.getName(), DeviceName.parse(node.getDevice()), origin);
          nodes.put(
              node.getName(), run(emitter.at(site), node, substitute(node.getAttrMap()), inputs));
        } catch (PantographException failure) {
          throw Errors.at(origin, failure);
        }
      }
      Map<String, List<Expr>> results = new LinkedHashMap<>();
      for (OpDef.ArgDef output : signature.getOutputArgList()) {
        require(
            function.proto().containsRet(output.getName()),
            "function %s gives no value for its output '%s'.",
            function.name(),
            output.getName());
        List<Expr> value = resolve(function.proto().getRetOrThrow(output.getName()));
        function.signature().checkDTypes(output, Operand.typesOf(Expr.operands(value)), attributes);
        require(
            results.put(output.getName(), value) == null,
            "function %s has two outputs called '%s'.",
            function.name(),
            output.getName());
      }
      return results;
    }

    /**
     * Reads {@code argument}, {@code node:output}, or either with {@code :index} for one value of a
     * list. A GraphDef's {@code node:index} counts all of a node's values.
     */
    private List<Expr> resolve(String reference) {
      // The name of an argument may itself have a colon.
      String[] parts =
          arguments.containsKey(reference) ? new String[] {reference} : reference.split(":", -1);
      List<Expr> values = arguments.get(parts[0]);
      int indexAt = values == null ? 2 : 1;
      Map<String, List<Expr>> outputs = nodes.getOrDefault(parts[0], Map.of());
      if (values == null && parts.length == 2 && parts[1].matches("\\d+")) {
        values = flatten(outputs);
        indexAt = 1;
      } else if (values == null && parts.length > 1) {
        values = outputs.getOrDefault(parts[1], outputs.get(ImportRule.ANY_NAME));
      }
      if (values != null && parts.length == indexAt) {
        return values;
      }
      if (values != null
          && parts.length == indexAt + 1
          && parts[indexAt].matches("\\d{1,9}")
          && Integer.parseInt(parts[indexAt]) < values.size()) {
        return List.of(values.get(Integer.parseInt(parts[indexAt])));
      }
      throw invalidArgument(
          "'%s' is no value in function %s. Write node:output:index; the outputs of %s are %s.",
          reference, function.name(), parts[0], outputs.keySet());
    }

    /** Replaces placeholders by the function's own attributes. */
    private Map<String, AttrValue> substitute(Map<String, AttrValue> values) {
      Map<String, AttrValue> result = new HashMap<>(values);
      result.replaceAll(
          (name, value) -> {
            if (value.hasPlaceholder()) {
              require(
                  attributes.containsKey(value.getPlaceholder()),
                  "the function has no attribute '%s'.",
                  value.getPlaceholder());
              return requireNonNull(attributes.get(value.getPlaceholder()));
            }
            if (value.hasFunc()) {
              return Protos.attribute(substitute(value.getFunc()));
            }
            return value.getList().getFuncCount() == 0
                ? value
                : Protos.attribute(
                    value.getList().getFuncList().stream().map(this::substitute).toList());
          });
      return result;
    }

    private NameAttrList substitute(NameAttrList callee) {
      return callee.toBuilder().putAllAttr(substitute(callee.getAttrMap())).build();
    }
  }
}
