package dev.pantograph.compiler.internal.view;

import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The buffers of a plan in the making. */
public final class Buffers {
  private final List<Buffer> all = new ArrayList<>();

  /** By id. */
  public List<Buffer> all() {
    return Collections.unmodifiableList(all);
  }

  public Buffer tensor(DType dtype, List<Size> dims) {
    return add(new TensorType(dtype, Size.shapeOf(dims)), dims, null);
  }

  public Buffer constant(HostArray value) {
    return add(value.type(), Size.listOf(value.shape().toArray()), value);
  }

  /** For a value whose shape the plan does not know, or which has none. */
  public Buffer opaque(ValueType type) {
    return add(type, List.of(), null);
  }

  private Buffer add(ValueType type, List<Size> dims, @Nullable HostArray constant) {
    Buffer buffer = new Buffer(all.size(), type, dims, constant);
    all.add(buffer);
    return buffer;
  }
}
