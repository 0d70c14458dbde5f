package dev.pantograph.runtime.internal.kernel;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Cast;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Elementwise;
import dev.pantograph.graph.internal.op.Select;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.value.HostArray;
import java.util.List;
import java.util.stream.Stream;

/** A scalar expression with no effects. Its dtype is bool, int32, int64, float32 or float64. */
public sealed interface Term {
  DType dtype();

  <R> R accept(Visitor<R> visitor);

  /** A pass over terms. */
  interface Visitor<R> {
    R literal(Literal term);

    R variable(Var term);

    R apply(Apply term);

    R shift(Shift term);

    R load(Load term);
  }

  /** The value is a Double for a float, and otherwise a Long. */
  record Literal(DType dtype, Number value) implements Term {
    @Override
    public <R> R accept(Visitor<R> visitor) {
      return visitor.literal(this);
    }
  }

  /** A size, a loop's index or a local variable. */
  record Var(int id, DType dtype) implements Term {
    @Override
    public <R> R accept(Visitor<R> visitor) {
      return visitor.variable(this);
    }
  }

  /** An elementwise op of the graph, on operands for which it cannot fail. */
  record Apply(DType dtype, Elementwise op, List<Term> operands) implements Term {
    @Override
    public <R> R accept(Visitor<R> visitor) {
      return visitor.apply(this);
    }
  }

  /** An integer's bits moved left, or for a negative count right. Zeros come in. */
  record Shift(Term value, int count) implements Term {
    @Override
    public DType dtype() {
      return value.dtype();
    }

    @Override
    public <R> R accept(Visitor<R> visitor) {
      return visitor.shift(this);
    }
  }

  /** An element of an array, at an int32 index that is in range. */
  record Load(Array array, Term index) implements Term {
    @Override
    public DType dtype() {
      return array.loaded();
    }

    @Override
    public <R> R accept(Visitor<R> visitor) {
      return visitor.load(this);
    }
  }

  /** An int32, which is the dtype of sizes and indices. */
  static Term of(int value) {
    return new Literal(DType.INT32, (long) value);
  }

  static Term of(DType dtype, Number value) {
    return new Literal(
        dtype,
        dtype.isFloating()
            ? (Number) Double.valueOf(value.doubleValue())
            : (Number) Long.valueOf(value.longValue()));
  }

  /** One element of a constant, as a load would give it. */
  static Term of(HostArray constant, int index) {
    DType dtype = new Array(0, constant.dtype()).loaded();
    return dtype.isFloating()
        ? of(dtype, constant.getDouble(index))
        : of(dtype, constant.getLong(index));
  }

  /** A number of this term's dtype. */
  default Term like(Number value) {
    return of(dtype(), value);
  }

  /** An op on this and then {@code rest}. */
  default Term apply(Elementwise op, Term... rest) {
    DType result =
        op instanceof Compare
            ? DType.BOOL
            : op instanceof Cast cast
                ? cast.to()
                : op instanceof Select ? rest[0].dtype() : dtype();
    return new Apply(result, op, Stream.concat(Stream.of(this), Stream.of(rest)).toList());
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

  /** An integer quotient, rounded toward zero. */
  default Term div(Term other) {
    return apply(Binary.TRUNCATE_DIV, other);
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

  default Term cast(DType to) {
    return to == dtype() ? this : apply(new Cast(to));
  }

  default Term shift(int count) {
    return new Shift(this, count);
  }
}
