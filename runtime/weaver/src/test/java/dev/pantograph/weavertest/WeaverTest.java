package dev.pantograph.weavertest;

import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.runtime.Context;
import dev.pantograph.weaver.Weaver;
import java.io.IOException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Supplier;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class WeaverTest {
  private static final String PROGRAM =
      """
      import dev.pantograph.tracing.*;
      import java.util.*;

      public final class Program implements java.util.function.Supplier<List<Float>> {
        interface Doubling {
          @Traced default Tensor doubled(Tensor x) { return x.mul(2); }
        }

        record Offset(Tensor by) implements Doubling {
          @Traced Tensor moved(Tensor x) { return x.add(by); }
        }

        final Variable total = Variable.of(Tensor.scalar(0f));

        @Traced static Tensor grown(Tensor x, long limit) {
          while (x.lt(limit).isTrue()) { x = x.add(x); }
          return x;
        }

        @Traced private final void add(Tensor x) { total.assignAdd(grown(x, 10)); }

        @Traced float read() { return total.floatValue(); }

        public List<Float> get() {
          Program other = new Program();
          add(Tensor.scalar(1f));
          add(Tensor.scalar(3f));
          other.add(Tensor.scalar(5f));
          Offset offset = new Offset(grown(Tensor.scalar(1f), 3));
          return List.of(read(), other.read(), offset.doubled(offset.moved(Tensor.scalar(1f))).floatValue());
        }
      }
      """;

  @TempDir Path folder;

  @BeforeEach
  void compileAndWeave() throws IOException {
    Path source = Files.writeString(folder.resolve("Program.java"), PROGRAM);
    assertThat(
            ToolProvider.getSystemJavaCompiler()
                .run(
                    null,
                    null,
                    null,
                    "-proc:none",
                    "-cp",
                    System.getProperty("java.class.path"),
                    source.toString()))
        .isZero();
    Weaver.main(new String[] {folder.toString()});
  }

  /** Runs the program, and gives the functions that it compiled. */
  private List<String> run() throws Exception {
    try (URLClassLoader loader = new URLClassLoader(new URL[] {folder.toUri().toURL()});
        Context context = Context.create()) {
      Supplier<?> program =
          (Supplier<?>) loader.loadClass("Program").getConstructor().newInstance();
      Object results = context.call(program);
      assertThat(results).isEqualTo(List.of(28f, 10f, 10f));
      return context.functionNames();
    }
  }

  @Test
  void everyKindOfMethodRunsCompiledOnTheBoundContext() throws Exception {
    assertThat(run())
        .map(name -> name.split("_", -1)[0])
        .contains("add", "doubled", "grown", "moved", "read");
  }

  @Test
  void weavingAgainChangesNothing() throws IOException {
    byte[] once = Files.readAllBytes(folder.resolve("Program.class"));
    Weaver.main(new String[] {folder.toString()});
    assertThat(folder.resolve("Program.class")).hasBinaryContent(once);
  }

  @Test
  void aPropertyMakesMethodsEager() throws Exception {
    System.setProperty("pantograph.eager", "true");
    try {
      assertThat(run()).isEmpty();
    } finally {
      System.clearProperty("pantograph.eager");
    }
  }
}
