package dev.pantograph.runtime.internal.execution;

import static dev.pantograph.graph.internal.Errors.failedPrecondition;
import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.internal.Cancellation;
import dev.pantograph.graph.internal.Errors;
import dev.pantograph.graph.internal.op.Collective;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.runtime.internal.device.Device;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Phaser;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Where the members of a context's collectives meet. The last to arrive combines the offers, in the
 * order of the members' ranks.
 */
public final class Collectives {
  /** Members that are in step wait only briefly, and waking one would take longer. */
  private static final long SPIN_NANOS = TimeUnit.MICROSECONDS.toNanos(200);

  /** A member's result. It is the member's own if nothing else refers to it. */
  record Outcome(Datum value, boolean isOwn) {}

  private record Key(Member.@Nullable Team team, long group, long instance) {}

  /** One collective that is waiting for members. */
  private static final class Meeting {
    final Key key;
    final SortedMap<Integer, Contribution> offers = new TreeMap<>();

    /** The results by rank. There are none if each member is to compute its own. */
    final CompletableFuture<Map<Integer, Datum>> outcome = new CompletableFuture<>();

    /** The members that may still be reading the others' offers. */
    final Phaser readers = new Phaser();

    Meeting(Key key) {
      this.key = key;
    }
  }

  private final Device host;
  private final Duration timeout;

  /** Oldest first, so that a device that uses the same keys twice joins two meetings in turn. */
  private final List<Meeting> waiting = new ArrayList<>();

  private @Nullable PantographException aborted;
  private boolean closed;

  public Collectives(Device host, Duration timeout) {
    this.host = host;
    this.timeout = timeout;
  }

  /**
   * Waits for the rest of the group, and gives this member's result.
   *
   * @param team null for a group that meets by its keys alone
   * @param combine how a member on a CPU would reduce the offers itself. If all would, they do, and
   *     none goes on until all have
   * @param memory that of the member's call, which gets its result if that is made on a GPU
   */
  Outcome join(
      Collective op,
      List<Datum> given,
      Device device,
      Member.@Nullable Team team,
      int rank,
      @Nullable Function<List<Datum>, Datum> combine,
      CallMemory memory) {
    long size = scalar(given, 1);
    if (combine == null || size <= 0) {
      op.infer(given);
    }
    Contribution offer =
        new Contribution(
            op.kind(),
            size,
            given.get(0),
            device,
            given.size() > 4 && scalar(given, 4) != 0,
            combine != null,
            memory);
    Meeting meeting;
    boolean last;
    synchronized (this) {
      meeting = arrive(new Key(team, scalar(given, 2), scalar(given, 3)), rank);
      last =
          meeting.offers.size() + 1 == size
              || (!meeting.offers.isEmpty()
                  && !requireNonNull(meeting.offers.get(meeting.offers.firstKey())).fits(offer));
      meeting.offers.put(rank, offer);
      if (last) {
        waiting.remove(meeting);
      }
    }
    if (last) {
      meeting.outcome.completeAsync(() -> settle(meeting), Runnable::run);
    } else {
      await(meeting, rank, op);
    }
    Datum settled = Futures.join(meeting.outcome).get(rank);
    if (settled != null) {
      return new Outcome(settled, false);
    }
    try {
      List<Datum> values = new ArrayList<>(meeting.offers.size());
      meeting.offers.values().forEach(each -> values.add(each.value()));
      return new Outcome(requireNonNull(combine).apply(values), true);
    } finally {
      meeting.readers.arriveAndAwaitAdvance();
    }
  }

  private static long scalar(List<Datum> inputs, int position) {
    return ((HostArray) inputs.get(position).onHost()).getLong(0);
  }

  private Map<Integer, Datum> settle(Meeting meeting) {
    Contribution first = requireNonNull(meeting.offers.get(meeting.offers.firstKey()));
    for (Contribution offer : meeting.offers.values()) {
      if (!offer.combines() || !offer.fits(first)) {
        return Contribution.settle(meeting.offers, host);
      }
    }
    meeting.readers.bulkRegister(meeting.offers.size());
    return Map.of();
  }

  private Meeting arrive(Key key, int rank) {
    PantographException refusal = aborted != null ? aborted : hopeless(key);
    if (refusal != null) {
      throw refusal;
    }
    for (Meeting meeting : waiting) {
      if (meeting.key.equals(key) && !meeting.offers.containsKey(rank)) {
        return meeting;
      }
    }
    Meeting fresh = new Meeting(key);
    waiting.add(fresh);
    return fresh;
  }

  /** Why a collective can never be completed; null if it can. */
  private @Nullable PantographException hopeless(Key key) {
    Member.Team team = key.team();
    if (team == null) {
      return closed
          ? Errors.of(Code.CANCELLED, "the context was closed during a collective.")
          : null;
    }
    return team.departed == null
        ? null
        : failedPrecondition(
            "component %d finished without reaching this collective. Every component must run the"
                + " same ones.",
            team.departed);
  }

  private void await(Meeting meeting, int rank, Collective op) {
    long nanos =
        op.timeoutSeconds() > 0
            ? (long) (op.timeoutSeconds() * 1e9)
            : TimeUnit.NANOSECONDS.convert(timeout);
    for (long start = System.nanoTime();
        !meeting.outcome.isDone() && System.nanoTime() - start < SPIN_NANOS; ) {
      Thread.onSpinWait();
    }
    try {
      if (!Cancellation.current().await(meeting.outcome, nanos)) {
        throw Errors.of(
            Code.DEADLINE_EXCEEDED,
            "the %s of group %d, instance %d, waited %d ms for its other members.",
            op,
            meeting.key.group(),
            meeting.key.instance(),
            TimeUnit.NANOSECONDS.toMillis(nanos));
      }
    } catch (PantographException failure) {
      if (withdraw(meeting, rank)) {
        throw failure;
      }
    }
  }

  /** False if it is too late, since the outcome is being settled. */
  private synchronized boolean withdraw(Meeting meeting, int rank) {
    if (!waiting.contains(meeting)) {
      return false;
    }
    meeting.offers.remove(rank);
    waiting.removeIf(each -> each.offers.isEmpty());
    return true;
  }

  /** Notes that a member has finished, which releases any other that waits for it. */
  public synchronized void depart(Member member) {
    member.team().departed = member.rank();
    release(this::hopeless);
  }

  /** Fails the collectives that wait, and all later ones until {@link #reset}. */
  public synchronized void abort(PantographException status) {
    aborted = status;
    release(key -> status);
  }

  public synchronized void reset() {
    aborted = null;
  }

  /**
   * A team's collectives may finish. Any other may be waiting for a call that can no longer start.
   */
  public synchronized void close() {
    closed = true;
    release(this::hopeless);
  }

  private void release(Function<Key, @Nullable PantographException> reason) {
    waiting.removeIf(
        meeting -> {
          PantographException failure = reason.apply(meeting.key);
          return failure != null && meeting.outcome.completeExceptionally(failure);
        });
  }

  public synchronized int waitingCount() {
    return waiting.size();
  }
}
