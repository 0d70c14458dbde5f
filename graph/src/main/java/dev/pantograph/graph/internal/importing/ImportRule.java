package dev.pantograph.graph.internal.importing;

import static dev.pantograph.graph.internal.Errors.invalidArgument;
import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.wire.Protos;
import dev.pantograph.proto.AttrValue;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/**
 * What one TensorFlow op type means.
 *
 * @param arity the number of inputs; if negative, at least {@code ~arity}
 * @param outputs the names of the op's output arguments, for each of which the body gives a list
 * @param mayHaveEffects whether a node must be kept though nothing reads it
 */
public record ImportRule(
    int arity,
    List<String> outputs,
    boolean mayHaveEffects,
    Function<ImportedNode, List<List<Expr>>> body) {
  /** The name of a lone output that a function may call anything. */
  public static final String ANY_NAME = "*";

  /** A rule whose body gives one value for each output, or all of them for a lone one. */
  public static ImportRule flat(
      int arity, List<String> outputs, boolean effects, Function<ImportedNode, List<Expr>> body) {
    return new ImportRule(
        arity,
        outputs,
        effects,
        body.andThen(
            results ->
                outputs.size() == 1 ? List.of(results) : results.stream().map(List::of).toList()));
  }

  /** The rule in float32 for 16-bit floats, for an op with one value for each output. */
  ImportRule roundedOnce() {
    return flat(
        arity,
        outputs,
        mayHaveEffects,
        node ->
            Precision.eachRoundedOnce(
                node.inputs(),
                in -> body.apply(node.with(in)).stream().flatMap(List::stream).toList()));
  }

  public String outputName(int result) {
    return outputs.size() == 1 ? outputs.get(0) + ":" + result : outputs.get(result) + ":0";
  }

  public static int atLeast(int count) {
    return ~count;
  }

  Map<String, List<Expr>> apply(ImportedNode node) {
    int count = node.inputs().size();
    require(
        arity < 0 ? count >= ~arity : count == arity,
        "%s takes %s inputs, but has %d.",
        node.type(),
        arity < 0 ? "at least " + ~arity : arity,
        count);
    checkDeclaredDType(node);
    List<List<Expr>> results =
        ComplexRules.replaces(node)
            ? List.of(ComplexRules.apply(node, body.andThen(lists -> lists.get(0))))
            : body.apply(node);
    Map<String, List<Expr>> named = new LinkedHashMap<>();
    for (int i = 0; i < outputs.size(); i++) {
      named.put(outputs.get(i), results.get(i));
    }
    return named;
  }

  /**
   * Rules take dtypes from the inputs, so a {@code T} that matches none of them would otherwise
   * pass unnoticed.
   */
  private static void checkDeclaredDType(ImportedNode node) {
    AttrValue declared = node.attributes().get("T");
    boolean describesInputs =
        !node.inputs().isEmpty() && !node.type().equals("CollectiveBcastRecvV2");
    if (declared != null
        && declared.hasType()
        && describesInputs
        && node.inputs().stream()
            .noneMatch(
                input -> Protos.dataTypeOf(input.type()) == Protos.partOf(declared.getType()))) {
      throw invalidArgument(
          "%s is declared for %s, but its inputs are %s.",
          node.type(),
          Protos.describe(declared.getType()),
          Operand.typesOf(Expr.operands(node.inputs())));
    }
  }
}
