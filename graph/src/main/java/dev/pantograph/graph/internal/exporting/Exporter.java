package dev.pantograph.graph.internal.exporting;

import static java.util.Objects.requireNonNull;

import com.google.protobuf.CodedOutputStream;
import dev.pantograph.graph.internal.build.PackedWrites;
import dev.pantograph.graph.internal.build.UnusedResults;
import dev.pantograph.graph.internal.importing.Definition;
import dev.pantograph.graph.internal.importing.Original;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.Collective;
import dev.pantograph.graph.internal.op.VariableOp;
import dev.pantograph.graph.internal.value.ResourceType;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.graph.internal.wire.Names;
import dev.pantograph.graph.internal.wire.Protos;
import dev.pantograph.graph.internal.wire.Signature;
import dev.pantograph.proto.DataType;
import dev.pantograph.proto.FunctionDef;
import dev.pantograph.proto.NameAttrList;
import dev.pantograph.proto.NodeDef;
import dev.pantograph.proto.OpDef;
import java.io.IOException;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Writes one graph as a FunctionDef, and its regions as further ones. */
final class Exporter {
  /** A value in the FunctionDef. */
  record Output(String reference, DataType type) {}

  private final Map<String, Definition> callees;
  private final FunctionDef.Builder function = FunctionDef.newBuilder();
  private final Names names = new Names();
  private final Map<String, String> sourceLines = new HashMap<>();
  private final Map<String, Integer> positions = new HashMap<>();

  /** The NodeDefs that have effects. */
  private final List<String> effects = new ArrayList<>();

  /**
   * The latest effect, or the latest members of a collective, which must not wait for each other.
   */
  private List<String> latest = new ArrayList<>();

  /** What those wait for. */
  private List<String> awaited = List.of();

  private final boolean isRegion;

  private Exporter(Map<String, Definition> callees, boolean isRegion) {
    this.callees = callees;
    this.isRegion = isRegion;
  }

  /**
   * The function, then all that it refers to.
   *
   * @param hashed whether a hash of its content follows the name
   */
  static List<Definition> export(Graph graph, ExportNames outside, String name, boolean hashed) {
    return exportAsItIs(
        UnusedResults.drop(PackedWrites.spellOut(graph, outside.packs())), outside, name, hashed);
  }

  static List<Definition> exportAsItIs(
      Graph graph, ExportNames outside, String name, boolean hashed) {
    Map<String, Definition> callees = new LinkedHashMap<>();
    Definition main =
        new Exporter(callees, false)
            .write(graph, outside, content -> hashed ? hashedName(name, content) : name);
    return Stream.concat(Stream.of(main), callees.values().stream()).toList();
  }

  private static String hashedName(String prefix, FunctionDef content) {
    try {
      byte[] bytes = new byte[content.getSerializedSize()];
      CodedOutputStream stream = CodedOutputStream.newInstance(bytes);
      stream.useDeterministicSerialization();
      content.writeTo(stream);
      return Names.sanitize(prefix)
          + "_"
          + HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(bytes), 0, 8);
    } catch (IOException | NoSuchAlgorithmException e) {
      throw new AssertionError("the array is large enough, and every JVM has SHA-256", e);
    }
  }

  /** Exports a region, and gives the attribute that refers to it. */
  NameAttrList region(String role, Graph graph) {
    Definition region =
        new Exporter(callees, true)
            .write(
                graph, new ExportNames(List.of(), List.of()), content -> hashedName(role, content));
    callees.putIfAbsent(region.name(), region);
    return NameAttrList.newBuilder().setName(region.name()).build();
  }

  /** Adds a NodeDef on behalf of a node, and gives its name. */
  String add(
      Node node,
      String type,
      List<Output> inputs,
      Map<String, Object> attributes,
      boolean principal) {
    Site site = node.site();
    String name = names.fresh(principal && !site.name().isEmpty() ? site.name() : type);
    NodeDef.Builder def =
        NodeDef.newBuilder().setName(name).setOp(type).setDevice(site.device().toString());
    inputs.forEach(input -> def.addInput(input.reference()));
    attributes.forEach((key, value) -> def.putAttr(key, Protos.attribute(value)));
    if (principal && node.op().isStateful()) {
      if (Collective.rankOf(node.op()) <= 0) {
        awaited = latest;
        latest = new ArrayList<>();
      }
      awaited.forEach(earlier -> def.addInput("^" + earlier));
      latest.add(name);
      effects.add(name);
    }
    if (!site.origin().isEmpty()) {
      sourceLines.put(name, site.origin());
    }
    positions.put(name, function.getNodeDefCount());
    function.addNodeDef(def);
    return name;
  }

  private Definition write(Graph graph, ExportNames outside, Function<FunctionDef, String> naming) {
    List<Output> parameters = new ArrayList<>();
    for (Value parameter : graph.parameters()) {
      parameters.add(
          addInput(argumentName(outside.inputs(), parameters.size(), "input_"), parameter.type()));
    }
    outside
        .packs()
        .forEach(
            (input, pack) ->
                function.putArgAttr(
                    input,
                    function
                        .getArgAttrOrDefault(input, FunctionDef.ArgAttrs.getDefaultInstance())
                        .toBuilder()
                        .putAttr("_composite_device", Protos.attribute(pack.composite().toString()))
                        .build()));
    List<String> outputs =
        IntStream.range(0, graph.results().size())
            .mapToObj(i -> argumentName(outside.outputs(), i, "output_"))
            .toList();
    List<Output> results =
        graph.<Output>evaluate(
            parameters, (node, inputs) -> new Corrections(this, node, inputs).write());
    List<String> lastEffects = lastEffectsToAwait(graph);
    OpDef.Builder signature = function.getSignatureBuilder().setIsStateful(graph.isStateful());
    for (int i = 0; i < results.size(); i++) {
      signature.addOutputArgBuilder().setName(outputs.get(i)).setType(results.get(i).type());
      Output result = results.get(i);
      for (String effect : lastEffects) {
        result =
            result.type() == DataType.DT_RESOURCE
                ? result
                : new Output(after(effect, result), result.type());
      }
      function.putRet(outputs.get(i), result.reference());
    }
    for (String effect : effects) {
      signature.addControlOutput(effect);
      function.putControlRet(effect, effect);
    }
    String name = naming.apply(function.build());
    function.getSignatureBuilder().setName(name);
    return new Definition(function.build(), sourceLines);
  }

  /**
   * TensorFlow runs of a called function only what its results need, and lets what follows start
   * once they are there. So results wait for the effects, which are one chain. A whole function
   * that only reads has nothing to wait for.
   */
  private List<String> lastEffectsToAwait(Graph graph) {
    return isRegion || !onlyReads(graph) ? latest : List.of();
  }

  private static boolean onlyReads(Graph graph) {
    return graph.nodes().stream()
        .allMatch(
            node ->
                node.op().regions().isEmpty()
                    ? !node.op().isStateful() || node.op() == VariableOp.READ
                    : node.op().regions().stream().allMatch(Exporter::onlyReads));
  }

  /**
   * A node that was written after the effect can wait for it. An earlier one may lead to it, and so
   * needs a copy that does.
   */
  private String after(String effect, Output result) {
    String source = Definition.sourceOf(result.reference());
    int position = positions.getOrDefault(source, -1);
    if (position >= requireNonNull(positions.get(effect))) {
      NodeDef.Builder producer = function.getNodeDefBuilder(position);
      if (!source.equals(effect) && !producer.getInputList().contains("^" + effect)) {
        producer.addInput("^" + effect);
      }
      return result.reference();
    }
    String name = names.fresh("Identity");
    function
        .addNodeDefBuilder()
        .setName(name)
        .setOp("Identity")
        .addInput(result.reference())
        .addInput("^" + effect)
        .putAttr("T", Protos.attribute(result.type()))
        .putAttr(Original.ATTRIBUTE, Protos.attribute(Original.RESULT.name()));
    return name + ":output:0";
  }

  private String argumentName(List<String> given, int index, String prefix) {
    return names.fresh(
        index < given.size() && !given.get(index).isEmpty() ? given.get(index) : prefix + index);
  }

  private Output addInput(String name, ValueType type) {
    int index = function.getSignatureBuilder().getInputArgCount();
    OpDef.ArgDef.Builder argument =
        function
            .getSignatureBuilder()
            .addInputArgBuilder()
            .setName(name)
            .setType(Protos.dataTypeOf(type));
    if (type instanceof ResourceType variable) {
      argument
          .addHandleDataBuilder()
          .setDtype(Protos.encode(variable.value().dtype()))
          .setShape(Protos.encode(variable.value().shape()));
    } else if (type instanceof TensorType tensor) {
      function.putArgAttr(
          index,
          FunctionDef.ArgAttrs.newBuilder()
              .putAttr(Signature.SHAPES, Protos.attribute(List.of(tensor.shape())))
              .build());
    }
    return new Output(name, argument.getType());
  }
}
