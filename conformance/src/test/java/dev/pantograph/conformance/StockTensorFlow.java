package dev.pantograph.conformance;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.GraphFunction;
import dev.pantograph.graph.internal.value.ArrayBytes;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.wire.Protos;
import dev.pantograph.proto.AttrValue;
import dev.pantograph.proto.NameAttrList;
import dev.pantograph.proto.NodeDef;
import dev.pantograph.proto.OpDef;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import dev.pantograph.tracing.internal.dispatch.Literals;
import dev.pantograph.tracing.internal.dispatch.Readers;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.tensorflow.Session;
import org.tensorflow.ndarray.buffer.DataBuffers;
import org.tensorflow.proto.ConfigProto;
import org.tensorflow.proto.GraphDef;
import org.tensorflow.types.TBool;
import org.tensorflow.types.TFloat32;
import org.tensorflow.types.TFloat64;
import org.tensorflow.types.TInt32;
import org.tensorflow.types.TInt64;
import org.tensorflow.types.family.TType;

/**
 * One exported function inside real TensorFlow. It is called from a graph, through a
 * StatefulPartitionedCall, since a call by name would hide a lost write.
 */
final class StockTensorFlow implements AutoCloseable {
  private static final Map<DType, Class<? extends TType>> TYPES =
      Map.of(
          DType.BOOL,
          TBool.class,
          DType.INT32,
          TInt32.class,
          DType.INT64,
          TInt64.class,
          DType.FLOAT32,
          TFloat32.class,
          DType.FLOAT64,
          TFloat64.class);

  private final GraphFunction function;
  private final List<Tensor> arguments;
  private final int devices;
  private final GraphDef.Builder definition = GraphDef.newBuilder();
  private final org.tensorflow.Graph graph = new org.tensorflow.Graph();
  private final Session session;

  /**
   * For each variable among the arguments, TensorFlow gets one of its own with the same value. One
   * that stands twice is one there too.
   */
  StockTensorFlow(GraphFunction function, List<Tensor> arguments) throws IOException {
    this(function, arguments, 1);
  }

  /**
   * Calls the function once on each of so many CPU devices. The arguments of those calls follow one
   * another, and so do their results.
   */
  StockTensorFlow(GraphFunction function, List<Tensor> arguments, int devices) throws IOException {
    this(function, arguments, devices, true);
  }

  /**
   * Grappler is left out: it takes the argmax of x for that of sign(x), which breaks ties
   * otherwise.
   */
  static StockTensorFlow unoptimized(GraphFunction function, List<Tensor> arguments)
      throws IOException {
    return new StockTensorFlow(function, arguments, 1, false);
  }

  private StockTensorFlow(
      GraphFunction function, List<Tensor> arguments, int devices, boolean optimized)
      throws IOException {
    ConfigProto.Builder config = ConfigProto.newBuilder().putDeviceCount("CPU", 3);
    config.getGraphOptionsBuilder().getRewriteOptionsBuilder().setDisableMetaOptimizer(!optimized);
    this.function = function;
    this.arguments = arguments;
    this.devices = devices;
    definition.getLibraryBuilder().mergeFrom(function.toLibrary().toByteString());
    definition.getVersionsBuilder().setProducer(1882);
    List<String> inputs = new ArrayList<>();
    for (Tensor argument : arguments) {
      inputs.add(declare(inputs.size(), argument));
    }
    OpDef signature = function.toFunctionDef().getSignature();
    for (int device = 0, each = inputs.size() / devices; device < devices; device++) {
      add(
          "call" + device,
          "StatefulPartitionedCall",
          inputs.subList(device * each, (device + 1) * each),
          Map.of(
              "f",
              NameAttrList.newBuilder().setName(function.name()).build(),
              "config_proto",
              AttrValue.newBuilder().setS(config.build().toByteString()).build(),
              "Tin",
              signature.getInputArgList().stream().map(OpDef.ArgDef::getType).toList(),
              "Tout",
              signature.getOutputArgList().stream().map(OpDef.ArgDef::getType).toList()));
      definition.getNodeBuilder(definition.getNodeCount() - 1).setDevice("/device:CPU:" + device);
    }
    graph.importGraphDef(definition.build());
    session = new Session(graph, config.build());
    IntStream.range(0, arguments.size())
        .filter(
            i -> arguments.get(i) instanceof Variable && arguments.indexOf(arguments.get(i)) == i)
        .forEach(i -> run("initialize" + i, List.of()));
  }

  private String declare(int index, Tensor argument) throws IOException {
    DType dtype = argument.dtype();
    add("input" + index, "Placeholder", List.of(), Map.of("dtype", dtype));
    if (!(argument instanceof Variable)) {
      return "input" + index;
    }
    String variable = "variable" + index;
    String shared = "variable" + arguments.indexOf(argument);
    add(
        variable,
        "VarHandleOp",
        List.of(),
        Map.of("dtype", dtype, "shape", argument.shape(), "shared_name", shared));
    add(
        "initialize" + index,
        "AssignVariableOp",
        List.of(variable, "input" + index),
        Map.of("dtype", dtype));
    add("read" + index, "ReadVariableOp", List.of(variable), Map.of("dtype", dtype));
    return variable;
  }

  private void add(String name, String type, List<String> inputs, Map<String, Object> attributes)
      throws IOException {
    NodeDef.Builder node = NodeDef.newBuilder().setName(name).setOp(type).addAllInput(inputs);
    attributes.forEach((key, value) -> node.putAttr(key, Protos.attribute(value)));
    definition.addNodeBuilder().mergeFrom(node.build().toByteString());
  }

  List<Tensor> call() {
    return run(
        "call0",
        IntStream.range(0, devices)
            .boxed()
            .flatMap(
                device ->
                    IntStream.range(0, function.outputs().size())
                        .mapToObj(i -> "call" + device + ":" + i))
            .toList());
  }

  /** The value of TensorFlow's variable for an argument. */
  Tensor read(int argument) {
    return run("read" + argument, List.of("read" + argument)).get(0);
  }

  private List<Tensor> run(String target, List<String> fetches) {
    Session.Runner runner = session.runner().addTarget(target);
    List<org.tensorflow.Tensor> feeds = arguments.stream().map(StockTensorFlow::theirs).toList();
    IntStream.range(0, feeds.size()).forEach(i -> runner.feed("input" + i, feeds.get(i)));
    fetches.forEach(runner::fetch);
    try (org.tensorflow.Result result = runner.run()) {
      return IntStream.range(0, fetches.size()).mapToObj(i -> ours(result.get(i))).toList();
    } finally {
      feeds.forEach(org.tensorflow.Tensor::close);
    }
  }

  private static org.tensorflow.Tensor theirs(Tensor tensor) {
    HostArray array = Readers.host(tensor);
    return org.tensorflow.Tensor.of(
        TYPES.get(array.dtype()),
        org.tensorflow.ndarray.Shape.of(array.shape().toArray()),
        DataBuffers.of(ArrayBytes.pack(array, 0, array.size()), true, false));
  }

  private static Tensor ours(org.tensorflow.Tensor tensor) {
    DType dtype =
        TYPES.keySet().stream()
            .filter(each -> TYPES.get(each).isInstance(tensor))
            .findAny()
            .orElseThrow();
    HostArray array = HostArray.zeros(TensorType.of(dtype, tensor.shape().asArray()));
    byte[] bytes = new byte[(int) tensor.numBytes()];
    if (bytes.length > 0) {
      tensor.asRawTensor().data().read(bytes);
    }
    ArrayBytes.read(ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN), array, 0, array.size());
    return Literals.of(array);
  }

  @Override
  public void close() {
    session.close();
    graph.close();
  }
}
