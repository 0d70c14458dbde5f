package dev.pantograph.graph.internal.op;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Integers;

/** An associative way to combine elements. */
public enum Reduction {
  SUM(Binary.ADD),
  PROD(Binary.MUL),
  MAX(Binary.MAX),
  MIN(Binary.MIN),
  ALL(Binary.AND),
  ANY(Binary.OR);

  private final Binary combiner;

  Reduction(Binary combiner) {
    this.combiner = combiner;
  }

  public Binary combiner() {
    return combiner;
  }

  /** The result of reducing nothing. */
  public HostArray identity(DType dtype) {
    return switch (this) {
      case SUM, ANY -> HostArray.scalar(dtype, 0);
      case PROD, ALL -> HostArray.scalar(dtype, 1);
      case MAX ->
          dtype.isInteger()
              ? HostArray.scalar(dtype, Integers.least(dtype))
              : HostArray.scalar(dtype, Double.NEGATIVE_INFINITY);
      case MIN ->
          dtype.isInteger()
              ? HostArray.scalar(dtype, Integers.greatest(dtype))
              : HostArray.scalar(dtype, Double.POSITIVE_INFINITY);
    };
  }

  Domain domain() {
    return this == ALL || this == ANY ? Domain.BOOLEAN : Domain.NUMERIC;
  }
}
