package dev.pantograph.runtime.internal.codegen;

import dev.pantograph.compiler.internal.kernel.Instruction;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.value.HostArray;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.objectweb.asm.Label;
import org.objectweb.asm.Type;
import org.objectweb.asm.commons.GeneratorAdapter;

/**
 * A {@link ProductTile} and its shape. It keeps the whole tile in registers, and stands for:
 *
 * <pre>{@code
 * for (int p = 0; p < depth; p++) {
 *   var b0 = load(right, rightOffset + p * columns), b1 = ...;
 *   var a = spread(left[p]);         c00 = a.fma(b0, c00); c01 = a.fma(b1, c01);
 *   a = spread(left[DEPTH + p]);     c10 = a.fma(b0, c10); ...
 * }
 * store(load(addend, outOffset & addendMask) + c00, out, outOffset); ...
 * }</pre>
 *
 * Each element is one chain of multiply-adds, so the shape of the tile does not affect the result.
 */
public record MicroKernel(ProductTile code, int rows, int columns) {
  private static final Map<DType, Tiered<MicroKernel>> TIERS = new ConcurrentHashMap<>();

  /**
   * The steps in one turn of the small vector tile's loop. C2 will not unroll a body this large
   * itself, and on a core that another thread shares, the loop's own instructions take the
   * multipliers' time. The large tile has less to gain, and unrolled it is too long for JDK 17 to
   * compile reliably.
   */
  private static final int UNROLLED_STEPS = 4;

  private static final int LEFT = 0;
  private static final int RIGHT = 1;
  private static final int RIGHT_OFFSET = 2;
  private static final int DEPTH = 3;
  private static final int ADDEND = 4;
  private static final int ADDEND_MASK = 5;
  private static final int OUT = 6;
  private static final int OUT_OFFSET = 7;
  private static final int OUT_STRIDE = 8;

  public static Tiered<MicroKernel> of(DType dtype) {
    return TIERS.computeIfAbsent(
        dtype,
        key ->
            new Tiered<>(
                "matmul of " + dtype,
                emit(dtype, false),
                () -> emit(dtype, VectorSyntax.multiplies(dtype)),
                kernel -> kernel.exercise(dtype)));
  }

  private Runnable exercise(DType dtype) {
    Object left = HostArray.allocate(dtype, rows * ProductTile.DEPTH);
    Object right = HostArray.allocate(dtype, columns * ProductTile.DEPTH);
    Object out = HostArray.allocate(dtype, rows * columns);
    return () -> {
      code.run(left, right, 0, 1, out, -1, out, 0, columns);
      code.run(left, right, 0, 8, out, -1, out, 0, columns);
      code.run(left, right, 0, 19, out, -1, out, 0, columns);
    };
  }

  private static MicroKernel emit(DType dtype, boolean vector) {
    GeneratedClass<ProductTile> generated =
        new GeneratedClass<>(vector ? "VectorProduct" : "PlainProduct", ProductTile.class);
    Syntax syntax = vector ? new VectorSyntax(generated, dtype) : new ScalarSyntax(generated.code);
    // C2 issues all of a step's loads before its arithmetic, so the sums, a row of the right panel
    // and a
    // column of the left must fit the registers together: 16, or 32 with AVX-512. The usual 6 by 2
    // spills.
    int rows = vector && Hardware.vectorBits() == 512 ? 8 : 4;
    int across = 2;
    int steps = vector && rows == 4 ? UNROLLED_STEPS : 1;
    new Writer(generated, syntax, dtype, rows, across, steps).write();
    return new MicroKernel(generated.instantiate(), rows, across * syntax.lanes(dtype));
  }

  /**
   * Writes the method, for a tile of {@code rows} by {@code across} values, and {@code steps} at a
   * time.
   */
  private record Writer(
      GeneratedClass<ProductTile> generated,
      Syntax syntax,
      DType dtype,
      int rows,
      int across,
      int steps) {
    void write() {
      GeneratorAdapter code = generated.code;
      ScalarSyntax scalar = new ScalarSyntax(code);
      int left = array(LEFT);
      int right = array(RIGHT);
      int addend = array(ADDEND);
      int out = array(OUT);
      syntax.spread(dtype, () -> scalar.push(dtype, 0));
      List<Integer> sums = generated.saveCopies(syntax.valueType(dtype), rows * across);
      code.push(0);
      int p = generated.save(Type.INT_TYPE);
      Label summed = code.newLabel();
      if (steps > 1) {
        generated.loop(
            p,
            () -> {
              code.loadArg(DEPTH);
              code.push(-steps);
              code.math(GeneratorAdapter.AND, Type.INT_TYPE);
            },
            steps,
            () -> {
              for (int ahead = 0; ahead < steps; ahead++) {
                if (ahead > 0) {
                  fence(p, ahead, summed);
                }
                step(left, right, p, ahead, sums);
              }
            });
      }
      generated.loop(p, () -> code.loadArg(DEPTH), 1, () -> step(left, right, p, 0, sums));
      code.mark(summed);
      for (int cell = 0; cell < sums.size(); cell++) {

        pushIndex(() -> code.loadArg(OUT_STRIDE), cell / across, OUT_OFFSET, cell % across);
        int index = generated.save(Type.INT_TYPE);
        int before =
            load(
                () -> {
                  code.loadLocal(addend);
                  code.loadLocal(index);
                  code.loadArg(ADDEND_MASK);
                  code.math(GeneratorAdapter.AND, Type.INT_TYPE);
                });
        syntax.apply(Binary.ADD, dtype, List.of(before, sums.get(cell)));
        syntax.store(
            dtype,
            save(),
            () -> {
              code.loadLocal(out);
              code.loadLocal(index);
            });
      }
    }

    /** Adds the products at position {@code p + ahead} of the inner axis to the sums. */
    private void step(int left, int right, int p, int ahead, List<Integer> sums) {
      GeneratorAdapter code = generated.code;
      int[] row = new int[across];
      for (int j = 0; j < across; j++) {
        int value = ahead * across + j;
        row[j] =
            load(
                () -> {
                  code.loadLocal(right);
                  pushIndex(
                      () -> code.loadLocal(p), across * syntax.lanes(dtype), RIGHT_OFFSET, value);
                });
      }
      for (int i = 0; i < rows; i++) {
        int start = i * ProductTile.DEPTH + ahead;
        int element =
            spread(
                () -> {
                  code.loadLocal(left);
                  code.loadLocal(p);
                  code.push(start);
                  code.math(GeneratorAdapter.ADD, Type.INT_TYPE);
                  code.arrayLoad(GeneratedClass.typeOf(dtype));
                });
        for (int j = 0; j < across; j++) {
          multiplyAdd(element, row[j], sums.get(i * across + j));
        }
      }
    }

    /**
     * A jump that is never taken, though C2 cannot know that. The sums are needed where it leads,
     * so this step's arithmetic stays ahead of it, and the next step's loads do not force them out
     * of their registers.
     */
    private void fence(int p, int number, Label summed) {
      GeneratorAdapter code = generated.code;
      code.loadLocal(p);
      code.push(ProductTile.DEPTH + number * steps);
      code.ifICmp(GeneratorAdapter.EQ, summed);
    }

    private void multiplyAdd(int a, int b, int sum) {
      if (Hardware.HAS_FMA && dtype.isFloating()) {
        syntax.apply(Instruction.MULTIPLY_ADD, dtype, List.of(a, b, sum), 0);
      } else {
        syntax.apply(Binary.MUL, dtype, List.of(a, b));
        syntax.apply(Binary.ADD, dtype, List.of(save(), sum));
      }
      generated.code.storeLocal(sum);
    }

    /** {@code variable * factor + offset + value * lanes}. */
    private void pushIndex(Runnable variable, int factor, int offsetArgument, int value) {
      GeneratorAdapter code = generated.code;
      variable.run();
      code.push(factor);
      code.math(GeneratorAdapter.MUL, Type.INT_TYPE);
      code.loadArg(offsetArgument);
      code.push(value * syntax.lanes(dtype));
      code.math(GeneratorAdapter.ADD, Type.INT_TYPE);
      code.math(GeneratorAdapter.ADD, Type.INT_TYPE);
    }

    private int array(int argument) {
      generated.code.loadArg(argument);
      generated.code.checkCast(GeneratedClass.arrayOf(dtype));
      return generated.save(GeneratedClass.arrayOf(dtype));
    }

    private int load(Runnable address) {
      syntax.load(dtype, address);
      return save();
    }

    private int spread(Runnable element) {
      syntax.spread(dtype, element);
      return save();
    }

    private int save() {
      return generated.save(syntax.valueType(dtype));
    }
  }
}
