package dev.pantograph.runtime.internal.codegen;

import dev.pantograph.compiler.internal.kernel.Array;
import dev.pantograph.compiler.internal.kernel.Kernel;
import dev.pantograph.compiler.internal.kernel.Lanes;
import dev.pantograph.compiler.internal.kernel.Stmt;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.runtime.internal.device.RecentlyUsed;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The code of a loop that kernels {@link Stmt.Call call}, in whichever tier is ready. */
final class SharedLoop {
  private static final RecentlyUsed<Kernel, SharedLoop> CACHE = new RecentlyUsed<>(4096);

  /** The most grains in a row that has code of its own. */
  private static final int MAX_NARROW = 8;

  /** Room in a warm-up's arrays for offsets, and for an accumulation's partial results. */
  private static final int SLACK = 256;

  /** Fewer lanes do not repay the copies of {@link Stages}. */
  private static final int MIN_STAGED = 128;

  private final Kernel kernel;

  /** What stands in for the vector tier where the JVM lacks that. */
  private @Nullable Tiered<KernelBody> staged;

  private final KernelBody sequential;

  /**
   * For the lanes that fill whole grains: first for any number of them, then for rows of one grain,
   * of two, and so on. There are none if the loop has no vector form.
   */
  private final List<Tiered<KernelBody>> tiers = new ArrayList<>();

  private final int grain;

  /** Where the arguments have the number of rows. */
  private final int rowsAt;

  /** Whether doing a lane twice is harmless, so that the last vector may overlap the one before. */
  private final boolean repeatable;

  private SharedLoop(Kernel kernel) {
    this.kernel = kernel;
    rowsAt = kernel.arrays().size();
    LoopShape shape = LoopShape.of(kernel);
    sequential = LoopEmitter.plain(shape, LoopEmitter.Form.SEQUENTIAL);
    grain = shape.hasLanes() ? Lanes.grain(shape.dtype()) : 1;
    repeatable = shape.isRepeatable();
    if (shape.hasLanes()) {
      KernelBody plain =
          shape.folds().isEmpty() ? sequential : LoopEmitter.plain(shape, LoopEmitter.Form.STRIPED);
      if (!Hardware.HAS_VECTOR_API && Stages.of(shape) != null) {
        staged =
            Tiered.ifFaster(
                kernel,
                plain,
                draft -> LoopEmitter.plain(shape, LoopEmitter.Form.STAGED),
                body -> exercise(body, Strips.LENGTH / 2, Strips.LENGTH));
      }
      for (int count = 0;
          count <= Math.min(MAX_NARROW, shape.budget() / 2 / shape.operations());
          count++) {
        int width = count * grain;
        tiers.add(
            new Tiered<>(
                kernel,
                plain,
                draft ->
                    VectorSyntax.compiles(shape) ? LoopEmitter.vector(shape, width, draft) : plain,
                body ->
                    width == 0 ? exercise(body, grain, 5 * grain) : exercise(body, width, width)));
      }
    }
  }

  static SharedLoop of(Kernel kernel) {
    return CACHE.get(kernel, SharedLoop::new);
  }

  /**
   * Generated code calls this. See {@link KernelBody#run}, and for {@code width}, {@link
   * Stmt.Call}.
   */
  void run(Object[] arrays, int[] arguments, SharedLoop[] unused, int lanes, int width) {
    int whole = tiers.isEmpty() ? 0 : lanes & -grain;
    if (whole > 0) {
      Tiered<KernelBody> tier = tierFor(width);
      KernelBody body = tier.use((long) arguments[rowsAt] * whole);
      // Rows of a new width need not wait for their own code.
      body = tier.isWarm() || !tiers.get(0).isWarm() ? body : tiers.get(0).use(0);
      body =
          staged == null || whole < MIN_STAGED
              ? body
              : staged.use((long) arguments[rowsAt] * whole);
      body.run(arrays, arguments, unused, 0, 0, whole);
      if (whole < lanes && repeatable && tier.isWarm()) {
        body.run(arrays, arguments, unused, 0, lanes - grain, lanes);
        return;
      }
    }
    if (whole < lanes) {
      sequential.run(arrays, arguments, unused, 0, whole, lanes);
    }
  }

  /** Asks for the vector tier now, if rows of this width would use it. */
  void promote(int width) {
    if (!tiers.isEmpty() && (width == 0 || width >= grain)) {
      tierFor(width).promote();
    }
    if (staged != null) {
      staged.promote();
    }
  }

  private Tiered<KernelBody> tierFor(int width) {
    int count = width >> Integer.numberOfTrailingZeros(grain);
    return tiers.get(count >= tiers.size() || (repeatable && count * grain != width) ? 0 : count);
  }

  private int furthestDisplacement(Array array) {
    return Stmt.within(kernel.body())
        .flatMap(statement -> statement.terms().stream())
        .flatMap(Term::parts)
        .mapToInt(
            term ->
                term instanceof Term.Load load && load.array().equals(array)
                    ? load.displacement()
                    : 0)
        .max()
        .orElse(0);
  }

  /**
   * Takes every path through the code: C2 leaves out any that it has not seen, and would start over
   * on meeting one. Integers are 1, which is a safe offset, index and divisor.
   */
  private Runnable exercise(KernelBody body, int narrowest, int widest) {
    Object[] arrays =
        kernel.arrays().stream()
            .map(
                array -> {
                  HostArray values =
                      HostArray.zeros(
                          TensorType.of(
                              array.stored(), widest + SLACK + furthestDisplacement(array)));
                  IntStream.range(0, array.stored().isInteger() ? values.size() : 0)
                      .forEach(i -> values.setLong(i, 1));
                  return values.storage();
                })
            .toArray();
    List<DType> scalars =
        kernel.scalars().stream()
            .flatMap(
                scalar ->
                    Collections.nCopies(
                        GeneratedClass.typeOf(scalar.dtype()).getSize(), scalar.dtype())
                        .stream())
            .toList();
    int[] arguments =
        IntStream.concat(
                IntStream.range(0, arrays.length),
                scalars.stream().mapToInt(dtype -> dtype.isInteger() ? 1 : 0))
            .toArray();
    int[] flags =
        IntStream.range(0, scalars.size())
            .filter(i -> scalars.get(i) == DType.BOOL)
            .map(i -> arrays.length + i)
            .toArray();
    SharedLoop[] none = {};
    return () -> {
      for (Object array : arrays) {
        if (array instanceof boolean[] mask) {
          Arrays.fill(mask, 0, 8, !mask[0]);
        }
      }
      for (int flag : flags) {
        arguments[flag] ^= 1;
      }
      arguments[arrays.length] = 2;
      body.run(arrays, arguments, none, 0, 0, narrowest);
      arguments[arrays.length] = 1;
      body.run(arrays, arguments, none, 0, 0, Math.min(2 * narrowest, widest));
      body.run(arrays, arguments, none, 0, 0, widest);
      if (!repeatable) {
        // A new size may be the first to leave some lanes over.
        sequential.run(arrays, arguments, none, 0, 1, grain);
      }
    };
  }
}
