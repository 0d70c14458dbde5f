package dev.pantograph.compiler.internal.kernel;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Cast;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Elementwise;
import dev.pantograph.graph.internal.op.Select;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Integers;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A scalar expression with no effects. Its dtype is bool, int32, int64, float32 or float64. */
public sealed interface Term {
  DType dtype();

  <R> R accept(Visitor<R> visitor);

  default List<Term> operands() {
    return List.of();
  }

  /** The same operation on other operands. */
  default Term with(List<Term> operands) {
    return this;
  }

  /** A pass over terms. */
  interface Visitor<R> {
    R literal(Literal term);

    R variable(Var term);

    R apply(Apply term);

    R machine(Machine term);

    R load(Load term);
  }

  /** The value is a Double for a float, and otherwise a Long. */
  record Literal(DType dtype, Number value) implements Term {
    @Override
    public <R> R accept(Visitor<R> visitor) {
      return visitor.literal(this);
    }
  }

  /** An argument, a loop's index or a local variable. */
  record Var(int id, DType dtype) implements Term {
    @Override
    public <R> R accept(Visitor<R> visitor) {
      return visitor.variable(this);
    }

    // Written out because every pass looks variables up, and a record's own methods are slow to
    // link.
    @Override
    public boolean equals(@Nullable Object other) {
      return other instanceof Var that && id == that.id && dtype == that.dtype;
    }

    @Override
    public int hashCode() {
      return id;
    }
  }

  /** An elementwise op of the graph, on operands for which it cannot fail. */
  record Apply(DType dtype, Elementwise op, List<Term> operands) implements Term {
    @Override
    public <R> R accept(Visitor<R> visitor) {
      return visitor.apply(this);
    }

    @Override
    public Term with(List<Term> others) {
      return Term.of(op, others);
    }
  }

  /** An op that no graph has. */
  record Machine(DType dtype, Instruction op, List<Term> operands) implements Term {
    @Override
    public <R> R accept(Visitor<R> visitor) {
      return visitor.machine(this);
    }

    @Override
    public Term with(List<Term> others) {
      return op == Instruction.QUOTIENT
          ? others.get(0).div(others.get(1))
          : new Machine(dtype, op, others);
    }
  }

  /** An element of an array, at an int32 index that is in range. */
  record Load(Array array, Term index) implements Term {
    @Override
    public DType dtype() {
      return Array.loaded(array.stored());
    }

    @Override
    public <R> R accept(Visitor<R> visitor) {
      return visitor.load(this);
    }

    @Override
    public List<Term> operands() {
      return List.of(index);
    }

    @Override
    public Term with(List<Term> others) {
      return new Load(array, others.get(0));
    }

    /** The positive literal that is added to the index last; 0 if there is none. */
    public int displacement() {
      return index instanceof Apply sum
              && sum.op() == Binary.ADD
              && sum.operands().get(1) instanceof Literal literal
          ? Math.max(0, literal.value().intValue())
          : 0;
    }

    /** The element so many further on. */
    public Load next(int distance) {
      return new Load(array, index.add(distance));
    }
  }

  /** An int32, which is the dtype of sizes and indices. */
  static Term of(int value) {
    return new Literal(DType.INT32, (long) value);
  }

  static Term of(DType dtype, Number value) {
    return switch (dtype) {
      case FLOAT32 -> new Literal(dtype, (double) value.floatValue());
      case FLOAT64 -> new Literal(dtype, value.doubleValue());
      case INT32 -> of(value.intValue());
      default -> new Literal(dtype, value.longValue());
    };
  }

  /** One element of a constant, as a load would give it. */
  static Term of(HostArray constant, int index) {
    DType dtype = Array.loaded(constant.dtype());
    return dtype.isFloating()
        ? of(dtype, constant.getDouble(index))
        : of(dtype, constant.getLong(index));
  }

  /** An op on operands, or something simpler that equals it. */
  static Term of(Elementwise op, List<Term> operands) {
    Term last = operands.get(operands.size() - 1);
    Term simpler =
        op instanceof Binary binary && last.dtype() == DType.INT32
            ? IndexArithmetic.simplify(binary, operands.get(0), last)
            : null;
    return simpler != null
        ? simpler
        : new Apply(
            op instanceof Compare ? DType.BOOL : op instanceof Cast cast ? cast.to() : last.dtype(),
            op,
            operands);
  }

  /** Whether this is a literal with that integer for its value. */
  default boolean is(long value) {
    return this instanceof Literal literal && literal.value() instanceof Long own && own == value;
  }

  /** This term and all that it is made of. */
  default Stream<Term> parts() {
    List<Term> parts = new ArrayList<>(List.of(this));
    for (int i = 0; i < parts.size(); i++) {
      parts.addAll(parts.get(i).operands());
    }
    return parts.stream();
  }

  /** With each variable replaced. */
  default Term substitute(Function<Var, Term> values) {
    if (this instanceof Var name) {
      return values.apply(name);
    }
    List<Term> replaced = new ArrayList<>(operands());
    replaced.replaceAll(operand -> operand.substitute(values));
    return with(replaced);
  }

  /** A number of this term's dtype. */
  default Term like(Number value) {
    return of(dtype(), value);
  }

  /** An op on this and then {@code rest}. */
  default Term apply(Elementwise op, Term... rest) {
    return of(op, before(rest));
  }

  default Term apply(Instruction op, DType result, Term... rest) {
    return new Machine(result, op, before(rest));
  }

  private List<Term> before(Term[] rest) {
    List<Term> all = new ArrayList<>(Arrays.asList(rest));
    all.add(0, this);
    return all;
  }

  default Term add(Term other) {
    return apply(Binary.ADD, other);
  }

  default Term add(int other) {
    return add(like(other));
  }

  default Term sub(Term other) {
    return apply(Binary.SUB, other);
  }

  default Term mul(Term other) {
    return apply(Binary.MUL, other);
  }

  /** The quotient of an index by a size. */
  default Term div(Term other) {
    Term simpler = IndexArithmetic.simplify(Binary.TRUNCATE_DIV, this, other);
    return simpler != null ? simpler : apply(Instruction.QUOTIENT, DType.INT32, other);
  }

  default Term mod(Term other) {
    return other.is(1) ? of(0) : sub(div(other).mul(other));
  }

  default Term min(Term other) {
    return apply(Binary.MIN, other);
  }

  default Term max(Term other) {
    return apply(Binary.MAX, other);
  }

  default Term and(Term other) {
    return apply(Binary.AND, other);
  }

  default Term or(Term other) {
    return apply(Binary.OR, other);
  }

  default Term xor(Term other) {
    return apply(Binary.XOR, other);
  }

  default Term lt(Term other) {
    return apply(Compare.LT, other);
  }

  default Term eq(Term other) {
    return apply(Compare.EQ, other);
  }

  default Term not() {
    return apply(Unary.NOT);
  }

  /** With this as the condition. */
  default Term select(Term whenTrue, Term whenFalse) {
    return apply(Select.WHERE, whenTrue, whenFalse);
  }

  default Term cast(DType to) {
    return to == dtype() ? this : apply(new Cast(to));
  }

  /** The value that an array of some dtype would give back for this one. */
  default Term narrowed(DType stored) {
    return switch (stored) {
      case FLOAT16 -> apply(Instruction.ROUND_FLOAT16, DType.FLOAT32);
      case BFLOAT16 -> apply(Instruction.ROUND_BFLOAT16, DType.FLOAT32);
      case UINT8, UINT16, UINT32 -> and(of(dtype(), Integers.greatest(stored)));
      case INT8, INT16 -> {
        Term sign = of((int) -Integers.least(stored));
        yield and(of(dtype(), ~(-1L << Integers.bits(stored)))).xor(sign).sub(sign);
      }
      default -> this;
    };
  }

  /** An integer's bits moved left, or for a negative count right. */
  default Term shift(int count) {
    return apply(
        count < 0 ? Instruction.SHIFT_RIGHT : Instruction.SHIFT_LEFT, dtype(), of(Math.abs(count)));
  }

  /** The integer with this float's bits, or the other way round. */
  default Term reinterpret() {
    return apply(
        Instruction.REINTERPRET,
        switch (dtype()) {
          case FLOAT32 -> DType.INT32;
          case INT32 -> DType.FLOAT32;
          case FLOAT64 -> DType.INT64;
          default -> DType.FLOAT64;
        });
  }
}
