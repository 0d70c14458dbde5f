package dev.pantograph.compiler.internal.size;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Sizes as a flat list of arithmetic, so that a call finds all of them in well under a microsecond.
 * It may be shared once nothing more is added.
 */
public final class SizeTable {
  private enum Code {
    CONSTANT,
    SYMBOL,
    PORTION,
    ADD,
    MULTIPLY,
    FLOOR_DIV,
    MIN,
    MAX
  }

  /** The operands are earlier positions; or a value; or an argument and an axis. */
  private record Entry(Code code, long left, int right) {}

  private final List<Entry> entries = new ArrayList<>();
  private final Map<Entry, Integer> entryPositions = new HashMap<>();
  private final Map<Size, Integer> positions = new HashMap<>();

  /** Where {@link #evaluate} puts a size, which is added if it is new. */
  public int positionOf(Size size) {
    Integer known = positions.get(size);
    if (known == null) {
      known =
          size.isKnown()
              ? add(Code.CONSTANT, size.value(), 0)
              : size.terms().entrySet().stream()
                  .map(term -> product(term.getValue(), term.getKey()))
                  .reduce((a, b) -> add(Code.ADD, a, b))
                  .orElseThrow();
      positions.put(size, known);
    }
    return known;
  }

  private int product(long coefficient, Map<Size.Atom, Integer> powers) {
    List<Integer> factors = new ArrayList<>();
    powers.forEach((atom, power) -> factors.addAll(Collections.nCopies(power, positionOf(atom))));
    if (coefficient != 1 || factors.isEmpty()) {
      factors.add(add(Code.CONSTANT, coefficient, 0));
    }
    return factors.stream().reduce((a, b) -> add(Code.MULTIPLY, a, b)).orElseThrow();
  }

  private int positionOf(Size.Atom atom) {
    if (atom instanceof Size.Derived derived) {
      return add(
          Code.valueOf(derived.operation().name()),
          positionOf(derived.left()),
          positionOf(derived.right()));
    }
    return atom instanceof Size.Symbol symbol
        ? add(Code.SYMBOL, symbol.argument(), symbol.axis())
        : add(Code.PORTION, 0, 0);
  }

  private int add(Code code, long left, int right) {
    return entryPositions.computeIfAbsent(
        new Entry(code, left, right),
        entry -> {
          entries.add(entry);
          return entries.size() - 1;
        });
  }

  public int length() {
    return entries.size();
  }

  /**
   * Finds the values at the positions from {@code from} on.
   *
   * @throws ArithmeticException if one overflows, or divides by zero
   */
  public void evaluate(List<ValueType> arguments, int portion, long[] values, int from) {
    for (int i = from; i < values.length; i++) {
      Entry entry = entries.get(i);
      int left = (int) entry.left();
      values[i] =
          switch (entry.code()) {
            case CONSTANT -> entry.left();
            case SYMBOL -> ((TensorType) arguments.get(left)).shape().dim(entry.right());
            case PORTION -> portion;
            case ADD -> Math.addExact(values[left], values[entry.right()]);
            case MULTIPLY -> Math.multiplyExact(values[left], values[entry.right()]);
            case FLOOR_DIV -> Math.floorDiv(values[left], values[entry.right()]);
            case MIN -> Math.min(values[left], values[entry.right()]);
            case MAX -> Math.max(values[left], values[entry.right()]);
          };
    }
  }

  /** Emits some sizes as int64 arithmetic on the shapes of a function's parameters. */
  public static List<Expr> express(List<Size> sizes, Emitter emitter, List<Operand> parameters) {
    SizeTable table = new SizeTable();
    List<Integer> wanted = sizes.stream().map(table::positionOf).toList();
    List<Expr> values = new ArrayList<>();
    for (Entry entry : table.entries) {
      int left = (int) entry.left();
      values.add(
          switch (entry.code()) {
            case CONSTANT -> emitter.wrap(HostArray.scalar(DType.INT64, entry.left()));
            case SYMBOL -> emitter.wrap(parameters.get(left)).size(entry.right());
            case PORTION -> throw new IllegalArgumentException("a graph has no portions");
            case ADD -> values.get(left).add(values.get(entry.right()));
            case MULTIPLY -> values.get(left).mul(values.get(entry.right()));
            case FLOOR_DIV -> values.get(left).apply(Binary.FLOOR_DIV, values.get(entry.right()));
            case MIN -> values.get(left).min(values.get(entry.right()));
            case MAX -> values.get(left).max(values.get(entry.right()));
          });
    }
    return wanted.stream().map(values::get).toList();
  }
}
