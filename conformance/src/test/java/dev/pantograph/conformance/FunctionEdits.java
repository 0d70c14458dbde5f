package dev.pantograph.conformance;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.importing.Definition;
import dev.pantograph.graph.internal.importing.ImportRules;
import dev.pantograph.graph.internal.importing.Importer;
import dev.pantograph.graph.internal.importing.Library;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.graph.internal.wire.FunctionFiles;
import dev.pantograph.graph.internal.wire.Protos;
import dev.pantograph.graph.internal.wire.Signature;
import dev.pantograph.proto.AttrValue;
import dev.pantograph.proto.FunctionDef;
import dev.pantograph.proto.FunctionDefLibrary;
import dev.pantograph.proto.NodeDef;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.internal.context.RegisteredFunction;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.internal.dispatch.Literals;
import dev.pantograph.tracing.internal.dispatch.Readers;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Changes TensorFlow's own functions at a fuzzer's word, and calls functions of any signature. */
final class FunctionEdits {
  static final Path CASES = Path.of("src/test/resources/cases");

  /** Each has its entry point first. Linear algebra is left out, since it runs native code. */
  static final List<FunctionDefLibrary> ORIGINALS =
      Stream.of("core", "control", "fusion", "models")
          .flatMap(group -> FuzzTarget.files(CASES.resolve(group), ".pb"))
          .map(FunctionFiles::parse)
          .toList();

  private static final List<String> OPS =
      ImportRules.supportedTypes().stream()
          .filter(
              op ->
                  !op.matches("Cholesky|Matrix(Solve|Tri|Inv|Det).*|Qr|Svd|SelfAdjoint.*|Print.*"))
          .toList();

  private static final long[] NUMBERS = {
    0,
    1,
    -1,
    2,
    -2,
    3,
    4,
    5,
    7,
    64,
    65,
    -65,
    1 << 16,
    Integer.MAX_VALUE,
    Integer.MIN_VALUE,
    1L << 32,
    Long.MAX_VALUE,
    Long.MIN_VALUE
  };

  /** Larger functions are lowered but not run, which would only take time. */
  private static final long MAX_ELEMENTS = 1 << 12;

  private static final Context PLAIN = Context.builder().interpreted(true).build();

  private final ByteBuffer choices;

  private FunctionEdits(byte[] choices) {
    this.choices = ByteBuffer.wrap(choices);
  }

  static FunctionDefLibrary apply(byte[] choices) {
    FunctionEdits edits = new FunctionEdits(choices);
    FunctionDefLibrary.Builder library = edits.pick(ORIGINALS).toBuilder();
    for (int i = 0; i < 6 && edits.choices.hasRemaining(); i++) {
      edits.change(edits.pick(library.getFunctionBuilderList()));
    }
    return library.build();
  }

  private int below(int bound) {
    int value = 0;
    for (int range = 1; range < bound; range <<= 8) {
      value = value << 8 | (choices.hasRemaining() ? choices.get() & 0xFF : 0);
    }
    return value % bound;
  }

  private <T> T pick(List<T> items) {
    return items.get(below(items.size()));
  }

  private long number() {
    return NUMBERS[below(NUMBERS.length)];
  }

  private long[] numbers() {
    return LongStream.generate(this::number).limit(below(6)).toArray();
  }

  private DType dtype() {
    return pick(List.of(DType.values()));
  }

  private Shape shape() {
    return Shape.of(LongStream.of(numbers()).map(size -> Math.max(size, -1)).toArray());
  }

  private void change(FunctionDef.Builder function) {
    if (function.getNodeDefCount() == 0 || function.getSignature().getInputArgCount() == 0) {
      return;
    }
    NodeDef.Builder node = pick(function.getNodeDefBuilderList());
    int argument = below(function.getSignature().getInputArgCount());
    String value = function.getSignature().getInputArg(argument).getName();
    switch (below(8)) {
      case 0 -> node.setOp(pick(OPS));
      case 1 -> node.addInput(value);
      case 2 -> {
        List<String> inputs = new ArrayList<>(node.getInputList());
        Collections.rotate(inputs, 1);
        node.clearInput()
            .addAllInput(inputs.subList(Math.min(below(2), inputs.size()), inputs.size()));
      }
      case 3 -> {
        function.getSignatureBuilder().getInputArgBuilder(argument).setType(Protos.encode(dtype()));
        function.getNodeDefBuilderList().forEach(each -> each.removeAttr("T"));
      }
      case 4 ->
          function.putArgAttr(
              argument,
              FunctionDef.ArgAttrs.newBuilder()
                  .putAttr("_output_shapes", Protos.attribute(List.of(shape())))
                  .build());
      case 5 -> node.setOp("Const").clearInput().clearAttr().putAttr("value", constant());
      default -> {
        if (node.getAttrCount() > 0) {
          String name = pick(node.getAttrMap().keySet().stream().sorted().toList());
          node.putAttr(name, like(node.getAttrOrThrow(name)));
        }
      }
    }
  }

  private AttrValue constant() {
    HostArray values = HostArray.sizes(numbers());
    HostArray shaped =
        values.size() == 1 && below(2) == 0
            ? values.reshaped(Shape.of())
            : values.size() == 4 && below(2) == 0 ? values.reshaped(Shape.of(2, 2)) : values;
    return Protos.attribute(
        Readers.host(
            Literals.of(shaped).cast(pick(List.of(DType.INT32, DType.INT64, DType.FLOAT32)))));
  }

  private AttrValue like(AttrValue old) {
    return switch (old.getValueCase()) {
      case I -> Protos.attribute(number());
      case F -> Protos.attribute((float) number());
      case B -> Protos.attribute(!old.getB());
      case S ->
          Protos.attribute(
              pick(List.of("", "SAME", "VALID", "EXPLICIT", "NCHW", "REFLECT", "a...a,->a")));
      case TYPE -> Protos.attribute(dtype());
      case SHAPE -> Protos.attribute(shape());
      case TENSOR -> constant();
      default ->
          old.getList().getICount() == 0 || below(2) == 0
              ? Protos.attribute(numbers())
              : old.toBuilder()
                  .setList(
                      old.getList().toBuilder().setI(below(old.getList().getICount()), number()))
                  .build();
    };
  }

  /**
   * Lowers a library's first function, and if it is small, interprets it, compiles it and runs it.
   */
  static void call(FunctionDefLibrary library) {
    List<Definition> all = library.getFunctionList().stream().map(Definition::new).toList();
    Signature signature = all.get(0).signature();
    List<ValueType> types = new ArrayList<>();
    for (int i = 0; i < signature.inputNames().size(); i++) {
      types.add(
          signature.inputType(i) instanceof TensorType type && type.shape().hasRank()
              ? type.assuming(2)
              : TensorType.of(DType.FLOAT32, 2));
    }
    Library.Source functions = Library.Source.of(all);
    if (isSmall(Importer.lower(Library.link(all.get(0), functions), types))) {
      List<Tensor> arguments = types.stream().map(type -> sample((TensorType) type)).toList();
      for (Context context : List.of(Context.getDefault(), PLAIN)) {
        context.run(() -> RegisteredFunction.unlisted(all.get(0), functions).apply(arguments));
      }
    }
  }

  private static boolean isSmall(Graph graph) {
    return graph.nodes().size() < 500
        && Stream.concat(
                graph.parameters().stream(),
                graph.nodes().stream().flatMap(node -> node.results().stream()))
            .allMatch(
                value ->
                    !(value.type() instanceof TensorType type)
                        || !type.isStatic()
                        || type.shape().elementCount() <= MAX_ELEMENTS)
        && graph.nodes().stream()
            .flatMap(node -> node.op().regions().stream())
            .allMatch(FunctionEdits::isSmall);
  }

  private static Tensor sample(TensorType type) {
    HostArray array = HostArray.zeros(type);
    for (int i = 0; i < array.size() && type.dtype() != DType.STRING; i++) {
      array.setLong(i, (i + 1) % 3);
    }
    return Literals.of(array);
  }
}
