package dev.pantograph.test;

import static dev.pantograph.tracing.Ops.softmax;
import static dev.pantograph.tracing.Ops.tanh;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.Message;
import dev.pantograph.compiler.internal.kernel.Kernel;
import dev.pantograph.graph.DType;
import dev.pantograph.proto.NodeDef;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.JitFunction;
import dev.pantograph.runtime.internal.codegen.Warmer;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.RandomKey;
import dev.pantograph.tracing.Tensor;
import java.io.File;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.ejml.data.DMatrixRMaj;
import org.ejml.dense.row.CommonOps_DDRM;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.objectweb.asm.ClassReader;
import org.objectweb.asm.commons.GeneratorAdapter;
import org.objectweb.asm.tree.ClassNode;

/** Pantograph in JVMs that are set up in other ways than the tests' own. */
class HostTest {
  private static final String PROGRAM =
      """
      import dev.pantograph.runtime.*;
      import dev.pantograph.tracing.*;

      public class Sum {
        float scale = 1;

        @Traced
        public Tensor add(Tensor a, Tensor b) { Tensor sum = a; for (int i = 0; i < b.get(0).floatValue(); i++) { sum = sum.add(b.div(3)); } return Ops.round(sum).mul(scale); }

        public static String both(Context context) {
          Sum sum = context.instantiate(Sum.class);
          Tensor a = Tensor.of(new float[] {1, 2});
          Tensor b = Tensor.of(new float[] {3, 4});
          Tensor first = sum.add(a, b);
          sum.scale = 2;
          return first + " " + context.jit((Tensor x) -> sum.add(x, b)).apply(a);
        }

        public static void main(String[] arguments) { System.out.println(both(Context.create())); }
      }
      """;
  private static final String RESULTS = "[4. 6.] [ 8. 12.]";

  @TempDir Path folder;

  private Path source() throws IOException {
    return Files.writeString(folder.resolve("Sum.java"), PROGRAM);
  }

  @Test
  void aSingleFileProgramNeedsNoFlagAndNoTemporaryFolder() throws Exception {
    assertThat(
            ChildJvm.run(
                folder,
                "java",
                "-Djava.io.tmpdir=" + folder.resolve("absent"),
                source().toString()))
        .contains(RESULTS);
  }

  @Test
  void inJShell() throws Exception {
    Path script = Files.writeString(folder.resolve("sum.jsh"), PROGRAM + "Sum.main(null)\n/exit\n");
    assertThat(
            ChildJvm.run(
                folder,
                "jshell",
                "--execution",
                "local",
                "-J-Djava.util.prefs.userRoot=" + folder,
                "-J-cp",
                "-J" + System.getProperty("java.class.path"),
                script.toString()))
        .contains(RESULTS);
  }

  @Test
  void underAChildClassLoader() throws Exception {
    assertThat(
            javax.tools.ToolProvider.getSystemJavaCompiler()
                .run(
                    null,
                    null,
                    null,
                    "-proc:none",
                    "-cp",
                    System.getProperty("java.class.path"),
                    source().toString()))
        .isZero();
    try (URLClassLoader loader = new URLClassLoader(new URL[] {folder.toUri().toURL()});
        Context context = Context.create()) {
      assertThat(loader.loadClass("Sum").getMethod("both", Context.class).invoke(null, context))
          .isEqualTo(RESULTS);
    }
  }

  /**
   * This JDK and every one beside it compiles the program, with and without debug information, and
   * runs it.
   */
  @ParameterizedTest
  @ValueSource(strings = {"-g", "-g:none"})
  void fromEachInstalledJavac(String debug) throws Exception {
    try (Stream<Path> homes = Files.list(Path.of(System.getProperty("java.home")).getParent())) {
      List<Path> jdks =
          Stream.concat(
                  Stream.of(Path.of(System.getProperty("java.home"))),
                  homes.filter(HostTest::isModernJdk))
              .distinct()
              .toList();
      for (Path home : jdks) {
        ChildJvm.run(
            folder, home.resolve("bin/javac").toString(), debug, "-proc:none", source().toString());
        assertThat(
                ChildJvm.run(
                    folder,
                    home.resolve("bin/java").toString(),
                    "-cp",
                    System.getProperty("java.class.path") + File.pathSeparator + folder,
                    "Sum"))
            .contains(RESULTS);
      }
    }
  }

  /** From JDK 17 on, a JDK's release file lists the Vector API. */
  private static boolean isModernJdk(Path home) {
    try {
      return !Files.isSymbolicLink(home)
          && Files.isExecutable(home.resolve("bin/javac"))
          && Files.readString(home.resolve("release")).contains("jdk.incubator.vector");
    } catch (IOException noRelease) {
      return false;
    }
  }

  @Test
  void inANamedModule() throws Exception {
    String modules =
        Stream.of(
                Context.class,
                Tensor.class,
                Kernel.class,
                DType.class,
                NodeDef.class,
                Message.class,
                ClassReader.class,
                ClassNode.class,
                GeneratorAdapter.class,
                DMatrixRMaj.class,
                CommonOps_DDRM.class,
                Nullable.class)
            .map(type -> type.getProtectionDomain().getCodeSource().getLocation().getPath())
            .collect(joining(File.pathSeparator));
    Files.writeString(folder.resolve("Sum.java"), "package sums;\n" + PROGRAM);
    Files.writeString(
        folder.resolve("module-info.java"),
        "module sums { requires dev.pantograph.runtime; opens sums; }");
    ChildJvm.run(
        folder, "javac", "-proc:none", "-p", modules, "-d", "out", "Sum.java", "module-info.java");
    assertThat(
            ChildJvm.run(
                folder, "java", "-p", modules + File.pathSeparator + "out", "-m", "sums/sums.Sum"))
        .contains(RESULTS);
  }

  /** Prints a digest of kernels of each kind, once they are in their last tier. */
  static final class Kernels {
    static String digest() {
      return Stream.of(DType.FLOAT32, DType.FLOAT64)
          .map(
              dtype -> {
                Tensor x = RandomKey.of(1).normal(67, 1531).cast(dtype);
                JitFunction<Tensor, List<Tensor>> function =
                    Context.getDefault().jit(Kernels::results);
                function.warmUp(x);
                return function.apply(x).stream()
                    .map(result -> Arrays.hashCode(result.cast(DType.FLOAT64).toDoubleArray()))
                    .toList()
                    .toString();
              })
          .collect(joining(" ", "digest ", ""));
    }

    private static List<Tensor> results(Tensor x) {
      Tensor stepped = x;
      for (int turn = 0; turn < x.max().cast(DType.INT32).intValue(); turn++) {
        stepped = tanh(stepped.mul(1.5).add(x));
      }
      return List.of(
          softmax(tanh(x).matmul(x.transpose())).add(x.sum()),
          softmax(x.mul(40)),
          Ops.exp(x).sum(0),
          Ops.where(x.gt(0), Ops.log(x), Ops.sin(x.mul(1e5))).max(1),
          Ops.erf(x.mul(Ops.range(1531).cast(x.dtype()))),
          x.add(RandomKey.of(2).normal(67, 1531).cast(x.dtype())),
          Ops.square(x.expandDims(1).sub(x)).sum(2),
          stepped);
    }

    public static void main(String[] arguments) {
      System.out.println(digest());
    }

    private Kernels() {}
  }

  @Test
  void withoutTheVectorModuleTheBitsAreTheSameAndOneLineNamesTheFlag() throws Exception {
    assertThat(ChildJvm.run(folder, "java", "-D" + Warmer.SKIP + "=true", Kernels.class.getName()))
        .contains(Kernels.digest())
        .containsOnlyOnce("--add-modules jdk.incubator.vector");
  }
}
