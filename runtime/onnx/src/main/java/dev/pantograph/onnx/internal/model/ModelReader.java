package dev.pantograph.onnx.internal.model;

import static dev.pantograph.graph.internal.Errors.require;
import static dev.pantograph.graph.internal.Errors.unimplemented;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.UnknownFieldSet;
import com.google.protobuf.WireFormat;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.Errors;
import dev.pantograph.graph.internal.Limits;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.onnx.internal.wire.AttributeEntry;
import dev.pantograph.onnx.internal.wire.FunctionEntry;
import dev.pantograph.onnx.internal.wire.GraphEntry;
import dev.pantograph.onnx.internal.wire.ModelFile;
import dev.pantograph.onnx.internal.wire.NodeEntry;
import dev.pantograph.onnx.internal.wire.OpsetEntry;
import dev.pantograph.onnx.internal.wire.TensorEntry;
import dev.pantograph.onnx.internal.wire.ValueEntry;
import java.io.EOFException;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.stream.Stream;

/**
 * Parses an ONNX file. The main graph's initializers, which are nearly all of it, go from the
 * stream straight into arrays.
 */
final class ModelReader {
  private final TensorReader tensors;
  private final Map<String, HostArray> weights = new HashMap<>();
  private GraphEntry main = GraphEntry.getDefaultInstance();

  /** Takes a field's bytes from the stream, or else declines it without reading. */
  private interface Taker {
    boolean take(int field, UnknownFieldSet.Builder before) throws IOException;
  }

  ModelReader(TensorReader tensors) {
    this.tensors = tensors;
  }

  Model read(CodedInputStream in, int length) throws IOException {
    try {
      ModelFile file =
          ModelFile.parseFrom(
              sift(
                  in,
                  length,
                  (field, before) -> field == ModelFile.GRAPH_FIELD_NUMBER && takeGraph(in)));
      if (main.getOutputsCount() == 0 || file.getOpsetsCount() == 0) {
        throw new EOFException("it has no ONNX graph with outputs and an opset");
      }
      return model(file);
    } catch (InvalidProtocolBufferException e) {
      throw new EOFException(e.getMessage());
    } catch (PantographException failure) {
      throw failure.code() == Code.INVALID_ARGUMENT
          ? Errors.of(Code.DATA_LOSS, "%s", failure.getMessage())
          : failure;
    }
  }

  /** Reads a message, and gives the fields that are not taken. */
  private static ByteString sift(CodedInputStream in, int length, Taker taker) throws IOException {
    int outer = in.pushLimit(length);
    UnknownFieldSet.Builder rest = UnknownFieldSet.newBuilder();
    for (int tag = in.readTag(); tag != 0; tag = in.readTag()) {
      boolean taken =
          WireFormat.getTagWireType(tag) == WireFormat.WIRETYPE_LENGTH_DELIMITED
              && taker.take(WireFormat.getTagFieldNumber(tag), rest);
      require(taken || rest.mergeFieldFrom(tag, in), "it is not an ONNX file.");
    }
    in.popLimit(outer);
    return rest.build().toByteString();
  }

  private boolean takeGraph(CodedInputStream in) throws IOException {
    main =
        GraphEntry.parseFrom(
            sift(
                in,
                in.readRawVarint32(),
                (field, before) ->
                    field == GraphEntry.INITIALIZERS_FIELD_NUMBER && takeWeight(in)));
    return true;
  }

  private boolean takeWeight(CodedInputStream in) throws IOException {
    List<HostArray> streamed = new ArrayList<>();
    TensorEntry tensor =
        TensorEntry.parseFrom(
            sift(
                in,
                in.readRawVarint32(),
                (field, before) -> {
                  if (field != TensorEntry.RAW_FIELD_NUMBER
                      && field != TensorEntry.FLOATS_FIELD_NUMBER) {
                    return false;
                  }
                  TensorEntry header = TensorEntry.parseFrom(before.build().toByteString());
                  if (!header.hasDtype() || header.getSizesCount() == 0) {
                    return false;
                  }
                  int length = in.readRawVarint32();
                  require(
                      length <= in.getBytesUntilLimit(),
                      "a tensor ends before its %d bytes.",
                      length);
                  return streamed.add(
                      TensorReader.unpack(TensorReader.typeOf(header), length, in::readRawBytes));
                }));
    weights.put(tensor.getName(), streamed.isEmpty() ? tensors.read(tensor) : streamed.get(0));
    return true;
  }

  private Model model(ModelFile file) throws IOException {
    Map<String, Model.LocalFunction> functions = new HashMap<>();
    for (FunctionEntry function : file.getFunctionsList()) {
      List<OpsetEntry> opsets =
          Stream.concat(function.getOpsetsList().stream(), file.getOpsetsList().stream()).toList();
      functions.put(
          typeOf(function.getDomain(), function.getName(), function.getOverload()),
          new Model.LocalFunction(
              closed(
                  Block.of(
                      function.getInputsList(),
                      Map.of(),
                      operations(function.getNodesList(), opsets),
                      function.getOutputsList())),
              attributes(function.getDefaultsList(), opsets)));
    }
    // An input that has an initializer is a weight.
    List<ValueEntry> inputs =
        main.getInputsList().stream()
            .filter(input -> !weights.containsKey(input.getName()))
            .toList();
    Map<String, TensorType> types = new HashMap<>();
    Stream.concat(main.getOutputsList().stream().filter(ValueEntry::hasKind), inputs.stream())
        .forEach(value -> types.put(value.getName(), typeOf(value)));
    return new Model(
        closed(
            block(
                main,
                List.copyOf(new TreeSet<>(namesOf(inputs))),
                weights,
                List.copyOf(new TreeSet<>(namesOf(main.getOutputsList()))),
                file.getOpsetsList())),
        types,
        functions);
  }

  private static Block closed(Block block) {
    require(
        block.captures().isEmpty(),
        "it reads %s, which no node, input or initializer gives.",
        block.captures().stream().limit(5).toList());
    return block;
  }

  private static List<String> namesOf(List<ValueEntry> values) {
    return values.stream().map(ValueEntry::getName).toList();
  }

  private static TensorType typeOf(ValueEntry value) {
    if (!value.getKind().hasTensor()) {
      throw unimplemented(
          "'%s' is not a tensor. A model that takes or gives a sequence, a map or an optional is"
              + " not supported.",
          value.getName());
    }
    ValueEntry.TensorKind tensor = value.getKind().getTensor();
    return new TensorType(
        TensorReader.dtype(tensor.getDtype()),
        !tensor.hasShape()
            ? Shape.unknown()
            : Shape.of(
                tensor.getShape().getSizesList().stream()
                    .mapToLong(
                        size ->
                            size.hasValue()
                                ? Math.max(size.getValue(), Shape.UNKNOWN_SIZE)
                                : Shape.UNKNOWN_SIZE)
                    .toArray()));
  }

  private static String typeOf(String domain, String name, String overload) {
    return prefixOf(domain) + name + (overload.isEmpty() ? "" : ":" + overload);
  }

  private static String prefixOf(String domain) {
    return domain.isEmpty() || domain.equals("ai.onnx") ? "" : domain + ".";
  }

  private Block block(
      GraphEntry graph,
      List<String> inputs,
      Map<String, HostArray> constants,
      List<String> outputs,
      List<OpsetEntry> opsets)
      throws IOException {
    if (graph.getSparseInitializersCount() > 0) {
      throw unimplemented("sparse initializers are not supported.");
    }
    for (TensorEntry tensor : graph.getInitializersList()) {
      constants.put(tensor.getName(), tensors.read(tensor));
    }
    return Block.of(inputs, constants, operations(graph.getNodesList(), opsets), outputs);
  }

  private List<Operation> operations(List<NodeEntry> nodes, List<OpsetEntry> opsets)
      throws IOException {
    if (nodes.size() > Limits.MAX_NODES) {
      throw Limits.tooManyNodes("the graph");
    }
    List<Operation> operations = new ArrayList<>();
    for (NodeEntry node : nodes) {
      long opset =
          opsets.stream()
              .filter(each -> prefixOf(each.getDomain()).equals(prefixOf(node.getDomain())))
              .mapToLong(OpsetEntry::getVersion)
              .findFirst()
              .orElse(1);
      operations.add(
          new Operation(
              node.getName(),
              typeOf(node.getDomain(), node.getOpType(), node.getOverload()),
              opset,
              List.copyOf(node.getInputsList()),
              List.copyOf(node.getOutputsList()),
              attributes(node.getAttributesList(), opsets)));
    }
    return operations;
  }

  private Map<String, Operation.Attribute> attributes(
      List<AttributeEntry> entries, List<OpsetEntry> opsets) throws IOException {
    Map<String, Operation.Attribute> attributes = new HashMap<>();
    for (AttributeEntry entry : entries) {
      GraphEntry graph = entry.getGraph();
      attributes.put(
          entry.getName(),
          !entry.getReference().isEmpty()
              ? new Operation.Reference(entry.getReference())
              : entry.hasGraph()
                  ? block(
                      graph,
                      namesOf(graph.getInputsList()),
                      new HashMap<>(),
                      namesOf(graph.getOutputsList()),
                      opsets)
                  : new Operation.Literal(literal(entry)));
    }
    return attributes;
  }

  private HostArray literal(AttributeEntry entry) throws IOException {
    return switch (entry.getKind()) {
      case FLOAT -> HostArray.scalar(DType.FLOAT32, entry.getReal());
      case INT -> HostArray.scalar(DType.INT64, entry.getInteger());
      case STRING -> TensorReader.listed(TensorType.of(DType.STRING), List.of(entry.getText()));
      case TENSOR -> tensors.read(entry.getTensor());
      case FLOATS -> vector(DType.FLOAT32, entry.getRealsList());
      case INTS -> vector(DType.INT64, entry.getIntegersList());
      case STRINGS -> vector(DType.STRING, entry.getTextsList());
      case GRAPH, OTHER, UNRECOGNIZED ->
          throw unimplemented(
              "the attribute '%s' is of a kind that is not supported.", entry.getName());
    };
  }

  private static HostArray vector(DType dtype, List<?> values) {
    return TensorReader.listed(TensorType.of(dtype, values.size()), values);
  }
}
