package dev.pantograph.compiler.internal.size;

import dev.pantograph.graph.Shape;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A number that may depend on the sizes of a call's arguments: a polynomial in those, and in
 * quotients, minima and maxima of other such numbers. Two are equal if they are the same
 * polynomial, and so have the same value in every call.
 */
public final class Size {
  public static final Size ZERO = new Size(0);
  public static final Size ONE = new Size(1);

  /** A factor that cannot be multiplied out. */
  sealed interface Atom {}

  /** The size of an axis of an argument. */
  record Symbol(int argument, int axis) implements Atom {}

  /** The number of the portion that a pipeline is at. */
  record Portion() implements Atom {}

  record Derived(Operation operation, Size left, Size right) implements Atom {}

  enum Operation {
    FLOOR_DIV,
    MIN,
    MAX;

    long apply(long a, long b) {
      return switch (this) {
        case FLOOR_DIV -> Math.floorDiv(a, b);
        case MIN -> Math.min(a, b);
        case MAX -> Math.max(a, b);
      };
    }
  }

  /** The coefficient of each product of powers. It is empty for a known size. */
  private final Map<Map<Atom, Integer>, Long> terms;

  private final long constant;
  private final int hash;

  private Size(long value) {
    this(Map.of(), value);
  }

  private Size(Map<Map<Atom, Integer>, Long> terms, long constant) {
    this.terms = terms;
    this.constant = constant;
    this.hash = 31 * terms.hashCode() + Long.hashCode(constant);
  }

  public static Size of(long value) {
    return value == 0 ? ZERO : value == 1 ? ONE : new Size(value);
  }

  private static Size of(Atom atom) {
    return new Size(Map.of(Map.of(atom, 1), 1L), 0);
  }

  public static List<Size> listOf(long... values) {
    List<Size> sizes = new ArrayList<>(values.length);
    for (long value : values) {
      sizes.add(of(value));
    }
    return sizes;
  }

  public static Size symbol(int argument, int axis) {
    return of(new Symbol(argument, axis));
  }

  public static Size portion() {
    return of(new Portion());
  }

  public static Size product(List<Size> factors) {
    Size product = ONE;
    for (Size factor : factors) {
      product = product.times(factor);
    }
    return product;
  }

  /** With -1 for each size that is not known. */
  public static Shape shapeOf(List<Size> dims) {
    long[] sizes = new long[dims.size()];
    Arrays.setAll(
        sizes, axis -> dims.get(axis).isKnown() ? dims.get(axis).constant : Shape.UNKNOWN_SIZE);
    return Shape.of(sizes);
  }

  /** Whether it is the same in every call. */
  public boolean isKnown() {
    return terms.isEmpty();
  }

  /** The value of a size that is known. */
  public long value() {
    if (!isKnown()) {
      throw new IllegalStateException("a size that depends on the arguments was taken to be known");
    }
    return constant;
  }

  public boolean is(long value) {
    return isKnown() && constant == value;
  }

  /** False if it is not known. */
  public boolean isAtMost(long limit) {
    return isKnown() && constant <= limit;
  }

  /** With the constant as the product of no powers. */
  Map<Map<Atom, Integer>, Long> terms() {
    Map<Map<Atom, Integer>, Long> all = new HashMap<>(terms);
    if (constant != 0) {
      all.put(Map.of(), constant);
    }
    return all;
  }

  private static Size sum(Map<Map<Atom, Integer>, Long> all) {
    Long constant = all.remove(Map.<Atom, Integer>of());
    all.values().removeIf(coefficient -> coefficient == 0);
    return new Size(all, constant == null ? 0 : constant);
  }

  public Size plus(Size other) {
    if (other.isKnown()) {
      return new Size(terms, constant + other.constant);
    }
    Map<Map<Atom, Integer>, Long> all = terms();
    other.terms().forEach((powers, coefficient) -> all.merge(powers, coefficient, Long::sum));
    return sum(all);
  }

  public Size plus(long other) {
    return plus(of(other));
  }

  public Size minus(Size other) {
    return plus(other.times(-1));
  }

  public Size times(long other) {
    return times(of(other));
  }

  public Size times(Size other) {
    if (isKnown() && other.isKnown()) {
      return of(constant * other.constant);
    }
    Map<Map<Atom, Integer>, Long> all = new HashMap<>();
    terms()
        .forEach(
            (powers, coefficient) ->
                other
                    .terms()
                    .forEach(
                        (more, factor) ->
                            all.merge(combined(powers, more, 1), coefficient * factor, Long::sum)));
    return sum(all);
  }

  private static Map<Atom, Integer> combined(
      Map<Atom, Integer> powers, Map<Atom, Integer> more, int sign) {
    Map<Atom, Integer> all = new HashMap<>(powers);
    more.forEach(
        (atom, power) -> all.merge(atom, sign * power, (a, b) -> a + b == 0 ? null : a + b));
    return all;
  }

  /** Null unless the divisor is seen to divide this in every call. */
  public @Nullable Size dividedExactly(Size divisor) {
    if (isKnown() && divisor.isKnown()) {
      return divisor.constant != 0 && constant % divisor.constant == 0
          ? of(constant / divisor.constant)
          : null;
    }
    if (equals(divisor)) {
      return ONE;
    }
    if (divisor.terms().size() != 1) {
      return null;
    }
    Map.Entry<Map<Atom, Integer>, Long> only = divisor.terms().entrySet().iterator().next();
    Map<Map<Atom, Integer>, Long> all = new HashMap<>();
    for (Map.Entry<Map<Atom, Integer>, Long> term : terms().entrySet()) {
      Map<Atom, Integer> powers = combined(term.getKey(), only.getKey(), -1);
      if (term.getValue() % only.getValue() != 0
          || powers.values().stream().anyMatch(power -> power < 0)) {
        return null;
      }
      all.put(powers, term.getValue() / only.getValue());
    }
    return sum(all);
  }

  /** Rounded down. The divisor is not zero. */
  public Size over(Size divisor) {
    Size exact = dividedExactly(divisor);
    return exact != null ? exact : derive(Operation.FLOOR_DIV, divisor);
  }

  public Size over(long divisor) {
    return over(of(divisor));
  }

  /** How many parts of a positive size it takes to cover this. */
  public Size partsOf(Size part) {
    Size exact = dividedExactly(part);
    return exact != null ? exact : plus(-1).over(part).plus(1);
  }

  public Size min(Size other) {
    return equals(other) ? this : derive(Operation.MIN, other);
  }

  public Size max(Size other) {
    return equals(other) ? this : derive(Operation.MAX, other);
  }

  private Size derive(Operation operation, Size other) {
    return isKnown() && other.isKnown()
        ? of(operation.apply(constant, other.constant))
        : of(new Derived(operation, this, other));
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other == this
        || (other instanceof Size that
            && hash == that.hash
            && constant == that.constant
            && terms.equals(that.terms));
  }

  @Override
  public int hashCode() {
    return hash;
  }

  @Override
  public String toString() {
    return isKnown() ? Long.toString(constant) : "?";
  }
}
