package dev.pantograph.runtime.internal.routing;

import static dev.pantograph.graph.internal.Errors.failedPrecondition;

import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.Cancellation;
import dev.pantograph.graph.internal.Errors;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.value.ResourceType;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.runtime.internal.device.DeviceRef;
import dev.pantograph.tracing.internal.classfile.Throwables;
import dev.pantograph.tracing.internal.dispatch.SourceLines;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * An asynchronous executor: work that runs in order, on a helper thread that it holds only while
 * there is some. The first failure drops what is queued, and refuses more until it is cleared.
 */
public final class OpQueue {
  private record Entry(
      Supplier<List<TensorHandle>> body, CompletableFuture<List<TensorHandle>> results) {}

  private final Router router;
  private final int limit;

  // Guarded by this. The entry that is running stays at the head until it ends.
  private final Deque<Entry> entries = new ArrayDeque<>();
  private @Nullable Throwable error;
  private boolean closed;

  /** {@code limit} is the most entries that may be in flight; 0 for any number. */
  public OpQueue(Router router, int limit) {
    this.router = router;
    this.limit = limit;
  }

  List<TensorHandle> submit(Binding binding, Work work, List<TensorHandle> given, Site site) {
    List<TensorHandle> inputs = List.copyOf(given);
    // By the time that it fails, the caller's line is no longer on any stack.
    String origin = site.origin().isEmpty() ? SourceLines.current() : site.origin();
    List<ValueType> types;
    try {
      types = work.infer(inputs);
    } catch (PantographException failure) {
      List<ValueType> unsized = inferWithoutSizes(work, inputs, failure);
      return enqueue(
          () -> {
            throw Errors.at(origin, failure);
          },
          inputs,
          unsized,
          Collections.nCopies(unsized.size(), router.devices().host()));
    }
    Cancellation scope = Cancellation.current();
    return enqueue(
        () ->
            scope.call(
                () -> {
                  try {
                    scope.check();
                    return work.run(binding.inside(binding.member()), inputs, site);
                  } catch (PantographException failure) {
                    throw Errors.at(origin, failure);
                  }
                }),
        inputs,
        types,
        work.locate(binding, inputs, site, types.size()));
  }

  /**
   * Sizes are not always known at dispatch. So that it never matters whether they were, only dtypes
   * and ranks can fail there.
   */
  private static List<ValueType> inferWithoutSizes(
      Work work, List<TensorHandle> inputs, PantographException failure) {
    try {
      return work.infer(
          inputs.stream()
              .map(
                  input ->
                      input.location() != null
                              && input.type() instanceof TensorType type
                              && type.shape().hasRank()
                          ? Value.parameter(
                              type.with(
                                  Shape.of(
                                      LongStream.range(0, type.shape().rank())
                                          .map(axis -> Shape.UNKNOWN_SIZE)
                                          .toArray())))
                          : input)
              .toList());
    } catch (PantographException again) {
      throw failure;
    }
  }

  private List<TensorHandle> enqueue(
      Supplier<List<TensorHandle>> body,
      List<TensorHandle> inputs,
      List<ValueType> types,
      List<? extends DeviceRef> locations) {
    Entry entry = new Entry(body, new CompletableFuture<>());
    for (Entry oldest = offer(entry); oldest != null; oldest = offer(entry)) {
      Cancellation.current().await(oldest.results());
    }
    for (TensorHandle input : inputs) {
      if (input.type() instanceof ResourceType) {
        input.usedUntil(entry.results());
      }
    }
    return IntStream.range(0, types.size())
        .<TensorHandle>mapToObj(
            i -> new PendingHandle(router, locations.get(i), types.get(i), entry.results(), i))
        .toList();
  }

  /** Adds an entry, or if the queue is full, gives the one to wait for. */
  private synchronized @Nullable Entry offer(Entry entry) {
    if (closed) {
      throw failedPrecondition("this executor is closed.");
    }
    router.checkOpen();
    throwError();
    if (limit > 0 && entries.size() >= limit) {
      return entries.element();
    }
    if (entries.isEmpty()) {
      router.services().helpers().execute(this::drain);
      router.unsettled().add(this);
    }
    entries.add(entry);
    return null;
  }

  private void drain() {
    for (Entry entry = head(); entry != null; ) {
      try {
        entry = succeed(entry.body().get());
      } catch (Throwable failure) {
        fail(failure);
        return;
      }
    }
  }

  private synchronized Entry head() {
    return entries.element();
  }

  /** Ends the head, and gives the next. */
  private synchronized @Nullable Entry succeed(List<TensorHandle> results) {
    entries.remove().results().complete(results);
    settle();
    return entries.peek();
  }

  private synchronized void fail(Throwable failure) {
    error = failure;
    while (!entries.isEmpty()) {
      entries.remove().results().completeExceptionally(failure);
    }
  }

  private void settle() {
    if (entries.isEmpty() && error == null) {
      router.unsettled().remove(this);
    }
  }

  private synchronized @Nullable Entry last() {
    return entries.peekLast();
  }

  /** Waits for all that has been submitted so far. */
  public void await() {
    Entry last = last();
    if (last != null) {
      Cancellation.current().await(last.results());
    }
  }

  public synchronized void throwError() {
    if (error != null) {
      throw Throwables.unchecked(error);
    }
  }

  /** Clears the error, and gives it. */
  public synchronized @Nullable Throwable takeError() {
    Throwable taken = error;
    error = null;
    settle();
    return taken;
  }

  /** Refuses more work, and waits for what it has. */
  public void close() {
    synchronized (this) {
      closed = true;
    }
    await();
    logError();
  }

  /** For an error that nobody will ask about any more. */
  void logError() {
    Throwable lost = takeError();
    if (lost != null) {
      System.getLogger("dev.pantograph")
          .log(
              System.Logger.Level.WARNING,
              "An executor was closed with an error that had not been cleared: "
                  + lost.getMessage());
    }
  }
}
