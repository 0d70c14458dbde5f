package dev.pantograph.compiler.internal.lower;

import dev.pantograph.compiler.internal.kernel.Stmt;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.nest.Launch;
import dev.pantograph.compiler.internal.nest.LaunchWriter;
import dev.pantograph.compiler.internal.nest.Walk;
import dev.pantograph.compiler.internal.plan.Target;
import dev.pantograph.compiler.internal.plan.Work;
import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.compiler.internal.view.View;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.ir.Precision;
import java.util.List;

/**
 * How threads share the updates of a scatter. The updates come in <em>parts</em> that follow one
 * another, and within each part, <em>owners</em> share out the rows. A line of the walk is one
 * owner in one part. The last part takes the updates that are left over.
 */
record Division(Size count, int parts, int owners) {
  private static final int POSITION_COST = 8;

  /** The fewest elements in a row for which threads share a scatter. Each reads every index. */
  private static final int MIN_SHARED_WIDTH = 8;

  private static final int MAX_OWNERS = 8;

  /** The updates that each segment gets in a part, on average, to repay the part's own segments. */
  private static final int MIN_UPDATES_IN_PART = 4;

  /** An owner has 2 to the power of this many rows on end, and so whole cache lines. */
  private static final int OWNED_ROWS_LOG = 4;

  /** Which owner applies an update changes no bit, so their number may depend on the threads'. */
  static Division of(Size count, Size width, int parts, int threads) {
    boolean small =
        width.isAtMost(MIN_SHARED_WIDTH - 1) || count.times(width).isAtMost(4L * Launch.CHUNK_WORK);
    int lines = small ? 1 : Integer.highestOneBit(Math.min(threads, MAX_OWNERS));
    return new Division(count, parts, Math.max(1, lines / parts));
  }

  /**
   * Where the updates far outnumber the segments, each part of them is combined into segments of
   * its own. A thread then reads its updates in order, and shares no cache line with another. The
   * number of parts decides the order of a sum, so it depends on the sizes alone.
   */
  static int partsFor(Target target, View updates, Size count, Size segments) {
    if (target.hasWorkGroups()
        || Precision.isNarrow(updates.dtype())
        || !count.isKnown()
        || !segments.isKnown()
        || !updates.layout().size().isKnown()
        || segments.is(0)) {
      return 1;
    }
    long most =
        Math.min(
            count.value() / segments.value() / MIN_UPDATES_IN_PART,
            updates.layout().size().value() / (2L * Launch.CHUNK_WORK));
    return Integer.highestOneBit((int) Math.max(1, Math.min(most, MAX_OWNERS)));
  }

  Size lines() {
    return Size.of((long) parts * owners);
  }

  Size longest() {
    return count.minus(count.over(parts).times(parts - 1L));
  }

  Term part(LaunchWriter code, Term line) {
    return parts == 1 ? Term.of(0) : code.let(line.div(code.size(Size.of(owners))));
  }

  Term first(LaunchWriter code, Term part) {
    return start(code, part, count);
  }

  /** Where a part's share of so many things starts. */
  Term start(LaunchWriter code, Term part, Size all) {
    return parts == 1 ? Term.of(0) : code.let(part.mul(code.size(all.over(parts))));
  }

  Term end(LaunchWriter code, Term part) {
    return parts == 1
        ? code.size(count)
        : code.let(part.eq(Term.of(parts - 1)).select(code.size(count), first(code, part.add(1))));
  }

  /**
   * For each owner in each part, where its list ends, and then the positions of the updates that it
   * owns. One with a negative index has no owner. No branch depends on an index, so none is
   * mispredicted.
   */
  View shares(Tasks tasks, View rows) {
    Size room = longest().plus(1);
    Buffer lists = tasks.buffer(DType.INT32, List.of(lines(), room));
    Walk walk =
        new Walk(
            lines(),
            Size.ONE,
            lists.size().times(POSITION_COST),
            (code, line, walker) -> {
              Term head = code.let(line.mul(code.size(room)));
              Term mask = code.size(Size.of(owners - 1L));
              Term part = part(code, line);
              Term.Var end = code.variable(head.add(1));
              code.forEach(
                  first(code, part),
                  end(code, part),
                  Stmt.Spread.SERIAL,
                  position -> {
                    Term row = code.let(code.array(rows.buffer()).at(position));
                    Term foreign =
                        row.shift(-OWNED_ROWS_LOG)
                            .xor(line)
                            .and(mask)
                            .or(row.shift(1 - Integer.SIZE));
                    code.store(code.array(lists).at(end), position);
                    code.assign(end, end.add(foreign.add(-1).shift(1 - Integer.SIZE)));
                  });
              code.store(code.array(lists).at(head), end);
            });
    return tasks.add("share", new Work.Walking(walk), List.of(rows), lists);
  }
}
