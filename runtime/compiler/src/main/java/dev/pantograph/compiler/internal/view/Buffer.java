package dev.pantograph.compiler.internal.view;

import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Storage for one value while a plan runs. Buffers compare by identity. */
public final class Buffer {
  private final int id;
  private final ValueType type;
  private final List<Size> dims;
  private final @Nullable HostArray constant;

  Buffer(int id, ValueType type, List<Size> dims, @Nullable HostArray constant) {
    this.id = id;
    this.type = type;
    this.dims = List.copyOf(dims);
    this.constant = constant;
  }

  /** Counts from 0 within a plan. */
  public int id() {
    return id;
  }

  public ValueType type() {
    return type;
  }

  public DType dtype() {
    return ((TensorType) type).dtype();
  }

  /** Empty for what is not a tensor, or has a shape that depends on data. */
  public List<Size> dims() {
    return dims;
  }

  public Size size() {
    return Size.product(dims);
  }

  public @Nullable HostArray constant() {
    return constant;
  }

  /**
   * Whether a kernel can take it: it is a tensor of numbers whose shape the plan knows, and is not
   * empty.
   */
  public boolean isRegular() {
    return type instanceof TensorType tensor
        && tensor.dtype() != DType.STRING
        && tensor.shape().hasRank()
        && tensor.shape().rank() == dims.size()
        && !dims.contains(Size.ZERO);
  }

  @Override
  public String toString() {
    return "b" + id;
  }
}
