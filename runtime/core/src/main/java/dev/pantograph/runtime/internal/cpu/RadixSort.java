package dev.pantograph.runtime.internal.cpu;

import java.util.Arrays;

/** Keys with their positions, and a stable sort of them as unsigned numbers. */
final class RadixSort {
  private static final int DIGITS = 1 << Byte.SIZE;

  /** Up to this many keys are sorted by insertion. */
  private static final int FEW = 48;

  private long[] keys;
  private long[] spareKeys;
  private int[] positions;
  private int[] sparePositions;
  private final int[] starts = new int[DIGITS];

  RadixSort(int capacity) {
    keys = new long[capacity];
    spareKeys = new long[capacity];
    positions = new int[capacity];
    sparePositions = new int[capacity];
  }

  void set(int index, long key, int position) {
    keys[index] = key;
    positions[index] = position;
  }

  long key(int index) {
    return keys[index];
  }

  int position(int index) {
    return positions[index];
  }

  void copyPositions(int[] out, int start, int count) {
    System.arraycopy(positions, 0, out, start, count);
  }

  /** Sorts the first {@code count} entries, of which the first {@code sorted} are in order. */
  void sort(int sorted, int count) {
    if (count <= FEW) {
      insert(sorted, count);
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

  /** Turns the size of each bucket into where it starts. */
  static void toStarts(int[] counts) {
    for (int bucket = 0, total = 0; bucket < counts.length; bucket++) {
      int size = counts[bucket];
      counts[bucket] = total;
      total += size;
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
      set(starts[digit(from[i], shift)]++, from[i], own[i]);
    }
  }

  private void insert(int sorted, int count) {
    for (int i = sorted; i < count; i++) {
      long key = keys[i];
      int position = positions[i];
      int to = i;
      for (; to > 0 && Long.compareUnsigned(key, keys[to - 1]) < 0; to--) {
        set(to, keys[to - 1], positions[to - 1]);
      }
      set(to, key, position);
    }
  }
}
