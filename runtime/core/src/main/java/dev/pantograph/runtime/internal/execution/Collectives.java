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
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Where the members of a context's collectives meet. The last to arrive combines the offers, in the
 * order of the members' ranks.
 */
public final class Collectives {
  private record Key(Member.@Nullable Team team, long group, long instance) {}

  /** One collective that is waiting for members. */
  private static final class Meeting {
    final Key key;
    final SortedMap<Integer, Contribution> offers = new TreeMap<>();
    final CompletableFuture<Map<Integer, Datum>> outcome = new CompletableFuture<>();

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
   * @param position the rank to use if the group is not the caller's team: that of its device in
   *     the context
   */
  Datum join(
      Collective op, List<Datum> given, Device device, @Nullable Member member, int position) {
    List<HostArray> keys = given.stream().skip(1).map(key -> (HostArray) key.onHost()).toList();
    op.infer(Stream.concat(Stream.of(given.get(0)), keys.stream()).toList());
    Contribution offer =
        new Contribution(
            op.kind(),
            keys.get(0).getLong(0),
            given.get(0),
            device,
            keys.size() > 3 && keys.get(3).getLong(0) != 0);
    Member within = member != null && member.team().size == offer.groupSize() ? member : null;
    int rank = within != null ? within.rank() : position;
    Meeting meeting;
    boolean last;
    synchronized (this) {
      meeting =
          arrive(
              new Key(
                  within == null ? null : within.team(),
                  keys.get(1).getLong(0),
                  keys.get(2).getLong(0)),
              rank);
      last =
          meeting.offers.size() + 1 == offer.groupSize()
              || meeting.offers.values().stream().anyMatch(other -> !other.fits(offer));
      meeting.offers.put(rank, offer);
      if (last) {
        waiting.remove(meeting);
      }
    }
    if (last) {
      meeting.outcome.completeAsync(() -> Contribution.settle(meeting.offers, host), Runnable::run);
    } else {
      await(meeting, rank, op);
    }
    return requireNonNull(Futures.join(meeting.outcome).get(rank));
  }

  private Meeting arrive(Key key, int rank) {
    PantographException refusal = aborted != null ? aborted : hopeless(key);
    if (refusal != null) {
      throw refusal;
    }
    return waiting.stream()
        .filter(meeting -> meeting.key.equals(key) && !meeting.offers.containsKey(rank))
        .findFirst()
        .orElseGet(
            () -> {
              Meeting fresh = new Meeting(key);
              waiting.add(fresh);
              return fresh;
            });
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
