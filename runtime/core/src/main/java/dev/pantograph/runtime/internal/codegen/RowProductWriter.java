package dev.pantograph.runtime.internal.codegen;

import dev.pantograph.compiler.internal.kernel.Pairing;
import dev.pantograph.graph.DType;
import java.util.List;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.objectweb.asm.Type;
import org.objectweb.asm.commons.GeneratorAdapter;

/**
 * Emits a {@link RowProduct}. JDK 17 vectorizes a loop only if it is short and has one index for
 * all of its arrays, which is why each row is an array. The innermost loop stands for:
 *
 * <pre>{@code
 * for (int j = 0; j < width; j++) {
 *   sums0[j] = fma(a02, right2[j], fma(a01, right1[j], fma(a00, right0[j], sums0[j])));
 *   sums1[j] = ...
 * }
 * }</pre>
 */
final class RowProductWriter {
  /** The most steps along the inner axis that such a loop has room for. */
  private static final int STEPS = 3;

  private static final int LEFT = 0;
  private static final int RIGHT = 1;
  private static final int DEPTH = 2;
  private static final int SUMS = 3;
  private static final int HEIGHT = 4;
  private static final int WIDTH = 5;
  private static final int ADDEND = 6;
  private static final int ADDEND_MASK = 7;
  private static final int OUT = 8;
  private static final int OUT_OFFSET = 9;
  private static final int OUT_STRIDE = 10;

  private final GeneratedClass<RowProduct> generated =
      new GeneratedClass<>("PlainProduct", RowProduct.class);
  private final GeneratorAdapter code = generated.code;
  private final ScalarSyntax syntax = new ScalarSyntax(code);
  private final PairingWriter arithmetic;
  private final DType dtype;
  private final LeftOrder order;
  private final boolean transposed;

  private RowProductWriter(Pairing pairing, LeftOrder order, boolean transposed) {
    arithmetic = new PairingWriter(generated, syntax, pairing);
    dtype = pairing.dtype();
    this.order = order;
    this.transposed = transposed;
  }

  /**
   * @param transposed whether the operands have changed places, so that each row that it computes
   *     is a column of the result
   */
  static RowProduct emit(Pairing pairing, LeftOrder order, boolean transposed) {
    // Each further op of a pair, such as a distance's subtraction, takes the room of one step.
    boolean fuses = pairing.summedProduct() != null && Hardware.hasFma();
    int steps = fuses ? (int) Math.max(1, STEPS + 1 - pairing.opCount()) : 1;
    return new RowProductWriter(pairing, order, transposed).write(steps);
  }

  private RowProduct write(int steps) {
    int left = generated.arrayArgument(LEFT, dtype);
    List<Integer> sums =
        IntStream.range(0, RowProduct.ROWS).mapToObj(i -> row(SUMS, () -> code.push(i))).toList();
    alongRow(
        column -> {
          syntax.push(dtype, arithmetic.identity());
          int identity = generated.save(syntax.valueType(dtype));
          sums.forEach(row -> syntax.store(dtype, identity, address(row, column)));
        });
    int p = generated.counter();
    if (steps > 1) {
      generated.loop(
          p,
          () -> {
            code.loadArg(DEPTH);
            add(1 - steps);
          },
          steps,
          () -> advance(left, p, steps, sums));
    }
    generated.loop(p, () -> code.loadArg(DEPTH), 1, () -> advance(left, p, 1, sums));
    finish();
    return generated.instantiate();
  }

  private void advance(int left, int p, int steps, List<Integer> sums) {
    List<Integer> right =
        IntStream.range(0, steps)
            .mapToObj(
                step ->
                    row(
                        RIGHT,
                        () -> {
                          code.loadLocal(p);
                          add(step);
                        }))
            .toList();
    List<Integer> factors =
        IntStream.range(0, sums.size() * steps)
            .mapToObj(
                i ->
                    load(
                        () -> {
                          code.loadLocal(left);
                          code.loadLocal(p);
                          code.push(order.columnStride());
                          code.math(GeneratorAdapter.MUL, Type.INT_TYPE);
                          add(i / steps * order.rowStride() + i % steps * order.columnStride());
                        }))
            .toList();
    alongRow(
        column -> {
          List<Integer> elements = right.stream().map(row -> load(address(row, column))).toList();
          List<Integer> totals = sums.stream().map(row -> load(address(row, column))).toList();
          for (int i = 0; i < factors.size(); i++) {
            int factor = factors.get(i);
            int element = elements.get(i % steps);
            arithmetic.accumulate(
                transposed ? element : factor,
                transposed ? factor : element,
                totals.get(i / steps));
          }
          IntStream.range(0, sums.size())
              .forEach(i -> syntax.store(dtype, totals.get(i), address(sums.get(i), column)));
        });
  }

  private void finish() {
    int addend = generated.arrayArgument(ADDEND, dtype);
    int out = generated.arrayArgument(OUT, dtype);
    int i = generated.counter();
    generated.loop(
        i,
        () -> code.loadArg(HEIGHT),
        1,
        () -> {
          int sums = row(SUMS, () -> code.loadLocal(i));
          alongRow(
              column -> {
                code.loadLocal(transposed ? column : i);
                code.loadArg(OUT_STRIDE);
                code.math(GeneratorAdapter.MUL, Type.INT_TYPE);
                code.loadArg(OUT_OFFSET);
                code.math(GeneratorAdapter.ADD, Type.INT_TYPE);
                code.loadLocal(transposed ? i : column);
                code.math(GeneratorAdapter.ADD, Type.INT_TYPE);
                int index = generated.save(Type.INT_TYPE);
                int sum = load(address(sums, column));
                arithmetic.combine(
                    load(
                        () -> {
                          address(addend, index).run();
                          code.loadArg(ADDEND_MASK);
                          code.math(GeneratorAdapter.AND, Type.INT_TYPE);
                        }),
                    sum);
                syntax.store(dtype, sum, address(out, index));
              });
        });
  }

  /** {@code body} is given the local variable of the column. */
  private void alongRow(IntConsumer body) {
    int column = generated.counter();
    generated.loop(column, () -> code.loadArg(WIDTH), 1, () -> body.accept(column));
  }

  /** A new local variable with one of an argument's arrays. */
  private int row(int argument, Runnable index) {
    code.loadArg(argument);
    index.run();
    code.arrayLoad(Type.getType(Object.class));
    code.checkCast(GeneratedClass.arrayOf(dtype));
    return generated.save(GeneratedClass.arrayOf(dtype));
  }

  private Runnable address(int array, int index) {
    return () -> {
      code.loadLocal(array);
      code.loadLocal(index);
    };
  }

  private int load(Runnable address) {
    syntax.load(dtype, address);
    return generated.save(syntax.valueType(dtype));
  }

  private void add(int amount) {
    code.push(amount);
    code.math(GeneratorAdapter.ADD, Type.INT_TYPE);
  }
}
