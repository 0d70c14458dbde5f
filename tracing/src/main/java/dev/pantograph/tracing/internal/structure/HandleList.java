package dev.pantograph.tracing.internal.structure;

import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import java.util.AbstractList;
import java.util.Objects;
import java.util.RandomAccess;
import org.jspecify.annotations.Nullable;

/** The handles of a call's inputs. Most calls have one or two, and so need no array. */
public final class HandleList extends AbstractList<TensorHandle> implements RandomAccess {
  private static final TensorHandle[] NONE = {};

  private @Nullable TensorHandle first;
  private @Nullable TensorHandle second;
  private final TensorHandle[] rest;
  private int size;

  public HandleList(int capacity) {
    rest = capacity > 2 ? new TensorHandle[capacity - 2] : NONE;
  }

  @Override
  public boolean add(TensorHandle handle) {
    switch (size) {
      case 0 -> first = handle;
      case 1 -> second = handle;
      default -> rest[size - 2] = handle;
    }
    size++;
    return true;
  }

  @Override
  public TensorHandle get(int index) {
    return Objects.checkIndex(index, size) > 1
        ? rest[index - 2]
        : Objects.requireNonNull(index == 0 ? first : second);
  }

  @Override
  public int size() {
    return size;
  }
}
