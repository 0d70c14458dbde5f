package dev.pantograph.runtime.internal.execution;

import static dev.pantograph.graph.internal.Errors.require;
import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Collective;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.DeviceDatum;
import dev.pantograph.runtime.internal.device.Device;
import java.util.Collections;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.SortedMap;
import java.util.stream.IntStream;

/**
 * What one member brings to a collective.
 *
 * @param combines whether the member can reduce the values itself
 * @param memory that of the call that the member belongs to
 */
record Contribution(
    Collective.Kind kind,
    long groupSize,
    Datum value,
    Device device,
    boolean isSource,
    boolean combines,
    CallMemory memory) {
  /** A server's value is fetched by its own member, so that all members fetch at once. */
  Contribution {
    value = device.reusesMemory() ? value : value.onHost();
  }

  /** Whether its value is in a GPU's memory, where it can be combined with the others. */
  private boolean isResident() {
    return value instanceof DeviceDatum
        && device.holds(value)
        && device.supports(Binary.ADD, List.of(value, value));
  }

  boolean fits(Contribution other) {
    return kind == other.kind
        && groupSize == other.groupSize
        && value.type().equals(other.value.type());
  }

  /**
   * Each member's result, by rank. Values that are all on GPUs meet on the first of those, and
   * others on the host.
   */
  static Map<Integer, Datum> settle(SortedMap<Integer, Contribution> byRank, Device host) {
    List<Contribution> offers = List.copyOf(byRank.values());
    require(
        offers.stream().allMatch(offers.get(0)::fits),
        "the members of a collective must agree, but they ran %s.",
        offers);
    Device venue = offers.stream().allMatch(Contribution::isResident) ? offers.get(0).device : host;
    // Members of different calls may end in any order, so none of those can hold the others'
    // values.
    boolean oneCall = offers.stream().allMatch(offer -> offer.memory == offers.get(0).memory);
    CallMemory memory = oneCall ? offers.get(0).memory : new CallMemory();
    Emitter emitter =
        (op, inputs, site) -> {
          List<Datum> held =
              inputs.stream().map(input -> memory.receive(venue, (Datum) input)).toList();
          return memory.run(venue, venue.programFor(op, held, site), held);
        };
    Iterator<Expr> results =
        results(
                offers,
                emitter.wrap(
                    offers.stream().map(offer -> memory.receive(venue, offer.value)).toList()))
            .iterator();
    Map<Integer, Datum> outcome = new HashMap<>();
    byRank.keySet().forEach(rank -> outcome.put(rank, (Datum) results.next().operand()));
    if (!oneCall && venue != host) {
      outcome.replaceAll(
          (rank, result) -> requireNonNull(byRank.get(rank)).take(result, offers, memory));
      memory.freeTheRest();
    }
    return outcome;
  }

  /** This member's result as its own call's, unless another call has the same memory. */
  private Datum take(Datum result, List<Contribution> offers, CallMemory maker) {
    if (!device.holds(result)) {
      return memory.receive(device, result);
    }
    List<Contribution> neighbours =
        offers.stream().filter(offer -> offer.device.holds(result)).toList();
    if (neighbours.size() == 1) {
      return maker.claim(result) ? memory.add(device, result) : result;
    }
    maker.keep(result);
    neighbours.forEach(offer -> offer.memory.keep(result));
    return result;
  }

  static Expr reduce(Collective.Kind kind, List<Expr> values) {
    return Precision.roundedOnce(
        values,
        all ->
            all.stream()
                .reduce((a, b) -> a.apply(requireNonNull(kind.reduction()).combiner(), b))
                .orElseThrow());
  }

  private static List<Expr> results(List<Contribution> offers, List<Expr> values) {
    Collective.Kind kind = offers.get(0).kind;
    int size = offers.size();
    return switch (kind) {
      case SUM, PROD, MIN, MAX -> Collections.nCopies(size, reduce(kind, values));
      case GATHER -> Collections.nCopies(size, Layouts.concat(values, 0));
      case ALL_TO_ALL -> {
        List<List<Expr>> parts =
            values.stream().map(value -> Layouts.split(value, 0, size)).toList();
        yield IntStream.range(0, size)
            .mapToObj(rank -> Layouts.concat(parts.stream().map(own -> own.get(rank)).toList(), 0))
            .toList();
      }
      case BROADCAST -> {
        int[] sources =
            IntStream.range(0, size).filter(rank -> offers.get(rank).isSource).toArray();
        require(
            sources.length == 1,
            "a broadcast among %d members needs one of them as its source, but has %d.",
            size,
            sources.length);
        yield Collections.nCopies(size, values.get(sources[0]));
      }
    };
  }

  @Override
  public String toString() {
    return kind.name().toLowerCase(Locale.ROOT) + " of " + value.type() + " among " + groupSize;
  }
}
