package dev.pantograph.compiler.internal.schedule;

import dev.pantograph.compiler.internal.kernel.Array;
import dev.pantograph.compiler.internal.kernel.Stmt;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.nest.LaunchWriter;
import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Reduction;
import java.util.List;

/**
 * Divides a work-group among rows. Each row gets a <em>team</em> of {@code width} work items, its
 * lanes. Neighbouring work items take neighbouring elements, along the row or across rows, so that
 * their loads coalesce.
 */
record Teams(int groupSize, int width, boolean alongRow) {
  /** The rows that a group takes side by side, at least, where rows are what is contiguous. */
  private static final int WARP = 32;

  /**
   * One work item.
   *
   * @param id its place in its work-group
   * @param step how far apart its team's lanes are there
   * @param row the last, if its own is past that
   * @param live false in that case. It must still meet every barrier
   */
  record Member(Term id, Term lane, Term width, Term step, Term row, Term live) {}

  static Teams of(int groupSize, long rows, long columns, boolean alongRow) {
    long most =
        alongRow ? groupSize : groupSize / Math.min(groupSize, covering(Math.min(rows, WARP)));
    return new Teams(groupSize, (int) Math.min(most, covering(columns)), alongRow);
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

  /** Combines the totals of a team's lanes in a tree, and gives each of them the result. */
  static Term combine(LaunchWriter code, Member member, Array shared, Reduction kind, Term total) {
    Term.Load own = shared.at(member.id());
    code.store(own, total);
    code.add(new Stmt.Barrier());
    Term.Var reach = code.variable(member.width().shift(-1));
    code.repeat(
        false,
        () -> Term.of(0).lt(reach),
        () -> {
          code.when(
              member.lane().lt(reach),
              () ->
                  code.store(
                      own,
                      own.apply(
                          kind.combiner(), shared.at(member.id().add(reach.mul(member.step()))))));
          code.add(new Stmt.Barrier());
          code.assign(reach, reach.shift(-1));
        });
    Term result = code.let(shared.at(member.id().sub(member.lane().mul(member.step()))));
    code.add(new Stmt.Barrier());
    return result;
  }
}
