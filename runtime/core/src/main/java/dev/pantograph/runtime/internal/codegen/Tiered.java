package dev.pantograph.runtime.internal.codegen;

import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * Code in two tiers that give the same bits. Vector code crawls until C2 has compiled it, so the
 * plain tier serves while a background thread warms the other on a small input.
 */
public final class Tiered<T> {
  /** Code that has handled fewer elements than this is not worth C2's time. */
  private static final long WORK_BEFORE_PROMOTION = 1 << 16;

  private static final int MAX_DRAFTS = 3;

  /** One way to write the vector tier. {@link VectorSyntax} says how they differ, and why. */
  private record Draft<T>(int number, T code, Runnable exercise, AllocationProbe probe) {}

  private final Object subject;
  private final IntFunction<T> vector;
  private final Function<T, Runnable> exercise;
  private final AtomicBoolean promoted = new AtomicBoolean();
  private final T plain;
  private final boolean races;
  private volatile T current;

  /** Whether warming has ended well. */
  private volatile boolean settled;

  /**
   * Kept across suspensions of the warmer, so that C2's work is not lost. Only that thread uses it.
   */
  private @Nullable Draft<T> warming;

  /** Counted without a lock, and only up to the threshold. */
  private long work;

  /**
   * @param vector writes the draft of a number
   * @param exercise gives a small job for the vector code, which itself allocates nothing
   */
  Tiered(Object subject, T plain, IntFunction<T> vector, Function<T, Runnable> exercise) {
    this(subject, plain, vector, exercise, false);
  }

  /**
   * For a second tier that needs no Vector API, and takes over only if it proves to be the faster.
   */
  static <T> Tiered<T> ifFaster(
      Object subject, T plain, IntFunction<T> other, Function<T, Runnable> exercise) {
    return new Tiered<>(subject, plain, other, exercise, true);
  }

  private Tiered(
      Object subject,
      T plain,
      IntFunction<T> vector,
      Function<T, Runnable> exercise,
      boolean races) {
    this.races = races;
    this.subject = subject;
    this.plain = plain;
    this.current = plain;
    this.vector = vector;
    this.exercise = exercise;
  }

  /** The best tier that is ready, for a job of so many elements. */
  public T use(long elements) {
    if (work < WORK_BEFORE_PROMOTION) {
      work += elements;
      if (work >= WORK_BEFORE_PROMOTION) {
        promote();
      }
    }
    T best = current;
    TierCounts counts = TierCounts.open;
    return counts == null || counts.admitVectors(settled) ? best : plain;
  }

  /** Whether the vector tier is in use. */
  boolean isWarm() {
    return current != plain;
  }

  private Warmer.Job job() {
    Draft<T> draft = warming != null ? warming : begin(0);
    return new Warmer.Job(
        subject,
        draft.probe(),
        races ? new Race(draft.exercise(), exercise.apply(plain)) : null,
        () -> {
          current = draft.code();
          settled = true;
          warming = null;
        },
        () -> redraft(draft.number() + 1));
  }

  private boolean redraft(int number) {
    if (number < MAX_DRAFTS) {
      begin(number);
    }
    return number < MAX_DRAFTS;
  }

  private Draft<T> begin(int number) {
    T code = vector.apply(number);
    Runnable job = exercise.apply(code);
    warming = new Draft<>(number, code, job, new AllocationProbe(job));
    return warming;
  }

  /** The code will ask again when it has done as much work again. */
  private void demote() {
    promoted.set(false);
    work = 0;
  }

  /** Starts warming the vector tier, once. */
  public void promote() {
    if ((races ? Hardware.hasC2() : Hardware.hasVectors()) && promoted.compareAndSet(false, true)) {
      Warmer.submit(new Warmer.Request(this::job, this::demote));
    }
  }
}
