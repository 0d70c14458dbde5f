package dev.pantograph.benchmarks;

import static java.util.Objects.requireNonNull;

import dev.pantograph.compiler.internal.kernel.Pairing;
import dev.pantograph.graph.DType;
import dev.pantograph.runtime.internal.codegen.LeftOrder;
import dev.pantograph.runtime.internal.codegen.MicroKernel;
import dev.pantograph.runtime.internal.codegen.ProductCode;
import dev.pantograph.runtime.internal.codegen.Warmer;
import java.util.concurrent.TimeUnit;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.BenchmarkMode;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.annotations.OperationsPerInvocation;
import org.openjdk.jmh.annotations.OutputTimeUnit;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.State;
import org.openjdk.jmh.annotations.Threads;

/**
 * What this machine can do at best, on all its cores: multiply-adds on operands in L1, and a copy
 * of what our workloads stream.
 */
@State(Scope.Thread)
@Threads(Threads.MAX)
@BenchmarkMode(Mode.Throughput)
@OutputTimeUnit(TimeUnit.NANOSECONDS)
public class PeakBenchmark {
  private static final int FLOPS = 1 << 22;
  private static final int FLOATS = 1 << 20;
  private static final int DEPTH = 128;

  private final MicroKernel kernel = warmKernel();
  private final float[] left = new float[LeftOrder.PANEL_SIZE];
  private final float[] right = new float[kernel.columns() * DEPTH];
  private final float[] tile = new float[kernel.rows() * kernel.columns()];
  private final float[] source = new float[FLOATS];

  private static MicroKernel warmKernel() {
    ProductCode code = ProductCode.of(Pairing.matmul(DType.FLOAT32), LeftOrder.BY_ROW);
    Warmer.await(code::promote);
    return requireNonNull(code.tiles(null, 1, false, 0)).tall();
  }

  /** An operation for each nanosecond is a GFLOP/s. */
  @Benchmark
  @OperationsPerInvocation(FLOPS)
  public float[] flops() {
    for (int done = 0; done < FLOPS; done += 2 * DEPTH * tile.length) {
      kernel.code().run(left, right, 0, DEPTH, tile, -1, tile, 0, kernel.columns(), 0);
    }
    return tile;
  }

  /** Bytes read and written, into a fresh array as every call must: a GB/s. */
  @Benchmark
  @OperationsPerInvocation(2 * Float.BYTES * FLOATS)
  public float[] bytes() {
    return source.clone();
  }
}
