package dev.pantograph.runtime.internal.execution;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.internal.op.Collective;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.runtime.internal.device.Device;
import dev.pantograph.runtime.internal.device.Program;
import java.util.List;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** One call in progress: its place in a team, and the copies that it has made. */
public final class Run {
  private static final ThreadLocal<@Nullable Run> CURRENT = new ThreadLocal<>();

  private final SharedServices services;
  private final @Nullable Member member;

  private final CallMemory memory = new CallMemory();

  /** Of the collectives whose members are all within this call. */
  private Member.@Nullable Team team;

  /** Weak, so that a loop copies its invariants once and yet keeps nothing of earlier steps. */
  private @Nullable Map<Datum, Map<Device, Datum>> copies;

  public Run(SharedServices services, @Nullable Member member) {
    this.services = services;
    this.member = member;
  }

  /** The call whose program this thread is running. */
  static Run current() {
    return requireNonNull(CURRENT.get());
  }

  public CallMemory memory() {
    return memory;
  }

  List<Datum> perform(Device device, Program program, List<Datum> arguments) {
    Run outer = CURRENT.get();
    CURRENT.set(this);
    try {
      return memory.run(device, program, arguments);
    } finally {
      CURRENT.set(outer);
    }
  }

  /** Takes part in a collective. See {@link Collectives#join}. */
  Collectives.Outcome join(
      Collective op,
      List<Datum> inputs,
      Device device,
      @Nullable Function<List<Datum>, Datum> combine) {
    long size = ((HostArray) inputs.get(1).onHost()).getLong(0);
    boolean withinCall = op.rank() != Collective.UNRANKED;

    Member as =
        withinCall
            ? new Member(team(size), op.rank())
            : member != null && member.team().size == size ? member : null;
    return services
        .collectives()
        .join(
            op,
            inputs,
            device,
            as == null ? null : as.team(),
            as != null ? as.rank() : services.devices().opened().indexOf(device),
            combine,
            memory);
  }

  private synchronized Member.Team team(long size) {
    team = team != null ? team : new Member.Team((int) size, false);
    return team;
  }

  /**
   * A value in a form that a device holds. It is transferred only once, however many parts read it
   * there.
   */
  public Datum receive(Device device, Datum value) {
    return device.holds(value)
        ? value
        : copiesOf(value).computeIfAbsent(device, target -> memory.receive(target, value));
  }

  List<Datum> receive(Device device, List<Datum> values) {
    for (Datum value : values) {
      if (!device.holds(value)) {
        return values.stream().map(each -> receive(device, each)).toList();
      }
    }
    return values;
  }

  private synchronized Map<Device, Datum> copiesOf(Datum value) {
    copies = copies != null ? copies : new WeakHashMap<>();
    return copies.computeIfAbsent(value, key -> new ConcurrentHashMap<>());
  }
}
