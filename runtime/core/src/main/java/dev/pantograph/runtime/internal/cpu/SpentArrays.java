package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.HostArray;
import java.lang.ref.SoftReference;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The arrays of results whose scope has closed, and of variables' old values. The next result of
 * the same size takes one, and so is spared both the zeroing and the cache misses of a new array.
 */
final class SpentArrays {
  /** A shorter array is allocated as fast. */
  static final int MIN_SIZE = 1 << 7;

  /**
   * The requests that find nothing, after which a size that has not been in use since is forgotten.
   */
  private static final int PATIENCE = 4;

  private static final class Shelf {
    private SoftReference<Deque<Object>> held = new SoftReference<>(new ArrayDeque<>());

    long lastUse;

    /** The first is the likeliest to be in cache. The collector may take all of them back. */
    Deque<Object> arrays() {
      Deque<Object> arrays = held.get();
      if (arrays == null) {
        arrays = new ArrayDeque<>();
        held = new SoftReference<>(arrays);
      }
      return arrays;
    }
  }

  private record Kind(DType dtype, int size) {}

  private final Map<Kind, Shelf> shelves = new HashMap<>();
  private volatile int count;
  private long misses;

  /**
   * Whether anything has come back since the last miss. A call that makes many results counts as
   * one.
   */
  private boolean added;

  void add(HostArray spent) {
    if (spent.size() >= MIN_SIZE && spent.dtype() != DType.STRING) {
      synchronized (this) {
        Shelf shelf =
            shelves.computeIfAbsent(new Kind(spent.dtype(), spent.size()), key -> new Shelf());
        shelf.arrays().push(spent.storage());
        shelf.lastUse = misses;
        added = true;
        count = count + 1;
      }
    }
  }

  /** An array of exactly this size, with any contents; null if there is none. */
  @Nullable Object take(DType dtype, int size) {
    return size < MIN_SIZE || count == 0 ? null : find(new Kind(dtype, size));
  }

  private synchronized @Nullable Object find(Kind kind) {

    Shelf shelf = shelves.get(kind);
    Object array = shelf == null ? null : shelf.arrays().poll();
    if (shelf != null && array != null) {
      shelf.lastUse = misses;
      count = count - 1;
      return array;
    }
    if (added) {
      added = false;
      misses++;
      shelves.values().removeIf(each -> each.lastUse < misses - PATIENCE);
      count = shelves.values().stream().mapToInt(each -> each.arrays().size()).sum();
    }
    return null;
  }

  synchronized void clear() {
    shelves.clear();
    count = 0;
  }
}
