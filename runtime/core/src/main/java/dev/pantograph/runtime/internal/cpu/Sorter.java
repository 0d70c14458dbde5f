package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.compiler.internal.nest.Launch;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import java.util.stream.IntStream;

/** The first positions of an {@link Order}: a stable radix sort of primitive keys, line by line. */
final class Sorter {
  /** Threads share a line of at least this many elements, if there are too few lines for them. */
  private static final int MIN_SHARED = 1 << 15;

  private static final int MAX_PARTS = 8;
  private static final int SAMPLES_PER_PART = 128;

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

  /** How many of a line's elements are kept at once. */
  private final int capacity;

  /** It gives the first {@code wanted} positions of each line. */
  Sorter(DType dtype, Object elements, int lines, int length, int wanted) {
    this.x = HostArray.wrap(TensorType.of(dtype, lines, length), elements);
    this.lines = lines;
    this.length = length;
    this.wanted = wanted;
    capacity =
        (int)
            Math.min(
                length, wanted <= FEW_WANTED ? wanted + 1 : Math.max(MIN_CANDIDATES, 4L * wanted));
  }

  void sortInto(int[] out, WorkerPool pool) {
    if (lines == 1
        && wanted == length
        && x.dtype() == DType.INT32
        && x.storage() instanceof int[] integers
        && count(integers, out)) {
      return;
    }
    if (lines < pool.threads() && length >= MIN_SHARED && capacity == length) {
      IntStream.range(0, lines).forEach(line -> sortInParts(line, out, pool));
      return;
    }
    int perTask = Math.max(1, Launch.CHUNK_WORK / KEY_COST / length);
    pool.run(
        (lines - 1) / perTask + 1,
        (thread, task) -> {
          RadixSort candidates = new RadixSort(capacity);
          for (int line = task * perTask; line < lines && line / perTask == task; line++) {
            select(candidates, line * length);
            candidates.copyPositions(out, line * wanted, wanted);
          }
        });
  }

  /**
   * Leaves the wanted positions of a line first. Once the room has filled, most elements cost one
   * test.
   */
  private void select(RadixSort candidates, int first) {
    for (int i = 0; i < capacity; i++) {
      candidates.set(i, key(x, first + i), i);
    }
    candidates.sort(1, capacity);
    for (int next = capacity; next < length; ) {
      long worst = candidates.key(wanted - 1);
      int worstAt = candidates.position(wanted - 1);
      int count = wanted;
      while (count < capacity && (next = skip(first, worstAt, next)) < length) {
        long key = key(x, first + next);
        candidates.set(count, key, next++);
        count += Long.compareUnsigned(key, worst) < 0 ? 1 : 0;
      }
      candidates.sort(wanted, count);
    }
  }

  /**
   * The first position from {@code next} on that is not seen at a glance to be no better than the
   * one at {@code worstAt}.
   */
  private int skip(int first, int worstAt, int next) {
    int at = first + next;
    if (x.storage() instanceof float[] floats) {
      float worst = floats[first + worstAt];
      while (at < first + length && floats[at] <= worst) {
        at++;
      }
    }
    return at - first;
  }

  /** Gives each thread a range of keys, which a sample makes about equally full. */
  private void sortInParts(int line, int[] out, WorkerPool pool) {
    int parts = Math.min(pool.threads(), MAX_PARTS);
    int first = line * length;
    int spacing = length / (parts * SAMPLES_PER_PART);
    RadixSort sample = new RadixSort(parts * SAMPLES_PER_PART);
    IntStream.range(0, parts * SAMPLES_PER_PART)
        .forEach(i -> sample.set(i, key(x, first + i * spacing), i));
    sample.sort(1, parts * SAMPLES_PER_PART);
    pool.run(
        parts,
        (thread, part) -> {
          long least = part == 0 ? 0 : sample.key(part * SAMPLES_PER_PART);
          long limit = part == parts - 1 ? 0 : sample.key((part + 1) * SAMPLES_PER_PART);
          int last = part == parts - 1 ? 1 : 0;
          int before = 0;
          int end = 0;
          for (int i = 0; i < length; i++) {
            long key = key(x, first + i);
            before += below(key, least);
            end += below(key, limit) | last;
          }
          RadixSort own = new RadixSort(end - before + 1);
          for (int i = 0, count = 0; i < length; i++) {
            long key = key(x, first + i);
            own.set(count, key, i);
            count += (below(key, limit) | last) - below(key, least);
          }
          if (before < wanted) {
            own.sort(1, end - before);
            own.copyPositions(out, line * wanted + before, Math.min(end, wanted) - before);
          }
        });
  }

  /**
   * 1 if one unsigned number is less than another, and otherwise 0. It has no branch to mispredict.
   */
  private static int below(long a, long b) {
    return (int) (((~a & b) | (~(a ^ b) & (a - b))) >>> (Long.SIZE - 1));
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
    RadixSort.toStarts(starts);
    for (int i = 0; i < length; i++) {
      out[starts[most - integers[i]]++] = i;
    }
    return true;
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
    return x.dtype().isFloating()
        ? key((float) x.getDouble(index))
        : (x.dtype() == DType.UINT32 ? 0xFFFFFFFFL : Integer.MAX_VALUE) - x.getLong(index);
  }

  private static long key(float value) {
    int bits = Float.floatToIntBits(value + 0f);
    return Integer.toUnsignedLong(bits ^ (~bits >> (Integer.SIZE - 1) >>> 1));
  }
}
