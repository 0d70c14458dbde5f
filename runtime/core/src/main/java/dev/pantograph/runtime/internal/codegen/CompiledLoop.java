package dev.pantograph.runtime.internal.codegen;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.ArrayBytes;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.runtime.internal.loop.Instruction;
import dev.pantograph.runtime.internal.loop.Loop;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A loop's code, in whichever tier is ready. All functions share it, and it lasts as long as one of
 * them uses it.
 */
public final class CompiledLoop {
  private static final Map<Loop, WeakReference<CompiledLoop>> CACHE = new WeakHashMap<>();

  private static final int SCALAR_SLOWDOWN = 8;

  /** The most grains in a row that has code of its own. */
  private static final int MAX_NARROW = 8;

  /** Keeps the cache's entry alive. */
  private final Loop key;

  private final LoopBody sequential;

  /**
   * For the columns that fill whole grains: one for rows of one grain, one for two, and so on. The
   * last takes any number. There are none if the loop has no vector form.
   */
  private final List<Tiered<LoopBody>> grains = new ArrayList<>();

  private final int grain;
  private final int cost;

  private CompiledLoop(Loop loop) {
    key = loop;
    Loop expanded = Expansion.expand(loop);
    DType lanes = lanesOf(loop);
    sequential = LoopEmitter.emit(expanded, DType.FLOAT32, LoopEmitter.Form.SEQUENTIAL);
    grain = lanes == null ? 1 : LoopBody.GRAIN_BYTES / ArrayBytes.width(lanes);
    cost = expanded.operations() * (lanes == null ? SCALAR_SLOWDOWN : 1);
    if (lanes != null) {
      LoopBody plain =
          loop.folds().isEmpty()
              ? sequential
              : LoopEmitter.emit(expanded, lanes, LoopEmitter.Form.STRIPED);
      for (int count = 1;
          count <= Math.min(MAX_NARROW, JvmTarget.INSTANCE.budget(loop.folds().size()) / 2 / cost);
          count++) {
        int width = count * grain;
        grains.add(
            new Tiered<>(
                expanded,
                plain,
                () -> LoopEmitter.emitNarrow(expanded, lanes, width),
                body -> exercise(body, width, width)));
      }
      grains.add(
          new Tiered<>(
              expanded,
              plain,
              () -> LoopEmitter.emit(expanded, lanes, LoopEmitter.Form.VECTOR),
              body -> exercise(body, grain, 5 * grain)));
    }
  }

  public static CompiledLoop of(Loop loop) {
    synchronized (CACHE) {
      WeakReference<CompiledLoop> known = CACHE.get(loop);
      CompiledLoop compiled = known == null ? null : known.get();
      if (compiled == null) {
        compiled = new CompiledLoop(loop);
        CACHE.remove(loop);
        CACHE.put(loop, new WeakReference<>(compiled));
      }
      return compiled;
    }
  }

  /** Roughly how many vector instructions a loop takes. */
  public int cost() {
    return cost;
  }

  /** The one dtype that a loop computes in, if all of it has a vector form. */
  private static @Nullable DType lanesOf(Loop loop) {
    List<DType> dtypes =
        loop.body().stream()
            .map(Instruction::dtype)
            .filter(dtype -> dtype != DType.BOOL)
            .distinct()
            .toList();
    return dtypes.size() == 1
            && VectorSyntax.hasLanes(dtypes.get(0))
            && loop.body().stream().allMatch(instruction -> vectorizes(instruction, loop))
        ? dtypes.get(0)
        : null;
  }

  private static boolean vectorizes(Instruction instruction, Loop loop) {
    if (instruction instanceof Instruction.Load load) {
      return load.access() != Instruction.Access.STRIDED;
    }
    if (instruction instanceof Instruction.Apply apply) {
      return JvmTarget.INSTANCE.vectorizes(
          apply.op(), loop.body().get(apply.arguments().get(apply.arguments().size() - 1)).dtype());
    }
    return instruction.dtype() != DType.BOOL; // Storing a mask boxes it.
  }

  /**
   * An argument for {@link #run}, with the folds' scratch in place and the ports left for the
   * caller to fill.
   */
  public Object[] newArrays(int rows) {
    return Stream.concat(
            key.ports().stream().map(port -> null),
            key.folds().stream()
                .map(
                    fold ->
                        HostArray.allocate(
                            fold.dtype(),
                            (LoopBody.STRIPE_BYTES + rows * LoopBody.GRAIN_BYTES)
                                / ArrayBytes.width(fold.dtype()))))
        .toArray();
  }

  /** See {@link LoopBody#run}. */
  public void run(Object[] arrays, int[] layout, int rows, int columns) {
    int whole = grains.isEmpty() ? 0 : columns & -grain;
    if (whole > 0) {
      tiersFor(rows, whole).use((long) rows * whole).run(arrays, layout, rows, 0, whole);
    }
    if (whole < columns) {
      sequential.run(arrays, layout, rows, whole, columns);
    }
  }

  /** Asks for the vector tier now, if a block of this shape would use it. */
  public void promote(int rows, int columns) {
    if (!grains.isEmpty() && columns >= grain) {
      tiersFor(rows, columns).promote();
    }
  }

  /** A lone row gains too little from code of its own, and its length often follows the batch's. */
  private Tiered<LoopBody> tiersFor(int rows, int columns) {
    int count = rows > 1 ? columns >> Integer.numberOfTrailingZeros(grain) : grains.size();
    return grains.get(Math.min(count, grains.size()) - 1);
  }

  /**
   * Takes every path through the code: C2 leaves out any that it has not seen, and would start over
   * on meeting one.
   */
  private Runnable exercise(LoopBody body, int narrowest, int widest) {
    Object[] arrays = newArrays(2);
    List<DType> ports = key.ports();
    IntStream.range(0, ports.size())
        .forEach(port -> arrays[port] = HostArray.allocate(ports.get(port), widest));
    int[] layout = new int[ports.size() * LoopBody.LAYOUT_ENTRIES];
    return () -> {
      for (Object array : arrays) {
        if (array instanceof boolean[] flags) {
          flags[0] = !flags[0];
        }
      }
      body.run(arrays, layout, 2, 0, narrowest);
      body.run(arrays, layout, 1, 0, Math.min(2 * narrowest, widest));
      body.run(arrays, layout, 1, 0, widest);
    };
  }
}
