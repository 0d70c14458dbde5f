package dev.pantograph.runtime.internal.codegen;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.HostArray;
import org.objectweb.asm.Type;
import org.objectweb.asm.commons.GeneratorAdapter;

/**
 * A {@link RunCopy} for runs too short to repay a call of {@link System#arraycopy}. It stands for:
 *
 * <pre>{@code
 * for (int lane = 0; lane < length; lane += lanes) {
 *   for (int run = 0; run < runs; run++) {
 *     store(load(from, start + run * stride + lane), to, target + run * targetStride + lane);
 *   }
 * }
 * }</pre>
 *
 * It moves two vectors of a run at a time while it can, which is a row of a {@link ProductTile}.
 */
final class VectorCopy {
  private static final int FROM = 0;
  private static final int TO = 3;
  private static final int RUNS = 6;
  private static final int LENGTH = 7;

  private VectorCopy() {}

  static Tiered<RunCopy> of(DType dtype) {
    return new Tiered<>(
        "copy of " + dtype,
        VectorCopy::exactly,
        draft -> emit(dtype, draft),
        copy -> exercise(copy, dtype));
  }

  private static void exactly(
      Object from,
      int start,
      int stride,
      Object to,
      int target,
      int targetStride,
      int runs,
      int length) {
    for (int run = 0; run < runs; run++) {
      System.arraycopy(from, start + run * stride, to, target + run * targetStride, length);
    }
  }

  private static Runnable exercise(RunCopy copy, DType dtype) {
    Object array = HostArray.allocate(dtype, ProductTile.DEPTH);
    return () -> {
      copy.run(array, 0, 1, array, 0, 1, 1, 1);
      copy.run(array, 0, 1, array, 0, 1, 6, 32);
      copy.run(array, 0, 1, array, 0, 1, 6, 33);
    };
  }

  private static RunCopy emit(DType dtype, int draft) {
    GeneratedClass<RunCopy> generated = new GeneratedClass<>("VectorCopy", RunCopy.class);
    GeneratorAdapter code = generated.code;
    Syntax syntax = new VectorSyntax(generated, dtype, draft);
    int from = generated.arrayArgument(FROM, dtype);
    int to = generated.arrayArgument(TO, dtype);
    int lanes = syntax.lanes(dtype);
    int lane = generated.counter();
    for (int vectors : new int[] {2, 1}) {
      generated.loop(
          lane,
          () -> {
            code.loadArg(LENGTH);
            code.push((vectors - 1) * lanes);
            code.math(GeneratorAdapter.SUB, Type.INT_TYPE);
          },
          vectors * lanes,
          () -> {
            int run = generated.counter();
            generated.loop(
                run,
                () -> code.loadArg(RUNS),
                1,
                () -> {
                  for (int vector = 0; vector < vectors; vector++) {
                    int ahead = vector * lanes;
                    syntax.load(dtype, () -> pushAddress(code, from, FROM, run, lane, ahead));
                    syntax.store(
                        dtype,
                        generated.save(syntax.valueType(dtype)),
                        () -> pushAddress(code, to, TO, run, lane, ahead));
                  }
                });
          });
    }
    generated.forbidInlining();
    return generated.instantiate();
  }

  /** An array's start and stride are the arguments after it. */
  private static void pushAddress(
      GeneratorAdapter code, int array, int argument, int run, int lane, int ahead) {
    code.loadLocal(array);
    code.loadArg(argument + 1);
    code.loadLocal(lane);
    code.math(GeneratorAdapter.ADD, Type.INT_TYPE);
    code.loadArg(argument + 2);
    code.loadLocal(run);
    code.math(GeneratorAdapter.MUL, Type.INT_TYPE);
    code.math(GeneratorAdapter.ADD, Type.INT_TYPE);
    code.push(ahead);
    code.math(GeneratorAdapter.ADD, Type.INT_TYPE);
  }
}
