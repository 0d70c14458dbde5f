package dev.pantograph.compiler.internal.schedule;

import static java.util.Objects.requireNonNull;

import dev.pantograph.compiler.internal.kernel.Array;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.nest.LaunchWriter;
import dev.pantograph.compiler.internal.nest.Line;
import dev.pantograph.compiler.internal.nest.Nest;
import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Reduction;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/**
 * Divides a work-group among rows. Each row gets a <em>team</em> of {@code width} work items, its
 * lanes. Neighbouring work items take neighbouring elements, along the row or across rows, so that
 * their loads coalesce.
 */
record Teams(int groupSize, int width, boolean alongRow) {
  /** The elements that a group takes side by side, at least, where rows are what is contiguous. */
  private static final int WARP = 32;

  /**
   * One work item.
   *
   * @param id its place in its work-group
   * @param step how far apart its team's lanes are there
   * @param row the last, if its own is past that
   * @param live false in that case. It must still meet every barrier
   */
  record Member(Term id, Term lane, Term width, Term step, Term row, Term live) {
    /** Whether it speaks for its row. */
    Term leads() {
      return live.and(lane.eq(Term.of(0)));
    }
  }

  /** For so many columns of a grid's rows. */
  static Teams of(int groupSize, Grid grid, long columns) {
    long across = grid.reducesRuns() ? 1 : covering(Math.min(grid.rows(), WARP / grid.runLength()));
    return new Teams(
        groupSize,
        (int) Math.min(groupSize / Math.min(groupSize, across), covering(columns)),
        grid.reducesRuns());
  }

  /** The least power of two that is no less. */
  static long covering(long value) {
    return value <= 1 ? 1 : Long.highestOneBit(value - 1) << 1;
  }

  long groups(long rows) {
    return (rows - 1) / (groupSize / width) + 1;
  }

  Member member(LaunchWriter code, Term group, Term id, long rows) {
    Term lanes = code.argument(Size.of(width));
    Term across = code.let(Term.of(groupSize).div(lanes));
    List<Term> place = code.unravel(id, alongRow ? List.of(across, lanes) : List.of(lanes, across));
    Term row = code.let(group.mul(across).add(place.get(alongRow ? 0 : 1)));
    Term last = code.argument(Size.of(rows - 1));
    return new Member(
        id,
        place.get(alongRow ? 1 : 0),
        lanes,
        alongRow ? Term.of(1) : across,
        code.let(row.min(last)),
        code.let(row.apply(Compare.LE, last)));
  }

  /**
   * Room in a group's shared memory for so many totals of each work item, in each dtype that a nest
   * reduces.
   */
  Map<DType, Array> declareRoom(LaunchWriter code, Nest nest, int totals) {
    Map<DType, Array> room = new EnumMap<>(DType.class);
    nest.lines().stream()
        .filter(line -> line instanceof Line.Fold || line instanceof Line.Accumulate)
        .forEach(
            line ->
                room.computeIfAbsent(
                    line.terms().get(0).dtype(),
                    dtype -> code.declare(dtype, totals * groupSize, true)));
    return room;
  }

  /**
   * Combines each of some totals over a team's lanes in a tree, and gives all of them the results.
   */
  List<Term> combine(
      LaunchWriter code,
      Member member,
      Map<DType, Array> room,
      Reduction kind,
      List<? extends Term> totals) {
    Array shared = requireNonNull(room.get(totals.get(0).dtype()));
    List<Term.Load> own =
        IntStream.range(0, totals.size())
            .mapToObj(i -> shared.at(member.id().add(i * groupSize)))
            .toList();
    IntStream.range(0, totals.size()).forEach(i -> code.store(own.get(i), totals.get(i)));
    code.barrier();
    Term.Var reach = code.variable(member.width().shift(-1));
    code.repeat(
        false,
        () -> Term.of(0).lt(reach),
        () -> {
          code.when(
              member.lane().lt(reach),
              () ->
                  own.forEach(
                      slot ->
                          code.store(
                              slot,
                              slot.apply(
                                  kind.combiner(),
                                  shared.at(slot.index().add(reach.mul(member.step())))))));
          code.barrier();
          code.assign(reach, reach.shift(-1));
        });
    List<Term> results =
        own.stream()
            .map(slot -> code.let(shared.at(slot.index().sub(member.lane().mul(member.step())))))
            .toList();
    code.barrier();
    return results;
  }

  static Term.Var newTotal(LaunchWriter code, Reduction kind, DType dtype) {
    return code.variable(Term.of(kind.identity(dtype), 0));
  }
}
