package dev.pantograph.runtime.internal.cpu;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(60)
class WorkerPoolTest {
  /** A call that fails never dismisses the pool. */
  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aWorkerParksAfterACall(boolean dismissed) {
    // On a stalled machine the worker may park and end before it is seen.
    assertThat(
            Stream.generate(() -> stateAfterACall(dismissed))
                .limit(5)
                .anyMatch(Thread.State.TIMED_WAITING::equals))
        .isTrue();
  }

  /** The first state of a worker, after it has helped, in which it does not run. */
  private static Thread.State stateAfterACall(boolean dismissed) {
    try (WorkerPool pool = new WorkerPool(2)) {
      CompletableFuture<Thread> helper = new CompletableFuture<>();
      assertThat(pool.engage()).isTrue();
      pool.run(
          2,
          (thread, task) -> {
            if (thread == 0) {
              helper.join();
            } else {
              helper.complete(Thread.currentThread());
            }
          });
      if (dismissed) {
        pool.dismiss();
      }
      Thread worker = helper.join();
      Thread.State state;
      while ((state = worker.getState()) == Thread.State.RUNNABLE) {
        LockSupport.parkNanos(100_000);
      }
      return state;
    }
  }

  @Test
  void aCallThatFindsThePoolBusyDoesNotEngageIt() {
    try (WorkerPool pool = new WorkerPool(2)) {
      AtomicBoolean engaged = new AtomicBoolean();
      pool.run(2, (thread, task) -> engaged.compareAndSet(false, pool.engage()));

      assertThat(engaged).isFalse();
    }
  }
}
