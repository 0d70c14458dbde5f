package dev.pantograph.runtime.internal.codegen;

import dev.pantograph.compiler.internal.kernel.Pairing;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.HostArray;
import java.util.List;
import java.util.stream.IntStream;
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
public record MicroKernel(ProductTile code, int rows, int columns, int fences) {
  /** The values in a row of the tile. */
  private static final int ACROSS = 2;

  /** A taller tile and a column of its left panel do not fit 16 registers together. */
  private static final int ROWS_THAT_FIT = 4;

  /**
   * The steps in one turn of the loop. C2 will not unroll a body this large itself, and on a core
   * that another thread shares, the loop's own instructions take the multipliers' time. With three,
   * JDK 17 spills the sums in some of its compilations.
   */
  private static final int STEPS = 2;

  /** The steps of a run in the warm-up, where C2 learns how rarely the loop is left. */
  private static final int REHEARSED_STEPS = 24;

  private static final int LEFT = 0;
  private static final int RIGHT = 1;
  private static final int RIGHT_OFFSET = 2;
  private static final int DEPTH = 3;
  private static final int ADDEND = 4;
  private static final int ADDEND_MASK = 5;
  private static final int OUT = 6;
  private static final int OUT_OFFSET = 7;
  private static final int OUT_STRIDE = 8;
  private static final int FIRST_STEP = 9;

  /**
   * A tall one has all the rows that the registers have room for: 6 of 16 registers, and 8 of
   * AVX-512's 32.
   */
  static MicroKernel emit(Pairing pairing, LeftOrder order, boolean tall, int draft) {
    GeneratedClass<ProductTile> generated =
        new GeneratedClass<>("VectorProduct", ProductTile.class);
    Syntax syntax = new VectorSyntax(generated, pairing.dtype(), draft);
    Writer writer;
    if (!pairing.isMatmul()) {
      writer = new Writer(generated, syntax, pairing, order, ROWS_THAT_FIT, 1);
    } else if (!tall) {
      writer = new Writer(generated, syntax, pairing, order, ROWS_THAT_FIT, ROWS_THAT_FIT);
    } else if (Hardware.vectorBits() == 512) {
      writer = new Writer(generated, syntax, pairing, order, 8, 8);
    } else {
      writer = new Writer(generated, syntax, pairing, order, 6, 2);
    }
    return writer.write();
  }

  /** The step at which a fence is taken, which no real product is deep enough to reach. */
  private static int stepOf(int fence) {
    return ProductTile.DEPTH + (fence + 1) * REHEARSED_STEPS;
  }

  /** It leaves the loop in every way. */
  Runnable exercise(DType dtype) {
    int deepest = stepOf(fences);
    Object left =
        HostArray.allocate(
            dtype, LeftOrder.PANEL_SIZE + deepest * LeftOrder.BY_COLUMN.columnStride());
    Object right = HostArray.allocate(dtype, columns * deepest);
    Object out = HostArray.allocate(dtype, rows * columns);
    int[] depths = {1, 2, REHEARSED_STEPS - 1, REHEARSED_STEPS, 2 * REHEARSED_STEPS};
    return () -> {
      for (int depth : depths) {
        code.run(left, right, 0, depth, out, -1, out, 0, columns, 0);
      }
      for (int fence = 0; fence < fences; fence++) {
        int step = stepOf(fence);
        code.run(left, right, 0, step + 2 * STEPS, out, -1, out, 0, columns, step - 6 * STEPS);
      }
    };
  }

  /** Writes the method. */
  private static final class Writer {
    private final GeneratedClass<ProductTile> generated;
    private final GeneratorAdapter code;
    private final Syntax syntax;
    private final PairingWriter arithmetic;
    private final DType dtype;
    private final LeftOrder order;
    private final int rows;

    /** The rows between two fences. */
    private final int rowsAtOnce;

    /** Local variables. */
    private final int left;

    private final int right;
    private final int p;
    private final List<Integer> sums;

    private final Label summed;
    private int fences;

    Writer(
        GeneratedClass<ProductTile> generated,
        Syntax syntax,
        Pairing pairing,
        LeftOrder order,
        int rows,
        int rowsAtOnce) {
      this.generated = generated;
      this.code = generated.code;
      this.syntax = syntax;
      arithmetic = new PairingWriter(generated, syntax, pairing);
      this.dtype = pairing.dtype();
      this.order = order;
      this.rows = rows;
      this.rowsAtOnce = rowsAtOnce;

      left = generated.arrayArgument(LEFT, dtype);
      right = generated.arrayArgument(RIGHT, dtype);
      syntax.spread(dtype, () -> new ScalarSyntax(code).push(dtype, arithmetic.identity()));
      sums = generated.saveCopies(syntax.valueType(dtype), rows * ACROSS);
      code.loadArg(FIRST_STEP);
      p = generated.save(Type.INT_TYPE);
      summed = code.newLabel();
    }

    MicroKernel write() {
      int addend = generated.arrayArgument(ADDEND, dtype);
      int out = generated.arrayArgument(OUT, dtype);
      generated.loop(
          p, () -> code.loadArg(DEPTH), STEPS, () -> IntStream.range(0, STEPS).forEach(this::step));
      code.mark(summed);
      for (int cell = 0; cell < sums.size(); cell++) {
        arithmetic.combine(load(address(addend, cell, true)), sums.get(cell));
      }
      // Loads with no store between them miss the cache together, rather than one after another.
      for (int cell = 0; cell < sums.size(); cell++) {
        syntax.store(dtype, sums.get(cell), address(out, cell, false));
      }
      return new MicroKernel(generated.instantiate(), rows, ACROSS * syntax.lanes(dtype), fences);
    }

    private Runnable address(int array, int cell, boolean masked) {
      return () -> {
        code.loadLocal(array);
        pushIndex(() -> code.loadArg(OUT_STRIDE), cell / ACROSS, OUT_OFFSET, cell % ACROSS);
        if (masked) {
          code.loadArg(ADDEND_MASK);
          code.math(GeneratorAdapter.AND, Type.INT_TYPE);
        }
      };
    }

    /** Adds the products at position {@code p + ahead} of the inner axis to the sums. */
    private void step(int ahead) {
      if (ahead > 0) {
        leaveIfDone(ahead);
      }
      int[] row = new int[ACROSS];
      for (int j = 0; j < ACROSS; j++) {
        int value = ahead * ACROSS + j;
        row[j] =
            load(
                () -> {
                  code.loadLocal(right);
                  pushIndex(
                      () -> code.loadLocal(p), ACROSS * syntax.lanes(dtype), RIGHT_OFFSET, value);
                });
      }
      for (int i = 0; i < rows; i++) {
        if (i > 0 && i % rowsAtOnce == 0) {
          fence();
        }
        int element = spreadLeft(i * order.rowStride() + ahead * order.columnStride());
        for (int j = 0; j < ACROSS; j++) {
          arithmetic.accumulate(element, row[j], sums.get(i * ACROSS + j));
        }
      }
    }

    private int spreadLeft(int offset) {
      syntax.spread(
          dtype,
          () -> {
            code.loadLocal(left);
            code.loadLocal(p);
            code.push(order.columnStride());
            code.math(GeneratorAdapter.MUL, Type.INT_TYPE);
            code.push(offset);
            code.math(GeneratorAdapter.ADD, Type.INT_TYPE);
            code.arrayLoad(GeneratedClass.typeOf(dtype));
          });
      return save();
    }

    /**
     * A jump that only the warm-up takes. C2 issues all of a block's loads before its arithmetic.
     * The sums are needed where the jump leads, so the arithmetic stays ahead of it, and later
     * loads do not force them out of their registers. A jump that had never been taken would become
     * a trap, and JDK 17 then spills the sums in about half of its compilations.
     */
    private void fence() {
      code.loadLocal(p);
      code.push(stepOf(fences++));
      code.ifICmp(GeneratorAdapter.EQ, summed);
    }

    /** Ends a turn after so many steps, if those were the last. It serves as a fence too. */
    private void leaveIfDone(int steps) {
      code.loadLocal(p);
      code.loadArg(DEPTH);
      code.push(steps);
      code.math(GeneratorAdapter.SUB, Type.INT_TYPE);
      code.ifICmp(GeneratorAdapter.EQ, summed);
    }

    /** {@code variable * factor + offset + value * lanes}. */
    private void pushIndex(Runnable variable, int factor, int offsetArgument, int value) {
      variable.run();
      code.push(factor);
      code.math(GeneratorAdapter.MUL, Type.INT_TYPE);
      code.loadArg(offsetArgument);
      code.push(value * syntax.lanes(dtype));
      code.math(GeneratorAdapter.ADD, Type.INT_TYPE);
      code.math(GeneratorAdapter.ADD, Type.INT_TYPE);
    }

    private int load(Runnable address) {
      syntax.load(dtype, address);
      return save();
    }

    private int save() {
      return generated.save(syntax.valueType(dtype));
    }
  }
}
