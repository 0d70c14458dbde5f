package dev.pantograph.onnx.internal.rules;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.importing.ImportRules;
import dev.pantograph.graph.internal.importing.Importer;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.wire.Protos;
import dev.pantograph.proto.NodeDef;
import java.util.List;
import java.util.Map;

/**
 * Rules for the ops that have no formula. Each becomes TensorFlow's op of the same meaning, if that
 * is on the class path.
 */
final class HostRules {
  private HostRules() {}

  static void addTo(OnnxRules rules) {
    rules.single("Det", node -> tensorFlow(node, "MatrixDeterminant", Map.of(), node.inputs()));
    if (ImportRules.find("StringJoin") == null) {
      return;
    }
    rules.single(
        "StringConcat",
        node -> tensorFlow(node, "StringJoin", Map.of("N", node.inputs().size()), node.inputs()));
    rules.single(
        "RegexFullMatch",
        node ->
            tensorFlow(
                node,
                "StaticRegexFullMatch",
                Map.of("pattern", node.text("pattern", "")),
                node.inputs()));
    rules.single(
        "RandomNormal RandomNormalLike",
        node ->
            draw(node, "RandomStandardNormal")
                .mul(node.real("scale", 1))
                .add(node.real("mean", 0)));
    rules.single(
        "RandomUniform RandomUniformLike",
        node ->
            draw(node, "RandomUniform")
                .mul(node.real("high", 1) - node.real("low", 0))
                .add(node.real("low", 0)));
    rules.single(
        "Bernoulli",
        node ->
            tensorFlow(
                    node,
                    "RandomUniform",
                    Map.of("dtype", node.input(0).dtype(), "T", DType.INT64),
                    List.of(node.input(0).sizes()))
                .apply(Compare.LT, node.input(0))
                .cast(node.dtype("dtype", node.input(0).dtype())));
    rules.single(
        "Multinomial",
        node ->
            tensorFlow(
                node,
                "Multinomial",
                Map.of(
                    "T", node.input(0).dtype(), "output_dtype", node.dtype("dtype", DType.INT32)),
                List.of(
                    node.input(0),
                    node.input(0).index(node.integer("sample_size", 1)).cast(DType.INT32))));
  }

  /** Whether the op has a rule only with the module for SavedModels. */
  static boolean isOptional(String type) {
    return type.matches("StringConcat|RegexFullMatch|Random.*|Bernoulli|Multinomial");
  }

  /** Each call draws anew, whatever seed the node has. */
  private static Expr draw(OnnxNode node, String type) {
    Expr sizes =
        node.optional(0)
            .map(Expr::sizes)
            .orElse(node.emitter().wrap(HostArray.sizes(node.integers("shape"))));
    return tensorFlow(
        node,
        type,
        Map.of(
            "dtype",
            node.dtype("dtype", node.optional(0).map(Expr::dtype).orElse(DType.FLOAT32)),
            "T",
            DType.INT64),
        List.of(sizes));
  }

  private static Expr tensorFlow(
      OnnxNode node, String type, Map<String, Object> attributes, List<Expr> inputs) {
    NodeDef.Builder same = NodeDef.newBuilder().setOp(type);
    attributes.forEach((name, value) -> same.putAttr(name, Protos.attribute(value)));
    return Importer.apply(node.emitter(), same.build(), inputs, name -> null).get(0);
  }
}
