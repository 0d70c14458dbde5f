package dev.pantograph.cli;

import static dev.pantograph.tracing.Ops.onDevice;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.onnx.internal.wire.ModelFile;
import dev.pantograph.runtime.Numpy;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.TracingContext;
import dev.pantograph.tracing.Variable;
import java.io.File;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class MainTest {
  @TempDir Path folder;
  private final StringWriter out = new StringWriter();
  private final StringWriter err = new StringWriter();

  /** Runs a command line in which {@code @} stands for the test's folder. */
  private int run(String arguments) {
    return Main.commandLine()
        .setOut(new PrintWriter(out, true))
        .setErr(new PrintWriter(err, true))
        .execute(
            Stream.of(arguments.split(" "))
                .map(word -> word.replace("@", folder + File.separator))
                .toArray(String[]::new));
  }

  @BeforeEach
  void writeFiles() {
    TracingContext trace = TracingContext.create("scale");
    Tensor x = trace.addParameter(TensorSpec.of(DType.FLOAT32, -1).named("x"));
    Tensor factor = trace.addParameter(TensorSpec.of(DType.FLOAT32).named("factor"));
    trace.finish(x.mul(factor).add(1)).writeTo(folder.resolve("f.pb"));
    Numpy.writeAll(
        folder.resolve("in.npz"),
        Map.of("factor", Tensor.scalar(3f), "x", Tensor.of(new float[] {1, 2})));
    TracingContext split = TracingContext.create("split");
    Variable v = split.addVariableParameter(TensorSpec.of(DType.FLOAT32).named("v"));
    split
        .finish(onDevice("CPU:0", v::read).add(onDevice("CPU:1", () -> v.mul(2))))
        .writeTo(folder.resolve("split.pb"));
    Numpy.write(folder.resolve("ten.npy"), Tensor.scalar(10f));
  }

  @Test
  void runPrintsItsResults() {
    assertThat(run("run @f.pb --inputs @in.npz --input factor=@ten.npy")).isZero();
    assertThat(out.toString().lines()).containsExactly("output_0: float32[2]", "[11. 21.]");
  }

  @Test
  void runTakesAFrozenGraphAndItsFetches() throws IOException {
    Files.writeString(
        folder.resolve("frozen.pbtxt"),
        """
        node { name: 'x' op: 'Placeholder' attr { key: 'dtype' value { type: DT_FLOAT } } }
        node { name: 'one' op: 'OnesLike' input: 'x' }
        node { name: 'factor' op: 'PlaceholderWithDefault' input: 'one' attr { key: 'dtype' value { type: DT_FLOAT } } }
        node { name: 'y' op: 'Mul' input: 'x' input: 'factor' }
        """);
    assertThat(run("run @frozen.pbtxt --fetch y --fetch one:0 --inputs @in.npz")).isZero();
    assertThat(out.toString().lines())
        .containsExactly("one:0: float32[2]", "[1. 1.]", "y: float32[2]", "[3. 6.]");
    assertThat(run("run @frozen.pbtxt --inputs @in.npz")).isOne();
    assertThat(err.toString()).contains("--fetch");
  }

  @Test
  void anOnnxFileKeepsItsOwnNames() throws IOException {
    ModelFile.Builder model = ModelFile.newBuilder();
    model.addOpsetsBuilder().setVersion(13);
    model
        .getGraphBuilder()
        .addNodesBuilder()
        .setOpType("Neg")
        .addInputs("in::0")
        .addOutputs("out/1");
    model
        .getGraphBuilder()
        .addInputsBuilder()
        .setName("in::0")
        .getKindBuilder()
        .getTensorBuilder()
        .setDtype(1);
    model.getGraphBuilder().addOutputsBuilder().setName("out/1");
    Files.write(folder.resolve("m.ONNX"), model.build().toByteArray());
    assertThat(run("run @m.ONNX --input in::0=@ten.npy")).isZero();
    assertThat(run("inspect @m.ONNX --input in::0=@ten.npy")).isZero();
    assertThat(out.toString()).contains("out/1: float32[]", "-10.", "onnx_model(in::0: f32[...])");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "x,factor,note\n  \n2,3,a\n",
        "Prices\n\nnote;FACTOR;X\n\"a,b\";3;2,0\n",
        "# factor x\n3.0e+00  2.0e+00\n"
      })
  void aTableFeedsEachInputFromTheColumnOfItsName(String table) throws IOException {
    Files.writeString(folder.resolve("t.csv"), table);
    assertThat(run("run @f.pb --table @t.csv")).isZero();
    assertThat(out.toString()).contains("[7.]");
  }

  @ParameterizedTest
  @ValueSource(strings = {"x in metres,factor used\n2,3\n", "x in metres, factor used\n2, 3\n"})
  void aWordInAColumnsNameIsNotAColumn(String table) throws IOException {
    Files.writeString(folder.resolve("t.csv"), table);
    assertThat(run("run @f.pb --table @t.csv")).isOne();
    assertThat(err.toString()).contains("no column called", "It has: x in metres,", "factor used");
  }

  @Test
  void columnsArePickedAndOrderedByName() throws IOException {
    Files.writeString(folder.resolve("t.csv"), "id,b,A\nu7,2,1\n");
    assertThat(run("run @f.pb --inputs @in.npz --input x=@t.csv --columns a,b")).isZero();
    assertThat(out.toString()).contains("[4. 7.]");
    assertThat(run("run @f.pb --inputs @in.npz --input x=@t.csv --columns x=a,c")).isOne();
    assertThat(run("run @f.pb --inputs @in.npz --input x=@t.csv --columns id")).isOne();
    assertThat(err.toString())
        .contains("no column called 'c'. It has: id, b, A", "line 2: column 'id' holds 'u7'");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "1.2005e+03 2.0e+00\n",
        "# a b\n1200.5   2\n",
        "a,b\n\"1,200.5\",2\n",
        "\"1,200.5\",2\n",
        "a;b\n1.200,5;2\n"
      })
  void spacesAndThousandsAreReadWhereTheyCanMeanOnlyOneThing(String table) throws IOException {
    Files.writeString(folder.resolve("t.txt"), table);
    assertThat(run("run @f.pb --inputs @in.npz --input x=@t.txt")).isZero();
    assertThat(out.toString()).contains("3602.5");
  }

  @Test
  void float64IsNarrowedAndAnUnusedArrayIsNotRead() throws IOException {
    Path archive = folder.resolve("wide.npz");
    Numpy.writeAll(
        archive, Map.of("factor", Tensor.scalar(3.0), "x", Tensor.of(new double[] {1, 2})));
    try (FileSystem zip = FileSystems.newFileSystem(archive)) {
      Files.writeString(zip.getPath("labels.npy"), "Python objects");
    }
    assertThat(run("run @f.pb --inputs @wide.npz")).isZero();
    assertThat(out.toString()).contains("float32[2]", "[4. 7.]");
    Numpy.write(folder.resolve("vast.npy"), Tensor.scalar(1e300));
    assertThat(run("run @f.pb --inputs @wide.npz --input factor=@vast.npy")).isOne();
    assertThat(err.toString()).contains("too large for float32");
  }

  @Test
  void runSavesItsResults() {
    assertThat(run("run @f.pb --inputs @in.npz --output @out.npz --interpret")).isZero();
    assertThat(Numpy.readAll(folder.resolve("out.npz")).get("output_0").toFloatArray())
        .containsExactly(4, 7);
  }

  @ParameterizedTest
  @ValueSource(strings = {"", " --scoped --fast-math"})
  void benchEndsWithALineOfJson(String options) {
    assertThat(run("bench @f.pb --inputs @in.npz --json" + options)).isZero();
    assertThat(out.toString().strip())
        .matches("\\{\"first_call_ms\": [0-9.]+, \"median_us\": [0-9.]+}");
  }

  @Test
  void inspectShowsTheSignatureTheGraphAndTheKernels() {
    assertThat(run("inspect @f.pb")).isZero();
    assertThat(out.toString())
        .contains(
            "scale(x: f32[?], factor: f32[]) -> (output_0: float32)", "= mul %0, %1", "{mul add}");
  }

  @Test
  void classpathPrintsOneLine() {
    assertThat(run("classpath")).isZero();
    assertThat(out.toString().lines()).containsExactly(System.getProperty("java.class.path"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "run @absent.pb | absent.pb: there is no such file",
        "run @in.npz | not a FunctionDef",
        "run @f.pb | needs the inputs [x, factor]",
        "run @f.pb --function other | It has: scale",
        "run @f.pb --inputs @f.pb | truncated or corrupt",
        "run @f.pb --inputs @in.npz --input y=@ten.npy | no input called 'y'",
        "run @f.pb --inputs @in.npz --input x=@ten.npy | must be f32[?]",
        "run @f.pb --inputs @in.npz --device TPU:3 | TPU:3",
        "run @f.pb --inputs @in.npz --output @no/out.npz | folder does not exist",
        "run @split.pb --input v=@ten.npy --cpu-devices 1 | no device matches /device:CPU:1",
        "devices --cpu-devices 0 | at least 1",
        "run @f.pb --frobnicate | --frobnicate"
      })
  void badInputGivesOnePlainMessage(String arguments, String cause) {
    assertThat(run(arguments)).isNotZero();
    assertThat(err.toString().lines())
        .singleElement()
        .asString()
        .startsWith("pantograph: ")
        .contains(cause);
    assertThat(out.toString()).isEmpty();
  }

  @Test
  void aFileGetsTheCpuDevicesThatItNames() {
    assertThat(run("run @split.pb --input v=@ten.npy")).isZero();
    assertThat(out.toString()).contains("30.0");
  }

  @Test
  void inspectShowsEachDeviceAndEachTransfer() {
    assertThat(run("inspect @split.pb")).isZero();
    assertThat(out.toString().replace("/job:localhost/replica:0/task:0/device:", ""))
        .contains("read %0 on CPU:0", "read %1 on CPU:1", "Steps on CPU:1")
        .containsOnlyOnce("transfer")
        .contains("f32[] from CPU:0 to CPU:1");
  }

  @Test
  void devicesListsThem() {
    assertThat(run("devices --cpu-devices 2")).isZero();
    assertThat(out.toString().lines().limit(2))
        .zipSatisfy(
            List.of("CPU:0", "CPU:1"), (line, name) -> assertThat(line).contains(name, "thread"));
  }

  @Test
  void devicesChecksThem() {
    assertThat(run("devices --check")).isZero();
    assertThat(out.toString())
        .containsPattern("convolutions +agrees")
        .containsPattern("[1-9][\\d.]* GB/s")
        .contains("GFLOP/s")
        .doesNotContain("FAILS");
    assertThatThrownBy(() -> DeviceCheck.verdict(new float[] {1, Float.NaN}, new float[] {1, 2}))
        .hasMessageContaining("element 1");
  }

  @Test
  void readsAndWritesTables() throws IOException {
    Files.writeString(folder.resolve("x.csv"), "Title\r\nx\r\n1\r\n2.5\r\n");
    assertThat(run("run @f.pb --input x=@x.csv --input factor=@ten.npy --output @y.csv")).isZero();
    assertThat(folder.resolve("y.csv")).hasContent("output_0\n11.0\n26.0\n");
    assertThat(run("run @f.pb --input x=@x.csv --input factor=@ten.npy --no-header")).isEqualTo(1);
    assertThat(err.toString()).contains("line 1", "'Title'");
  }

  @ParameterizedTest
  @CsvSource({
    "run @f.pb --inptus @in.npz, --inputs",
    "rnu @f.pb, run",
    "run @f.pb --function scael, scale",
    "run @f.pb --input facter=@ten.npy, factor"
  })
  void aMistypedNameSuggestsTheRightOne(String arguments, String meant) {
    assertThat(run(arguments)).isNotZero();
    assertThat(err.toString()).contains("Did you mean '" + meant + "'?");
  }

  @Test
  void aWorkerStartsOnlyOnATrustedNetwork() {
    assertThat(run("worker")).isEqualTo(1);
    assertThat(err.toString()).contains("no authentication", "--trusted-network");
  }

  @Test
  void helpHasExamples() {
    assertThat(run("run --help")).isZero();
    assertThat(out.toString()).contains("Examples:", "--input x=data.csv");
  }
}
