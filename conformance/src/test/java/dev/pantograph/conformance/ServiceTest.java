package dev.pantograph.conformance;

import static dev.pantograph.conformance.Models.assertFails;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.Shape;
import dev.pantograph.onnx.OnnxModel;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.Numpy;
import dev.pantograph.runtime.TracedFunction;
import dev.pantograph.savedmodel.SavedModel;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Spec;
import dev.pantograph.tracing.Tensor;
import java.io.File;
import java.io.IOException;
import java.lang.ref.WeakReference;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;
import org.jetbrains.kotlin.cli.jvm.K2JVMCompiler;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What a service that embeds Pantograph needs of it. */
class ServiceTest {
  private final Context context = Context.getDefault();

  @TempDir Path folder;

  @Test
  void buffersAreReadAndWrittenFromTheirPositionInTheirOrder() {
    ByteBuffer bytes = ByteBuffer.allocateDirect(9).order(ByteOrder.BIG_ENDIAN).put((byte) 7);
    Tensor.of(new float[] {1, -2}).copyTo(bytes);
    assertThat(bytes.getFloat(5)).isEqualTo(-2);
    assertThat(bytes.remaining()).isZero();
    float[] array = {9, 9, 9};
    Tensor.copyOf(bytes.position(1), DType.FLOAT32, Shape.of(2, 1)).copyTo(array);
    assertThat(array).containsExactly(1, -2, 9);
    assertThat(
            Tensor.copyOf(
                    bytes.position(0).order(ByteOrder.LITTLE_ENDIAN), DType.UINT16, Shape.of())
                .cast(DType.INT32)
                .intValue())
        .isEqualTo(0x3F07);
    assertFails(Code.INVALID_ARGUMENT, () -> Ops.ones(2).copyTo(bytes), "8 bytes", "7 left");
    assertFails(Code.INVALID_ARGUMENT, () -> Ops.ones(4).copyTo(array), "array of 3");
  }

  @Test
  void aModelLoadsFromAJar() throws IOException {
    String name = "examples_and_vocabulary";
    try (FileSystem jar =
            FileSystems.newFileSystem(folder.resolve("app.jar"), Map.of("create", true));
        Stream<Path> files = Files.walk(Models.FOLDER.resolve(name))) {
      for (Path file : files.toList()) {
        Files.copy(file, jar.getPath(Models.FOLDER.relativize(file).toString()));
      }
      Files.write(jar.getPath("m.onnx"), OnnxFiles.external(1, "w", 0));
      Files.write(jar.getPath("w"), new byte[] {0, 0, 0, 0x40});
    }
    try (FileSystem jar = FileSystems.newFileSystem(folder.resolve("app.jar"))) {
      SavedModel.Signature signature =
          SavedModel.load(context, jar.getPath(name)).signature("serving_default");
      signature.warmUp(Map.of());
      Agreement.assertAgree(
          name,
          signature.call(Models.inputs(name)).get("score"),
          Numpy.readAll(Models.FOLDER.resolve(name + ".out.npz")).get("score"));
      assertThat(
              OnnxModel.load(context, jar.getPath("m.onnx"))
                  .call(Map.of("x", Ops.ones(1)))
                  .get("y")
                  .floatValue())
          .isEqualTo(2);
    }
  }

  @Test
  void aParallelStreamRunsOnTheTracingThread() {
    List<Integer> factors = IntStream.range(0, 64).boxed().toList();
    assertThat(
            context
                .jit(
                    (Tensor x) ->
                        factors.parallelStream()
                            .map(factor -> x.mul(factor))
                            .reduce(Tensor::add)
                            .orElseThrow())
                .apply(Tensor.scalar(1f))
                .floatValue())
        .isEqualTo(2016);
  }

  static Tensor negated(@Spec(shape = {-1}) Tensor x) {
    return x.neg();
  }

  @Test
  void aSpecThatLacksADTypeIsNamed() {
    assertFails(
        Code.INVALID_ARGUMENT,
        () -> context.function(ServiceTest.class, "negated").trace(),
        "the @Spec of 'x' has no dtype");
  }

  @Test
  @Lengthy
  void aRecordingHasTracesWithTheirReasonsCompilationsAndSlowCalls() throws IOException {
    try (Recording recording = new Recording()) {
      recording.enable("dev.pantograph.SlowCall").withThreshold(Duration.ZERO);
      recording.start();
      TracedFunction function = context.function(ServiceTest.class, "negated");
      function.call(Ops.ones(3));
      function.call(Tensor.of(new int[] {1, 2}));
      recording.dump(folder.resolve("events.jfr"));
    }
    Map<String, List<RecordedEvent>> events =
        RecordingFile.readAllEvents(folder.resolve("events.jfr")).stream()
            .filter(
                event ->
                    event.hasField("function") && event.getString("function").equals("negated"))
            .collect(Collectors.groupingBy(event -> event.getEventType().getName()));
    assertThat(events.get("dev.pantograph.Trace"))
        .hasSize(2)
        .anyMatch(event -> event.getString("reason").contains("from f32[?] to i32[?]"));
    assertThat(events.get("dev.pantograph.Compilation"))
        .anyMatch(event -> event.getString("types").equals("[f32[3]]"));
    assertThat(events.get("dev.pantograph.SlowCall")).hasSize(2);
  }

  @Test
  @Lengthy
  void kotlinsDataClassesAreStructures() throws Exception {
    Path source =
        Files.writeString(
            folder.resolve("Steps.kt"),
            """
            import dev.pantograph.runtime.Context
            import dev.pantograph.tracing.*

            data class State(@Spec(shape = [-1]) val x: Tensor, val turns: Int)

            class Steps : java.util.function.Supplier<String> {
              fun run(first: State): State {
                var state = first
                while (state.x.sum().lt(10).isTrue) state = state.copy(x = state.x.mul(2), turns = state.turns + 1)
                return state
              }

              override fun get(): String {
                val function = Context.getDefault().function(this, "run")
                val turns = (2L..5L).map { function.call<State>(State(Ops.ones(it), 0)).turns }
                return "$turns in ${function.traceCount()} trace"
              }
            }
            """);
    assertThat(
            new K2JVMCompiler()
                .exec(
                    System.err,
                    "-no-stdlib",
                    "-no-reflect",
                    "-nowarn",
                    "-jvm-target",
                    "17",
                    "-cp",
                    System.getProperty("java.class.path"),
                    "-d",
                    folder.toString(),
                    source.toString())
                .getCode())
        .isZero();
    try (URLClassLoader loader = new URLClassLoader(new URL[] {folder.toUri().toURL()})) {
      assertThat(((Supplier<?>) loader.loadClass("Steps").getConstructor().newInstance()).get())
          .isEqualTo("[3, 2, 2, 1] in 1 trace");
    }
  }

  @Test
  @Lengthy
  void aBundledCopyIsCollectedOnceItIsUndeployed() throws Exception {
    assumeTrue(
        Runtime.version().feature() >= 21,
        "JDK 17 itself keeps the last loader whose records it compared.");
    assertThat(new Child().option("-XX:SoftRefLRUPolicyMSPerMB=0").run(Redeploy.class))
        .contains("collected");
  }

  /** Serves a request from a loader with its own Pantograph, on a thread that lives on. */
  public static final class Redeploy {
    private Redeploy() {}

    public static void serve() {
      try (Context context = Context.create()) {
        System.out.println(context.jit((Tensor x) -> x.matmul(x).sum()).apply(Ops.ones(64, 64)));
      }
    }

    private static WeakReference<ClassLoader> deploy() throws Exception {
      List<URL> path = new ArrayList<>();
      for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
        path.add(Path.of(entry).toUri().toURL());
      }
      try (URLClassLoader loader =
          new URLClassLoader(path.toArray(URL[]::new), ClassLoader.getPlatformClassLoader())) {
        Method serve = loader.loadClass(Redeploy.class.getName()).getMethod("serve");
        serve.setAccessible(true);
        serve.invoke(null);
        return new WeakReference<>(loader);
      }
    }

    public static void main(String[] arguments) throws Exception {
      WeakReference<ClassLoader> loader = deploy();
      for (int i = 0; i < 200 && !loader.refersTo(null); i++) {
        System.gc();
        Thread.sleep(250);
      }
      System.out.println(loader.refersTo(null) ? "collected" : "reachable");
    }
  }
}
