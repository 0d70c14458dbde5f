package dev.pantograph.conformance;

import static dev.pantograph.tracing.Ops.softmax;
import static dev.pantograph.tracing.Ops.sort;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.gpu.internal.device.GpuDevice;
import dev.pantograph.gpu.internal.driver.Accelerator;
import dev.pantograph.gpu.internal.driver.Capabilities;
import dev.pantograph.gpu.internal.driver.DiskCache;
import dev.pantograph.gpu.internal.driver.Driver;
import dev.pantograph.gpu.internal.source.KernelCode;
import dev.pantograph.graph.internal.exporting.ExportedFunction;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.opencl.internal.driver.DeviceInfo;
import dev.pantograph.opencl.internal.driver.Inventory;
import dev.pantograph.opencl.internal.driver.OpenClDriver;
import dev.pantograph.runtime.internal.device.Program;
import dev.pantograph.tracing.RandomKey;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.internal.dispatch.Literals;
import dev.pantograph.tracing.internal.dispatch.Readers;
import java.io.IOException;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The back end on a real driver that is made to have other limits, and on its cache of kernels. */
@Lengthy
class GpuDriverTest {
  private static final Tensor X = RandomKey.of(1).uniform(68, 44);

  @TempDir private Path folder;

  private final List<KernelCode> built = new ArrayList<>();
  private Accelerator accelerator;

  /** The first device, opened anew. Its kernels may have only so many work items in a group. */
  private GpuDevice open(Path cacheFolder, int argumentBytes, int kernelGroupSize) {
    Gpu.options();
    DeviceInfo info = Inventory.get().devices().get(0);
    Capabilities real = info.capabilities();
    Capabilities limited =
        new Capabilities(
            real.name(),
            real.description(),
            real.identity(),
            real.computeUnits(),
            real.maxGroupSize(),
            real.memoryBytes(),
            real.maxBufferBytes(),
            argumentBytes,
            real.hasDoubles());
    DiskCache cache = new DiskCache(cacheFolder, real.identity());
    Driver driver = new OpenClDriver(info, cache);
    InvocationHandler limiting =
        (proxy, method, arguments) -> {
          if (arguments != null && arguments[0] instanceof KernelCode code) {
            if (code.groupSize() > kernelGroupSize) {
              throw new Driver.GroupTooLarge(kernelGroupSize);
            }
            built.add(code);
          }
          return method.invoke(driver, arguments);
        };
    built.clear();
    accelerator =
        new Accelerator(
            limited,
            (Driver)
                Proxy.newProxyInstance(
                    Driver.class.getClassLoader(), new Class<?>[] {Driver.class}, limiting),
            cache);
    return new GpuDevice(0, limited, () -> accelerator);
  }

  private static Tensor product(Tensor x) {
    return x.matmul(x.transpose());
  }

  private GpuDevice open(Path cacheFolder) {
    return open(cacheFolder, 1024, Integer.MAX_VALUE);
  }

  private static Supplier<HostArray> compile(
      GpuDevice device, UnaryOperator<List<Tensor>> function, List<Tensor> arguments) {
    Graph graph =
        ((ExportedFunction) new Sample("f", List.of(), function).trace(arguments, false)).graph();
    List<Datum> values =
        arguments.stream().map(argument -> device.receive(Readers.host(argument))).toList();
    Program program = device.compile(graph, Operand.typesOf(values));
    return () -> (HostArray) program.run(values).get(0).onHost();
  }

  private static Supplier<HostArray> compile(
      GpuDevice device, UnaryOperator<Tensor> function, Tensor x) {
    return compile(device, in -> List.of(function.apply(in.get(0))), List.of(x));
  }

  private static void check(GpuDevice device, UnaryOperator<Tensor> function) {
    Agreement.assertAgree(
        "result", Literals.of(compile(device, function, X).get()), function.apply(X));
  }

  @Test
  void aKernelThatCannotFillAGroupIsWrittenForASmallerOne() {
    check(open(null, 1024, 48), x -> sort(softmax(product(x)), 1));
    assertThat(built).extracting(KernelCode::groupSize).containsOnly(32);
  }

  @Test
  void noKernelTakesMoreArgumentsThanTheDriverAllows() {
    List<Tensor> inputs =
        IntStream.range(0, 20).mapToObj(i -> RandomKey.of(i).uniform(3, 4 + i, 5)).toList();
    UnaryOperator<List<Tensor>> function =
        in -> List.of(in.stream().map(x -> x.get(":, 1:4")).reduce(Tensor::add).orElseThrow());
    Agreement.assertAgree(
        "result",
        Literals.of(compile(open(null, 128, 256), function, inputs).get()),
        function.apply(inputs).get(0));
    assertThat(built)
        .hasSizeGreaterThan(1)
        .allSatisfy(
            code ->
                assertThat(
                        8 * (code.text().split("restrict", -1).length - 1)
                            + 4 * code.integers().size())
                    .isLessThanOrEqualTo(128));
  }

  @Test
  void everyTileGivesTheSameBits() {
    GpuDevice device = open(null);
    HostArray expected = compile(device, GpuDriverTest::product, X).get();
    KernelCode first = built.get(0);
    for (int choice = 1; choice < 3; choice++) {
      accelerator.choices().remember(first, choice);
      assertThat(compile(device, GpuDriverTest::product, X).get()).matches(expected::contentEquals);
    }
    assertThat(built).extracting(KernelCode::text).doesNotHaveDuplicates().hasSize(3);
  }

  @Test
  void aHotProductIsTimedOnceForItsDevice() {
    Tensor x = RandomKey.of(2).uniform(512, 512);
    Supplier<HostArray> call = compile(open(folder), GpuDriverTest::product, x);
    KernelCode first = built.get(0);
    HostArray expected = call.get();
    assertThat(accelerator.choices().among(first)).isEqualTo(-1);
    IntStream.range(0, 10).forEach(i -> assertThat(call.get()).matches(expected::contentEquals));
    int choice = accelerator.choices().among(first);
    open(folder);
    assertThat(accelerator.choices().among(first)).isEqualTo(choice).isNotNegative();
  }

  @Test
  void aKernelIsBuiltOnceAndADamagedOneAgain() throws IOException {
    check(open(folder), Tensor::neg);
    Path entry;
    try (Stream<Path> entries = Files.list(folder)) {
      entry = entries.findFirst().orElseThrow();
    }
    FileTime old = FileTime.fromMillis(0);
    Files.setLastModifiedTime(entry, old);
    check(open(folder), Tensor::neg);
    assertThat(Files.getLastModifiedTime(entry)).isEqualTo(old);

    byte[] bytes = Files.readAllBytes(entry);
    bytes[bytes.length / 2] ^= 1;
    Files.setLastModifiedTime(Files.write(entry, bytes), old);
    check(open(folder), Tensor::neg);
    assertThat(Files.getLastModifiedTime(entry)).isNotEqualTo(old);
  }

  @Test
  void aCacheThatCannotBeWrittenCostsOnlyTime() throws IOException {
    check(open(Files.createFile(folder.resolve("file")).resolve("kernels")), Tensor::neg);
  }
}
