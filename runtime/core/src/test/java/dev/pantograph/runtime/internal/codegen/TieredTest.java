package dev.pantograph.runtime.internal.codegen;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.pantograph.compiler.internal.kernel.Pairing;
import dev.pantograph.graph.DType;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** How the vector tier comes into use. */
class TieredTest {
  /** Allocates as vector code does: much at first, and then what C2 has left boxed. */
  private static final class Compiling implements Runnable {
    private final int boxes;
    private final Object[] escaped = new Object[64];
    private int runs;

    Compiling(int boxes) {
      this.boxes = boxes;
    }

    @Override
    public void run() {
      int count = runs++ < 100 ? escaped.length : boxes;
      for (int i = 0; i < count; i++) {
        escaped[i] = new float[8];
      }
    }
  }

  @BeforeEach
  void needsVectors() {
    assumeTrue(Hardware.hasVectors(), "this JVM has no vector tier");
  }

  /** Warms drafts that leave so many boxes each, and gives the number of the one that serves. */
  private static int draftInUse(int... boxes) {
    List<Runnable> drafts = new ArrayList<>();
    IntFunction<Runnable> write =
        number -> {
          drafts.add(new Compiling(boxes[number]));
          return drafts.get(number);
        };
    Tiered<Runnable> code = new Tiered<>("a test", () -> {}, write, draft -> draft);
    Warmer.await(code::promote);
    return drafts.indexOf(code.use(1));
  }

  @Test
  void codeThatStopsAllocatingIsWrittenOnce() {
    assertThat(draftInUse(0)).isZero();
  }

  @Test
  void codeThatStaysBoxedIsWrittenAgain() {
    assertThat(draftInUse(1, 2, 0)).isEqualTo(2);
  }

  @Test
  void aLaterDraftComputesTheSame() {
    Pairing pairing = Pairing.matmul(DType.INT32);
    MicroKernel tile = MicroKernel.emit(pairing, LeftOrder.BY_ROW, false, 2);
    int[] left = new int[LeftOrder.PANEL_SIZE];
    left[0] = 3;
    int[] right = IntStream.range(0, 3 * tile.columns()).toArray();
    int[] out = new int[tile.rows() * tile.columns()];
    tile.code().run(left, right, 0, 1, out, -1, out, 0, tile.columns(), 0);
    assertThat(out).startsWith(IntStream.range(0, tile.columns()).map(i -> 3 * i).toArray());
  }
}
