package dev.pantograph.runtime.internal.cpu;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.HostVariable;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.runtime.internal.plan.Buffer;
import dev.pantograph.runtime.internal.plan.View;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The value of each buffer during one call. */
final class Registers {
  private final @Nullable Datum[] values;

  /** Outputs that were allocated ahead of the call that will use them. */
  private final @Nullable HostArray[] spares;

  /** The variable whose value a buffer has borrowed. */
  private final @Nullable HostVariable[] lenders;

  Registers(int count) {
    lenders = new HostVariable[count];
    values = new Datum[count];
    spares = new HostArray[count];
  }

  Datum get(int id) {
    return requireNonNull(values[id]);
  }

  void set(int id, @Nullable Datum value) {
    values[id] = value;
  }

  /** Holds a variable's value until the buffer is released. */
  void borrow(int id, HostVariable variable) {
    values[id] = variable.lend();
    lenders[id] = variable;
  }

  void release(int id) {
    HostVariable lender = lenders[id];
    if (lender != null) {
      lender.takeBack((HostArray) get(id));
      lenders[id] = null;
    }
    values[id] = null;
  }

  Object storage(Buffer buffer) {
    return ((HostArray) get(buffer.id())).storage();
  }

  /**
   * Whether an output is a reused array, which holds old values, rather than one that is yet to be
   * allocated.
   */
  boolean isReused(Buffer buffer) {
    return values[buffer.id()] != null;
  }

  /** The storage for a step to write. */
  Object output(Buffer buffer) {
    int id = buffer.id();
    if (values[id] == null) {
      values[id] = spares[id] != null ? spares[id] : HostArray.zeros((TensorType) buffer.type());
      spares[id] = null;
    }
    return storage(buffer);
  }

  /** Allocates an output for the next call. */
  void allocateSpare(Buffer buffer) {
    spares[buffer.id()] = HostArray.zeros((TensorType) buffer.type());
  }

  /** How to read a whole view. */
  record Reader(int id, @Nullable Shape shape) {
    static Reader[] of(List<View> views) {
      return views.stream()
          .map(view -> new Reader(view.buffer().id(), view.newShape()))
          .toArray(Reader[]::new);
    }
  }

  Datum read(Reader reader) {
    return reader.shape() == null
        ? get(reader.id())
        : ((HostArray) get(reader.id())).reshaped(reader.shape());
  }

  List<Datum> read(Reader[] readers) {
    Datum[] data = new Datum[readers.length];
    for (int i = 0; i < data.length; i++) {
      data[i] = read(readers[i]);
    }
    return Arrays.asList(data);
  }
}
