package dev.pantograph.conformance;

import static dev.pantograph.tracing.Ops.allReduce;
import static dev.pantograph.tracing.Ops.exp;
import static dev.pantograph.tracing.Ops.ones;
import static dev.pantograph.tracing.Ops.range;
import static dev.pantograph.tracing.Ops.zeros;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.pantograph.examples.Digits;
import dev.pantograph.examples.ParallelDigits;
import dev.pantograph.gpu.internal.driver.Accelerator;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException;
import dev.pantograph.opencl.internal.driver.Inventory;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.ParallelDevice;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.TensorScope;
import dev.pantograph.tracing.Variable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.LongSupplier;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What the back end does to a whole process, and what it says where it cannot work. */
class GpuProcessTest {
  private static void needPocl() {
    Gpu.options();
    Assumptions.assumeTrue(
        Inventory.get().devices().stream().allMatch(device -> device.version().contains("PoCL")),
        "the devices are not PoCL's");
  }

  static final class Signals {
    private static volatile int zero;

    public static void main(String[] arguments) {
      try (Context context = Gpu.options().build()) {
        System.out.println(Gpu.on(context, () -> exp(zeros(3, 3)).sum()).floatValue());
      }
      System.out.println(catchThrowable(() -> System.out.println(1 / zero)));
      int[][] rows = new int[1][];
      System.out.println(catchThrowable(() -> System.out.println(rows[zero].length)));
    }

    private Signals() {}
  }

  @Test
  void javasOwnFaultsStillThrow() throws IOException, InterruptedException {
    Gpu.options();
    assertThat(new Child().run(Signals.class))
        .contains("9.0", "ArithmeticException", "NullPointerException");
  }

  /** Only LLVM would catch SIGSYS. It lets go of it again on the JVM's next SIGSEGV. */
  static final class WatchedBuild {
    private static final long SIGSYS = 1L << 30;

    public static void main(String[] arguments) throws IOException {
      try (Context context = Gpu.options().build()) {
        CompletableFuture<Float> sum =
            CompletableFuture.supplyAsync(
                () -> Gpu.on(context, () -> exp(zeros(3, 3)).sum()).floatValue());
        boolean caught = false;
        while (!sum.isDone()) {
          String mask = Files.readString(Path.of("/proc/self/status")).split("SigCgt:\\s*", -1)[1];
          caught |= (Long.parseUnsignedLong(mask, 0, 16, 16) & SIGSYS) != 0;
        }
        System.out.println(
            sum.join() + (caught ? " with LLVM's handlers" : " with Java's handlers"));
      }
    }

    private WatchedBuild() {}
  }

  @Test
  void buildingAKernelLeavesJavasSignalHandlers() throws IOException, InterruptedException {
    needPocl();
    Assumptions.assumeTrue(Files.exists(Path.of("/proc/self/status")), "there is no /proc");
    assertThat(new Child().with("POCL_KERNEL_CACHE", "0").run(WatchedBuild.class))
        .contains("9.0 with Java's handlers");
  }

  static final class Ask {
    public static void main(String[] arguments) {
      try (Context context = Context.create()) {
        System.out.println(context.devices().size() + " device");
        System.out.println(catchThrowable(() -> Gpu.on(context, () -> zeros(3))).getMessage());
      }
    }

    private Ask() {}
  }

  @Test
  void withoutALibraryAskingForAGpuSaysWhy() throws IOException, InterruptedException {
    assertThat(new Child().option("-Dorg.lwjgl.opencl.libname=no-such-library").run(Ask.class))
        .contains("1 device", "no device matches", "did not load");
  }

  @Test
  void withoutADriverAskingForAGpuSaysWhy(@TempDir Path empty)
      throws IOException, InterruptedException {
    needPocl();
    assertThat(new Child().with("OCL_ICD_VENDORS", empty.toString()).run(Ask.class))
        .contains("1 device", "no OpenCL driver");
  }

  @Test
  void aCpuIsNoGpuUnlessAsked() throws IOException, InterruptedException {
    needPocl();
    assertThat(new Child().run(Ask.class)).contains("1 device", "PANTOGRAPH_OPENCL_DEVICES=all");
  }

  static final class TwoDevices {
    public static void main(String[] arguments) {
      try (Context context = Gpu.options().build()) {
        ParallelDevice parallel = ParallelDevice.create(context, "GPU:0", "GPU:1");
        Fn<Tensor, Tensor> function = context.jit(x -> allReduce(x.add(1)));
        Tensor shards =
            parallel.shard(range(2000).cast(DType.FLOAT32).floorMod(1000).reshape(2, 1000));
        List<Accelerator> both =
            Inventory.get().devices().stream().map(Inventory.get()::open).toList();
        LongSupplier moved =
            () ->
                both.stream()
                    .map(Accelerator::activity)
                    .mapToLong(done -> done.bytesUploaded() + done.bytesDownloaded())
                    .sum();
        assertThat(parallel.unpack(function.apply(shards))).hasSize(2);
        long before = moved.getAsLong();
        List<Tensor> sums = parallel.unpack(function.apply(shards));
        System.out.println(moved.getAsLong() - before + " bytes through the heap");
        sums.forEach(
            sum -> System.out.println(sum.backingDevice() + " has " + sum.toFloatArray()[999]));
      }
    }

    private TwoDevices() {}
  }

  @Test
  @Lengthy
  void anAllReduceBetweenGpusStaysOffTheHeap() throws IOException, InterruptedException {
    needPocl();
    assertThat(new Child().with("POCL_DEVICES", "pthread pthread").run(TwoDevices.class).lines())
        // Those are each member's number for the collective.
        .contains("8 bytes through the heap")
        .anyMatch(line -> line.endsWith("GPU:0 has 2000.0"))
        .anyMatch(line -> line.endsWith("GPU:1 has 2000.0"));
  }

  static final class TrainsOnTwo {
    public static void main(String[] arguments) {
      try (Context context = Gpu.options().build()) {
        ParallelDevice parallel = ParallelDevice.create(context, "GPU:0", "GPU:1");
        Variable weights = parallel.run(() -> Variable.of(zeros(300)));
        Function<Tensor, Tensor> update =
            shards -> {
              Tensor total = allReduce(shards.sum(0).mul(2));
              weights.assignAdd(total);
              return total.sum();
            };
        UnaryOperator<Tensor> eager =
            batch -> {
              Tensor shards = parallel.shard(batch);
              return parallel.unpack(parallel.run(() -> update.apply(shards))).get(1);
            };
        Fn<Tensor, Tensor> whole = context.jit(eager::apply);
        Fn<Tensor, Tensor> perComponent = context.jit(update::apply);
        UnaryOperator<Tensor> apart =
            batch -> parallel.unpack(perComponent.apply(parallel.shard(batch))).get(1);
        for (UnaryOperator<Tensor> form :
            List.<UnaryOperator<Tensor>>of(whole::apply, apart, eager)) {
          long live = 0;

          for (int i = 0; i < 12; i++) {
            live = i == 2 ? context.liveBytes() : live;
            try (TensorScope unused = TensorScope.open()) {
              System.out.println(form.apply(ones(4, 300)).floatValue() / 300);
            }
          }
          long garbage = Math.max(0, context.liveBytes() - live);
          float weight = parallel.unpack(weights).get(1).toFloatArray()[0];
          System.out.println(weight + " with " + garbage + " bytes of garbage");
        }
      }
    }

    private TrainsOnTwo() {}
  }

  @Test
  @Lengthy
  void aDataParallelStepInAScopeLeavesNoGarbage() throws IOException, InterruptedException {
    needPocl();
    assertThat(new Child().with("POCL_DEVICES", "pthread pthread").run(TrainsOnTwo.class).lines())
        .contains(
            "8.0",
            "96.0 with 0 bytes of garbage",
            "192.0 with 0 bytes of garbage",
            "288.0 with 0 bytes of garbage");
  }

  static final class Fill {
    public static void main(String[] arguments) {
      try (Context context = Gpu.options().build()) {
        List<Tensor> held = new ArrayList<>();
        Throwable full =
            catchThrowable(
                () ->
                    IntStream.range(0, 100)
                        .forEach(i -> held.add(Gpu.on(context, () -> ones(25_000_000)))));
        System.out.println(((PantographException) full).code() + " after " + held.size());
        held.clear();
        System.out.println(
            IntStream.range(0, 12)
                .mapToDouble(i -> Gpu.on(context, () -> ones(25_000_000)).get(9).floatValue())
                .sum());
      }
    }

    private Fill() {}
  }

  @Test
  @Lengthy
  void aFullDeviceRefusesAndThenRecovers() throws IOException, InterruptedException {
    needPocl();
    assertThat(new Child().with("POCL_MEMORY_LIMIT", "1").run(Fill.class))
        .contains("RESOURCE_EXHAUSTED after 10", "12.0");
  }

  static final class NearlyFillInScopes {
    public static void main(String[] arguments) {
      try (Context context = Gpu.options().build()) {
        Runnable fill =
            () -> {
              try (TensorScope unused = TensorScope.open()) {
                Stream.generate(() -> Gpu.on(context, () -> ones(25_000_000)))
                    .limit(9)
                    .toList()
                    .forEach(held -> System.out.print(held.get(9).floatValue() + " "));
              }
            };
        System.out.println(Gpu.during(fill).collections() + Gpu.during(fill).collections());
      }
    }

    private NearlyFillInScopes() {}
  }

  @Test
  @Lengthy
  void aScopeAsksForNoCollectionWhileThereIsRoom() throws IOException, InterruptedException {
    needPocl();
    assertThat(new Child().with("POCL_MEMORY_LIMIT", "1").run(NearlyFillInScopes.class).lines())
        .contains("1.0 ".repeat(18) + "0");
  }

  @Test
  @Lengthy
  void theDigitsExamplesLearnThere(@TempDir Path folder) throws IOException, InterruptedException {
    Gpu.options();
    Child child = new Child().with("PANTOGRAPH_OPENCL_DEVICES", "all");
    assertThat(child.run(Digits.class, folder.resolve("digits.pb").toString(), "GPU:0"))
        .containsPattern("test accuracy: 0\\.9[5-9]")
        .contains("same predictions");
    assertThat(child.run(ParallelDigits.class, "CPU:0", "GPU:0"))
        .containsPattern("test accuracy: 0\\.9")
        .containsPattern("weights: \\d\\.\\de-0[5-9]");
  }
}
