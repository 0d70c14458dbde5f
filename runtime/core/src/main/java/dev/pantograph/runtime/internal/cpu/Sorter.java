package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.compiler.internal.nest.Launch;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import java.util.Arrays;

/** The first positions of an {@link Order}: a stable radix sort of primitive keys, line by line. */
final class Sorter {
  private static final int DIGITS = 1 << Byte.SIZE;

  /** Up to this many keys are sorted by insertion. */
  private static final int FEW = 48;

  /** Up to this many positions are selected by inserting each that is better than the worst. */
  private static final int FEW_WANTED = 24;

  /** The fewest candidates that are collected before the worst are dropped. */
  private static final int MIN_CANDIDATES = 256;

  private static final int KEY_COST = 8;
  private static final int MAX_COUNTED = 1 << 22;

  private final HostArray x;
  private final int lines;
  private final int length;
  private final int wanted;

  /** It gives the first {@code wanted} positions of each line. */
  Sorter(DType dtype, Object elements, int lines, int length, int wanted) {
    this.x = HostArray.wrap(TensorType.of(dtype, lines, length), elements);
    this.lines = lines;
    this.length = length;
    this.wanted = wanted;
  }

  void sortInto(int[] out, WorkerPool pool) {
    if (lines == 1
        && wanted == length
        && x.storage() instanceof int[] integers
        && count(integers, out)) {
      return;
    }
    int perTask = Math.max(1, Launch.CHUNK_WORK / KEY_COST / length);
    pool.run(
        (lines - 1) / perTask + 1,
        (thread, task) -> {
          Candidates candidates = new Candidates();
          for (int line = task * perTask; line < lines && line / perTask == task; line++) {
            candidates.select(x, line * length);
            System.arraycopy(candidates.positions, 0, out, line * wanted, wanted);
          }
        });
  }

  /**
   * Sorts by counting, if the integers span little more than there are of them, as a scatter's
   * indices often do.
   */
  private boolean count(int[] integers, int[] out) {
    int least = integers[0];
    int most = least;
    for (int i = 1; i < length; i++) {
      least = Math.min(least, integers[i]);
      most = Math.max(most, integers[i]);
    }
    if ((long) most - least > Math.min(2L * length, MAX_COUNTED)) {
      return false;
    }
    int[] starts = new int[most - least + 1];
    for (int i = 0; i < length; i++) {
      starts[most - integers[i]]++;
    }
    toStarts(starts);
    for (int i = 0; i < length; i++) {
      out[starts[most - integers[i]]++] = i;
    }
    return true;
  }

  /** Turns the size of each bucket into where it starts. */
  private static void toStarts(int[] counts) {
    for (int bucket = 0, total = 0; bucket < counts.length; bucket++) {
      int size = counts[bucket];
      counts[bucket] = total;
      total += size;
    }
  }

  /**
   * Keys ascend, as unsigned numbers, where elements descend. Adding zero makes both zeros equal.
   */
  private static long key(HostArray x, int index) {
    Object storage = x.storage();
    if (storage instanceof float[] floats) {
      return key(floats[index]);
    }
    if (storage instanceof double[] doubles) {
      long bits = Double.doubleToLongBits(doubles[index] + 0.0);
      return bits ^ (~bits >> (Long.SIZE - 1) >>> 1);
    }
    if (storage instanceof long[] longs) {
      return longs[index] ^ (x.dtype() == DType.UINT64 ? -1 : Long.MAX_VALUE);
    }
    return storage instanceof short[]
        ? key((float) x.getDouble(index))
        : Integer.MAX_VALUE - x.getLong(index);
  }

  private static long key(float value) {
    int bits = Float.floatToIntBits(value + 0f);
    return Integer.toUnsignedLong(bits ^ (~bits >> (Integer.SIZE - 1) >>> 1));
  }

  /** The elements of one line that may still be among those wanted. */
  private final class Candidates {
    private final int capacity =
        (int)
            Math.min(
                length, wanted <= FEW_WANTED ? wanted + 1 : Math.max(MIN_CANDIDATES, 4L * wanted));
    private long[] keys = new long[capacity];
    private long[] spareKeys = new long[capacity];
    private int[] positions = new int[capacity];
    private int[] sparePositions = new int[capacity];
    private final int[] starts = new int[DIGITS];

    /** Leaves the wanted positions first. Once the room has filled, most elements cost one test. */
    void select(HostArray x, int first) {
      for (int i = 0; i < capacity; i++) {
        keys[i] = key(x, first + i);
        positions[i] = i;
      }
      sort(capacity);
      for (int next = capacity; next < length; ) {
        long worst = keys[wanted - 1];
        int count = wanted;
        for (next = skip(first, next);
            next < length && count < capacity;
            next = skip(first, next + 1)) {
          long key = key(x, first + next);
          if (Long.compareUnsigned(key, worst) < 0) {
            keys[count] = key;
            positions[count++] = next;
          }
        }
        if (count <= FEW) {
          insert(wanted, count);
        } else {
          sort(count);
        }
      }
    }

    /**
     * The first position from {@code next} on that is not seen at a glance to be no better than the
     * worst that is wanted.
     */
    private int skip(int first, int next) {
      int at = first + next;
      if (x.storage() instanceof float[] floats) {
        float worst = floats[first + positions[wanted - 1]];
        while (at < first + length && floats[at] <= worst) {
          at++;
        }
      }
      return at - first;
    }

    private void sort(int count) {
      if (count <= FEW) {
        insert(1, count);
        return;
      }
      long varying = 0;
      for (int i = 1; i < count; i++) {
        varying |= keys[i] ^ keys[0];
      }
      for (int shift = 0; shift < Long.SIZE; shift += Byte.SIZE) {
        if (digit(varying, shift) != 0) {
          distribute(count, shift);
        }
      }
    }

    private static int digit(long key, int shift) {
      return (int) (key >>> shift) & (DIGITS - 1);
    }

    private void distribute(int count, int shift) {
      long[] from = keys;
      int[] own = positions;
      keys = spareKeys;
      positions = sparePositions;
      spareKeys = from;
      sparePositions = own;
      Arrays.fill(starts, 0);
      for (int i = 0; i < count; i++) {
        starts[digit(from[i], shift)]++;
      }
      toStarts(starts);
      for (int i = 0; i < count; i++) {
        int to = starts[digit(from[i], shift)]++;
        keys[to] = from[i];
        positions[to] = own[i];
      }
    }

    private void insert(int sorted, int count) {
      for (int i = sorted; i < count; i++) {
        long key = keys[i];
        int position = positions[i];
        int to = i;
        for (; to > 0 && Long.compareUnsigned(key, keys[to - 1]) < 0; to--) {
          keys[to] = keys[to - 1];
          positions[to] = positions[to - 1];
        }
        keys[to] = key;
        positions[to] = position;
      }
    }
  }
}
