package dev.pantograph.onnx.internal.rules;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.internal.importing.Definition;
import dev.pantograph.graph.internal.importing.ImportRule;
import dev.pantograph.graph.internal.importing.Library;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.wire.Protos;
import dev.pantograph.graph.internal.wire.Signature;
import dev.pantograph.onnx.internal.model.Block;
import dev.pantograph.onnx.internal.model.Model;
import dev.pantograph.proto.DataType;
import dev.pantograph.proto.FunctionDef;
import dev.pantograph.proto.OpDef;
import java.util.List;
import java.util.stream.Stream;

/**
 * A model as a FunctionDef of one node, whose import rule emits the whole graph. So it is called,
 * placed and compiled as any function is.
 */
public record OnnxFunction(Definition definition, Library.Source callees) {
  private static final String NAME = "onnx_model";
  private static final String OP = "OnnxGraph";

  /** Throws NOT_FOUND with every op that the model needs and that has no rule. */
  public static OnnxFunction of(Model model) {
    Support.check(model);
    Block graph = model.graph();
    FunctionDef.Builder function = FunctionDef.newBuilder();
    OpDef.Builder signature = function.getSignatureBuilder().setName(NAME);
    for (String input : graph.inputs()) {
      TensorType type = requireNonNull(model.types().get(input));
      function.putArgAttr(
          signature.getInputArgCount(),
          FunctionDef.ArgAttrs.newBuilder()
              .putAttr(Signature.SHAPES, Protos.attribute(List.of(type.shape())))
              .build());
      signature.addInputArgBuilder().setName(input).setType(Protos.encode(type.dtype()));
    }
    String node =
        Stream.iterate("graph", name -> name + "_")
            .filter(name -> !graph.inputs().contains(name))
            .findFirst()
            .orElseThrow();
    function.addNodeDefBuilder().setName(node).setOp(OP).addAllInput(graph.inputs());
    for (String output : graph.outputs()) {
      TensorType type = model.types().get(output);
      function.putRet(output, node + ":output:" + signature.getOutputArgCount());
      signature
          .addOutputArgBuilder()
          .setName(output)
          .setType(type == null ? DataType.DT_INVALID : Protos.encode(type.dtype()))
          .setTypeAttr(type == null ? Signature.ANY_TYPE : "");
    }
    DerivedWeights derived = new DerivedWeights();
    ImportRule rule =
        ImportRule.flat(
            graph.inputs().size(),
            List.of("output"),
            true,
            call -> new Translator(model, derived).run(call.emitter(), call.inputs()));
    return new OnnxFunction(
        new Definition(function.build()),
        Library.Source.of(List.of(), type -> type.equals(OP) ? rule : null));
  }
}
