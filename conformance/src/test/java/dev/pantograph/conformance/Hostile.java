package dev.pantograph.conformance;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.ByteString;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.graph.internal.wire.Protos;
import dev.pantograph.onnx.OnnxModel;
import dev.pantograph.proto.AttrValue;
import dev.pantograph.proto.DataType;
import dev.pantograph.proto.FunctionDef;
import dev.pantograph.proto.FunctionDefLibrary;
import dev.pantograph.proto.NodeDef;
import dev.pantograph.proto.OpDef;
import dev.pantograph.proto.TensorProto;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.Numpy;
import dev.pantograph.savedmodel.Checkpoint;
import dev.pantograph.savedmodel.SavedModel;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.SeekableByteChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;

/** A program that hands Pantograph one hostile input after another, and prints each answer. */
final class Hostile {
  private static final Tensor X = Tensor.scalar(2f);
  private static final int MEGABYTE = 1 << 20;

  private Hostile() {}

  public static void main(String[] arguments) throws IOException {
    try (Context context = Context.create()) {
      functions(context);
      files(context, Path.of(arguments[0]));
      models(context);
      System.out.println(
          "> afterwards: " + context.jit((Tensor x) -> x.add(x)).apply(X).floatValue());
    }
  }

  private static void report(String name, Runnable attempt) {
    try {
      attempt.run();
      System.out.println("> " + name + ": accepted");
    } catch (PantographException refusal) {
      System.out.println("> " + name + ": " + refusal.code() + " " + refusal.getMessage());
    }
  }

  private static void functions(Context context) {
    report("a huge constant", () -> call(context, function("huge", ones("c", 2_000_000_000))));
    report("a constant past any array", () -> call(context, function("vast", ones("c", 1L << 40))));
    report(
        "a huge result",
        () ->
            call(
                context,
                function(
                    "outer",
                    ones("a", 1_000_000, 1),
                    ones("b", 1000),
                    node("sum", "AddV2", "a:output:0", "b:output:0"))));
    report(
        "too many axes",
        () ->
            call(
                context,
                function("axes", ones("c", LongStream.generate(() -> 1).limit(65).toArray()))));
    report(
        "countless results",
        () ->
            call(
                context,
                function(
                    "parts",
                    ones("c", 1L << 30, 0),
                    node("parts", "Unpack", "c:output:0")
                        .putAttr("num", Protos.attribute(1 << 30)))));
    report(
        "recursion",
        () ->
            call(
                context,
                function("ping", node("y", "pong", "x")),
                function("pong", node("y", "ping", "x"))));
    report("deep calls", () -> call(context, tower("deep", 10_000, 1)));
    report("calls that double", () -> call(context, tower("wide", 60, 2)));
    report(
        "deep text",
        () ->
            context.addFunction(
                ("signature { name: 'f' }" + " attr { value { func {".repeat(100_000))
                    .getBytes(UTF_8)));
    report(
        "recursion in Java",
        () -> context.jit(Hostile::descend).trace(TensorSpec.of(DType.FLOAT32)));
  }

  @SuppressWarnings("InfiniteRecursion")
  private static Tensor descend(Tensor x) {
    return descend(x.neg());
  }

  /** Each function calls the next so many times. */
  private static FunctionDef[] tower(String name, int height, int calls) {
    return IntStream.range(0, height)
        .mapToObj(
            level ->
                function(
                    name + level,
                    IntStream.range(0, calls)
                        .mapToObj(
                            i ->
                                node("y" + i, level + 1 < height ? name + (level + 1) : "Neg", "x"))
                        .toArray(NodeDef.Builder[]::new)))
        .toArray(FunctionDef[]::new);
  }

  private static void call(Context context, FunctionDef... functions) {
    context.addLibrary(FunctionDefLibrary.newBuilder().addAllFunction(List.of(functions)).build());
    context.execute(functions[0].getSignature().getName(), X);
  }

  /** A function of a float32 {@code x}, which gives its last node's first result. */
  static FunctionDef function(String name, NodeDef.Builder... nodes) {
    FunctionDef.Builder function =
        FunctionDef.newBuilder().putRet("y", nodes[nodes.length - 1].getName() + ":0");
    Stream.of(nodes).forEach(function::addNodeDef);
    OpDef.Builder signature = function.getSignatureBuilder().setName(name);
    signature.addInputArgBuilder().setName("x").setType(DataType.DT_FLOAT);
    signature.addOutputArgBuilder().setName("y").setType(DataType.DT_FLOAT);
    return function.build();
  }

  private static NodeDef.Builder node(String name, String op, String... inputs) {
    return NodeDef.newBuilder().setName(name).setOp(op).addAllInput(List.of(inputs));
  }

  private static NodeDef.Builder ones(String name, long... sizes) {
    TensorProto.Builder value = TensorProto.newBuilder().setDtype(DataType.DT_FLOAT);
    LongStream.of(sizes)
        .forEach(size -> value.getTensorShapeBuilder().addDimBuilder().setSize(size));
    if (LongStream.of(sizes).allMatch(size -> size > 0)) {
      value.addFloatVal(1);
    }
    return node(name, "Const").putAttr("value", AttrValue.newBuilder().setTensor(value).build());
  }

  private static void files(Context context, Path folder) throws IOException {
    Path huge = Files.write(folder.resolve("huge.npy"), header("<f4", 2_000_000_000));
    report("a huge header", () -> Numpy.read(huge));
    Path objects = Files.write(folder.resolve("objects.npy"), header("|O", 1));
    report("objects", () -> Numpy.read(objects));

    Path bomb = writeBomb(folder.resolve("bomb.npz"));
    report("an archive that expands", () -> Numpy.readAll(bomb));
    understate(bomb);
    report("an archive that hides its size", () -> Numpy.readAll(bomb));

    writeSparse(folder.resolve("saved_model.pb"), 3L << 30);
    report("a huge graph", () -> SavedModel.load(context, folder));
    writeSparse(folder.resolve("huge.index"), 1L << 30);
    report("a huge index", () -> Checkpoint.of(Variable.of(X)).restore(folder.resolve("huge")));
  }

  private static void models(Context context) {
    report(
        "huge weights",
        () ->
            OnnxModel.load(
                context,
                OnnxFiles.scaling(
                    2_000_000_000, tensor -> tensor.setRaw(ByteString.copyFrom(new byte[8])))));
    report(
        "ONNX functions that double",
        () -> OnnxModel.load(context, OnnxFiles.tower(60, 2).build().toByteArray()));
    report(
        "deep ONNX functions",
        () -> OnnxModel.load(context, OnnxFiles.tower(10_000, 1).build().toByteArray()));
    report("a billion pixels", () -> HostOpsTest.decode(HostOpsTest.claiming(32_000)));
    report("pixels past the heap", () -> HostOpsTest.decode(HostOpsTest.claiming(8000)));
  }

  private static byte[] header(String dtype, long size) {
    String fields =
        "{'descr': '%s', 'fortran_order': False, 'shape': (%d,)}".formatted(dtype, size);
    return ("\u0093NUMPY\1\0" + (char) fields.length() + "\0" + fields).getBytes(ISO_8859_1);
  }

  /** An array of one byte, and then more zeros than the heap holds. */
  private static Path writeBomb(Path file) throws IOException {
    try (ZipOutputStream out = new ZipOutputStream(Files.newOutputStream(file))) {
      out.setLevel(1);
      out.putNextEntry(new ZipEntry("x.npy"));
      out.write(header("|u1", 1));
      for (int i = 0; i < 270; i++) {
        out.write(new byte[MEGABYTE]);
      }
    }
    return file;
  }

  /** Makes the directory of an archive with one entry claim that it expands to a megabyte. */
  private static void understate(Path archive) throws IOException {
    ByteBuffer bytes = ByteBuffer.wrap(Files.readAllBytes(archive)).order(ByteOrder.LITTLE_ENDIAN);
    int directory = bytes.getInt(bytes.limit() - 6);
    Files.write(archive, bytes.putInt(directory + 24, MEGABYTE).array());
  }

  private static void writeSparse(Path file, long size) throws IOException {
    try (SeekableByteChannel out =
        Files.newByteChannel(
            file,
            StandardOpenOption.CREATE_NEW,
            StandardOpenOption.WRITE,
            StandardOpenOption.SPARSE)) {
      out.position(size - 1).write(ByteBuffer.allocate(1));
    }
  }
}
