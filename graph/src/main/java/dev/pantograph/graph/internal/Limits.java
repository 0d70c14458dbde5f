package dev.pantograph.graph.internal;

import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import java.util.function.Supplier;

/**
 * How large things may be. Each limit is far above what real models need, and is there so that a
 * hostile or broken file is refused before it has cost much.
 */
public final class Limits {
  /** The longest Java array: a tensor's elements, or the bytes of a file that is read whole. */
  public static final int MAX_LENGTH = Integer.MAX_VALUE - 16;

  public static final int MAX_RANK = 64;

  /** Of one function, with its calls inlined. */
  public static final int MAX_NODES = 1_000_000;

  /** Of calls, branches and loops within each other. */
  public static final int MAX_DEPTH = 100;

  private Limits() {}

  /** Refuses what could not fit even in an empty heap, without troubling the collector. */
  public static void requireHeap(long bytes, Object subject) {
    if (bytes > Runtime.getRuntime().maxMemory()) {
      throw noRoom(subject);
    }
  }

  /**
   * It uses no formatter, whose classes would be broken for good if the heap were too full to
   * initialize them.
   */
  public static PantographException noRoom(Object subject) {
    return new PantographException(
        Code.RESOURCE_EXHAUSTED,
        String.join(
            "",
            "the heap of ",
            Long.toString(Runtime.getRuntime().maxMemory() >> 20),
            " MB has no room for ",
            subject.toString(),
            ". Raise -Xmx."));
  }

  public static PantographException tooManyNodes(String subject) {
    return Errors.of(
        Code.RESOURCE_EXHAUSTED,
        "%s has more than the %d nodes that a function can hold, counting those of its calls.",
        subject,
        MAX_NODES);
  }

  /**
   * Runs a step that keeps nothing if it fails, for which a heap or a stack that is too small is
   * then an ordinary error.
   */
  public static <T> T withinMemory(String subject, Supplier<T> step) {
    try {
      return step.get();
    } catch (OutOfMemoryError e) {
      throw noRoom(subject);
    } catch (StackOverflowError e) {
      throw Errors.of(
          Code.RESOURCE_EXHAUSTED, "%s nests too deeply for this thread's stack.", subject);
    }
  }
}
