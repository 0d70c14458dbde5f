package dev.pantograph.compiler.internal.schedule;

import dev.pantograph.compiler.internal.kernel.Lanes;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.nest.Line;
import dev.pantograph.compiler.internal.nest.Nest;
import dev.pantograph.compiler.internal.view.View;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Binary;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Cuts a nest into the loops that run one after another on each tile. A line goes into the earliest
 * loop that suits it and has room.
 *
 * <p>Some lines are <em>free</em>, and each loop that needs one does it afresh: plain loads, what
 * is the same everywhere, and masks, which are cheap to make in vector registers and slow to store.
 */
final class Passes {

  private static final int SCALAR_SLOWDOWN = 8;

  /** One loop. */
  static final class Pass {
    final List<Line> lines = new ArrayList<>();

    /** The free lines that it does, and the lines of earlier loops whose values it loads. */
    final Set<Line> inputs = Collections.newSetFromMap(new IdentityHashMap<>());

    final boolean perRow;
    private final int width;
    int cost;

    private Pass(boolean perRow, int width) {
      this.perRow = perRow;
      this.width = width;
    }
  }

  final List<Pass> all = new ArrayList<>();
  private final Extents extents;
  private final VectorRules rules;
  private final int laneAxis;
  private final IdentityHashMap<Line, Pass> assigned = new IdentityHashMap<>();

  /** Vectors do not repay the copies that they would need. */
  private final boolean scalar;

  /** The lanes of a loop over points go along {@code laneAxis}, which is -1 or -2. */
  Passes(Nest nest, Extents extents, VectorRules rules, int laneAxis) {
    this.extents = extents;
    this.rules = rules;
    this.laneAxis = laneAxis;
    List<Line> placed =
        nest.lines().stream().filter(line -> nest.isState(line) || !isFree(line)).toList();
    int gain = 0;
    int copies = 0;
    for (Line line : placed) {
      if (ownWidth(line) == VectorRules.SCALAR) {
        copies++;
      } else {
        gain += line instanceof Line.Write ? 0 : cost(line);
      }
    }
    scalar = copies > 0 && gain <= 2 * copies;
    int stateRead = 0;
    for (Line line : placed) {
      schedule(line, line instanceof Line.Write ? stateRead : 0);
      stateRead = nest.isState(line) ? all.size() - 1 : stateRead;
    }
  }

  /** Roughly how many instructions all loops take for each point. */
  int cost() {
    int cost = 1;
    for (Pass pass : all) {
      cost +=
          pass.perRow ? 0 : pass.cost * (pass.width == VectorRules.SCALAR ? SCALAR_SLOWDOWN : 1);
    }
    return cost;
  }

  /** Null for a free line. */
  @Nullable Pass passOf(Line line) {
    return assigned.get(line);
  }

  /** The last loop to load a line's value; null if none does. */
  @Nullable Pass lastReader(Line line) {
    Pass last = null;
    for (Pass pass : all) {
      last = pass != passOf(line) && pass.inputs.contains(line) ? pass : last;
    }
    return last;
  }

  int axisOf(Line line) {
    return extents.isPerRow(line) ? -2 : laneAxis;
  }

  /** Whether vectors cannot move a view's elements. */
  static boolean isAwkward(View view, int axis) {
    return view.skips(axis)
        || (view.moves(axis) && VectorRules.width(view.dtype()) == VectorRules.SCALAR);
  }

  private boolean isFree(Line line) {
    if (extents.of(line) == Extents.Extent.UNIFORM) {
      return true;
    }
    if (line instanceof Line.Read read) {
      return !isAwkward(read.view(), axisOf(line));
    }
    if (isCheapToRepeat(line)) {
      return true;
    }
    if (line instanceof Line.Count count) {
      return !count.layout().moves(axisOf(line));
    }
    return line instanceof Line.Compute compute
        && compute.name().dtype() == DType.BOOL
        && rules.width(compute.value()) != VectorRules.SCALAR;
  }

  /**
   * Whether a line is one op on an element and on something that its whole row shares, such as the
   * row's mean.
   */
  private boolean isCheapToRepeat(Line line) {
    List<Line> sources = extents.sources(line);
    return line instanceof Line.Compute compute
        && compute.value() instanceof Term.Apply apply
        && (apply.op() == Binary.ADD || apply.op() == Binary.SUB)
        && extents.of(line) == Extents.Extent.POINT
        && sources.size() == 2
        && sources.get(0) instanceof Line.Read read
        && isFree(read)
        && extents.of(sources.get(1)) == Extents.Extent.ROW;
  }

  private int ownWidth(Line line) {
    if (line instanceof Line.Compute compute) {
      return rules.width(compute.value());
    }
    View view = line.view();
    if (line instanceof Line.Count) {
      return VectorRules.width(DType.INT32);
    }
    if (line instanceof Line.Refuse || (view != null && isAwkward(view, axisOf(line)))) {
      return VectorRules.SCALAR;
    }
    DType dtype = view != null ? view.dtype() : line.terms().get(0).dtype();
    return dtype == DType.BOOL ? VectorRules.SCALAR : VectorRules.width(dtype);
  }

  private int cost(Line line) {
    if (line instanceof Line.Compute compute) {
      return rules.cost(compute.value());
    }
    View view = line.view();
    boolean folds =
        line instanceof Line.Fold
            ? laneAxis == -1
            : line instanceof Line.Accumulate && view != null && !view.moves(axisOf(line));
    return folds
        ? Lanes.FOLD_COST
        : line instanceof Line.Count || line instanceof Line.Fold || line instanceof Line.Accumulate
            ? 3
            : 1;
  }

  private void schedule(Line line, int first) {
    List<Line> inputs = new ArrayList<>();
    int width = scalar ? VectorRules.SCALAR : ownWidth(line);
    int earliest = first;
    for (Deque<Line> pending = new ArrayDeque<>(extents.sources(line)); !pending.isEmpty(); ) {
      Line source = pending.remove();
      if (inputs.stream().noneMatch(known -> known == source)) {
        inputs.add(source);
        Pass pass = passOf(source);
        if (pass != null) {
          // A fold is complete only when its loop is.
          earliest = Math.max(earliest, all.indexOf(pass) + (source instanceof Line.Fold ? 1 : 0));
        } else if (source instanceof Line.Compute mask
            && extents.of(source) != Extents.Extent.UNIFORM) {
          width = VectorRules.both(width, rules.width(mask.value()));
          pending.addAll(extents.sources(source));
        }
      }
    }
    int budget =
        line instanceof Line.Compute compute && rules.isDelicate(compute.value())
            ? Lanes.DELICATE_BUDGET
            : Lanes.BUDGET;
    Pass chosen = null;
    for (int i = all.size() - 1; i >= earliest; i--) {
      Pass pass = all.get(i);
      chosen =
          pass.perRow == extents.isPerRow(line)
                  && pass.width == width
                  && pass.cost + cost(line, inputs, pass) <= budget
              ? pass
              : chosen;
    }
    if (chosen == null) {
      chosen = new Pass(extents.isPerRow(line), width);
      all.add(chosen);
    }
    chosen.cost += cost(line, inputs, chosen);
    chosen.inputs.addAll(inputs);
    chosen.lines.add(line);
    assigned.put(line, chosen);
  }

  /** Of a line, and of those of its inputs that a loop lacks. */
  private int cost(Line line, List<Line> inputs, Pass pass) {
    int cost = cost(line);
    for (Line input : inputs) {
      cost += pass.inputs.contains(input) || passOf(input) == pass ? 0 : 1;
    }
    return cost;
  }
}
