package dev.pantograph.graph.internal.interpreter;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.RandomDraw;
import dev.pantograph.graph.internal.value.HostArray;

/**
 * The Philox 4x32-10 generator (Salmon et al., "Parallel Random Numbers: As Easy as 1, 2, 3",
 * 2011), turned into numbers the way TensorFlow does it, so that an exported function draws what
 * the Java one drew.
 */
public final class Philox {
  private static final long LOW = 0xFFFFFFFFL;

  /** TensorFlow moves the counter this far for each element that is drawn. */
  public static final int COUNTS_PER_DRAW = 256;

  /** Keeps the logarithm in the Box-Muller transform finite. */
  public static final double MIN_RADIAL = 1e-7;

  public static final int ROUNDS = 10;
  public static final long FIRST_FACTOR = 0xD2511F53L;
  public static final long SECOND_FACTOR = 0xCD9E8D57L;
  public static final int FIRST_KEY_STEP = 0x9E3779B9;
  public static final int SECOND_KEY_STEP = 0xBB67AE85;

  private final long key;
  private long counterLow;
  private long counterHigh;
  private final int[] block = new int[4];
  private int used = block.length;

  private Philox(long key, long counterLow, long counterHigh) {
    this.key = key;
    this.counterLow = counterLow;
    this.counterHigh = counterHigh;
  }

  static void fill(
      RandomDraw.Distribution distribution, HostArray key, HostArray counter, HostArray out) {
    Philox stream = new Philox(key.getLong(0), counter.getLong(0), counter.getLong(1));
    boolean single = out.dtype() == DType.FLOAT32;
    for (int i = 0; i < out.size(); ) {
      switch (distribution) {
        case BITS ->
            out.setLong(
                i++,
                out.dtype() == DType.INT32 ? stream.word() : stream.word() | stream.word() << 32);
        case UNIFORM -> out.setDouble(i++, stream.uniform(single));
        case NORMAL -> {
          double radius =
              Math.sqrt(-2 * StrictMath.log(Math.max(stream.uniform(single), MIN_RADIAL)));
          double turn = 2 * Math.PI * stream.uniform(single);
          double angle = single ? (float) turn : turn;
          out.setDouble(i++, radius * StrictMath.sin(angle));
          if (i < out.size()) {
            out.setDouble(i++, radius * StrictMath.cos(angle));
          }
        }
      }
    }
  }

  /** A generator's state, {@code [counter low, counter high, key]}, after some draws. */
  static HostArray skip(HostArray state, long draws) {
    long low = state.getLong(0) + draws * COUNTS_PER_DRAW;
    long carry = Long.compareUnsigned(low, state.getLong(0)) < 0 ? 1 : 0;
    return HostArray.sizes(low, state.getLong(1) + carry, state.getLong(2));
  }

  /** Takes the low bits of one word, or two for a double, as the fraction. */
  private double uniform(boolean single) {
    return single
        ? (double) (word() & 0x7FFFFF) * 0x1p-23
        : (double) ((word() & 0xFFFFF) << 32 | word()) * 0x1p-52;
  }

  /** The next 32 bits, unsigned. */
  private long word() {
    if (used == block.length) {
      encryptCounter();
      used = 0;
      counterHigh += ++counterLow == 0 ? 1 : 0;
    }
    return block[used++] & LOW;
  }

  private void encryptCounter() {
    block[0] = (int) counterLow;
    block[1] = (int) (counterLow >>> 32);
    block[2] = (int) counterHigh;
    block[3] = (int) (counterHigh >>> 32);
    for (int round = 0; round < ROUNDS; round++) {
      long first = FIRST_FACTOR * (block[0] & LOW);
      long second = SECOND_FACTOR * (block[2] & LOW);
      block[0] = (int) (second >>> 32) ^ block[1] ^ ((int) key + round * FIRST_KEY_STEP);
      block[1] = (int) second;
      block[2] = (int) (first >>> 32) ^ block[3] ^ ((int) (key >>> 32) + round * SECOND_KEY_STEP);
      block[3] = (int) first;
    }
  }
}
