package dev.pantograph.compiler.internal.schedule;

import dev.pantograph.compiler.internal.kernel.Array;
import dev.pantograph.compiler.internal.kernel.Kernel;
import dev.pantograph.compiler.internal.kernel.KernelWriter;
import dev.pantograph.compiler.internal.kernel.Stmt;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Binary;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;

/**
 * Makes a loop over rows and lanes a kernel of its own. HotSpot compiles vector code well only in
 * small methods, and only after it has run for a while, so every kernel that needs a loop should
 * share that loop's code.
 *
 * <p>Each term moves out as far as it can: to the start of a row, or to the caller, which passes it
 * as an argument. The loop that is left holds no size and no constant of the graph, and no offset
 * but a stencil's.
 */
final class Outliner {
  /** Where a term can be computed. */
  private enum Level {
    CALLER,
    ROW,
    LANE
  }

  private final KernelWriter caller;
  private final KernelWriter loop = new KernelWriter();
  private final Term.Var rows = loop.scalarArgument(DType.INT32);
  private final Term.Var row = loop.variable(DType.INT32);
  private final Term.Var lane = loop.variable(DType.INT32);
  private final Map<Term.Var, Level> levels = new HashMap<>();

  /** What stands in the loop for a variable of the body, or for a term of the caller's. */
  private final Map<Term, Term> inside = new HashMap<>();

  private final Map<Term.Load, Term.Load> elements = new HashMap<>();
  private final Map<Array, Array> arrays = new LinkedHashMap<>();
  private final List<Term> scalars = new ArrayList<>();
  private final List<Stmt> perRow = new ArrayList<>();

  /** The {@link VectorRules#width} that suits all that the lanes do. */
  private int width = VectorRules.ANY;

  private Outliner(KernelWriter caller) {
    this.caller = caller;
  }

  /**
   * @param fixedLanes see {@link Stmt.Call}
   * @param body writes straight-line code for a row and a lane, and assigns each variable once
   */
  static void call(
      KernelWriter caller, Term rows, Term lanes, int fixedLanes, BiConsumer<Term, Term> body) {
    Outliner outliner = new Outliner(caller);
    Term.Var row = outliner.define(caller.variable(DType.INT32), outliner.row, Level.ROW);
    Term.Var lane = outliner.define(caller.variable(DType.INT32), outliner.lane, Level.LANE);
    outliner.scalars.add(rows);
    Kernel kernel = outliner.outline(caller.nested(() -> body.accept(row, lane)));
    caller.add(
        new Stmt.Call(
            kernel,
            outliner.arrays.keySet().stream().map(array -> array.at(Term.of(0))).toList(),
            outliner.scalars,
            lanes,
            fixedLanes));
  }

  private Term.Var define(Term.Var name, Term value, Level level) {
    inside.put(name, value);
    levels.put(name, level);
    return name;
  }

  private Kernel outline(List<Stmt> body) {
    List<Stmt> perLane = loop.nested(() -> body.forEach(this::move));
    perRow.add(
        new Stmt.For(
            lane,
            Kernel.FROM,
            Kernel.TO,
            width > 0 ? Stmt.Spread.LANES : Stmt.Spread.SERIAL,
            perLane));
    loop.add(new Stmt.For(row, Term.of(0), rows, Stmt.Spread.SERIAL, List.copyOf(perRow)));
    return loop.kernel();
  }

  private void move(Stmt statement) {
    if (statement instanceof Stmt.Assign assign) {
      Level level = levelOf(assign.value());
      if (level == Level.CALLER) {
        caller.add(assign);
      } else {
        define(assign.name(), loop.let(term(assign.value(), Level.LANE)), level);
      }
    } else if (statement instanceof Stmt.Store store) {
      boolean direct =
          levelOf(store.element()) == Level.LANE
              && store.value().dtype() == store.element().dtype()
              && store.value().dtype() != DType.BOOL;
      // Storing a mask boxes it.
      need(direct ? VectorRules.width(store.value().dtype()) : VectorRules.SCALAR);
      loop.store(element(store.element()), term(store.value(), Level.LANE));
    } else if (statement instanceof Stmt.Accumulate fold) {
      need(
          fold.value().dtype() == DType.BOOL
              ? VectorRules.SCALAR
              : VectorRules.width(fold.value().dtype()));
      loop.add(
          new Stmt.Accumulate(
              total(fold.total()),
              fold.kind(),
              term(fold.value(), Level.LANE),
              element(fold.room())));
    } else if (statement instanceof Stmt.If check) {
      need(VectorRules.SCALAR);
      loop.when(term(check.test(), Level.LANE), () -> check.yes().forEach(this::move));
    } else {
      Stmt.Fail fail = (Stmt.Fail) statement;
      loop.add(new Stmt.Fail(term(fail.site(), Level.LANE), term(fail.detail(), Level.LANE)));
    }
  }

  private void need(int own) {
    width = VectorRules.both(width, own);
  }

  private Level levelOf(Term term) {
    Level level =
        term instanceof Term.Var name ? levels.getOrDefault(name, Level.CALLER) : Level.CALLER;
    for (Term operand : term.operands()) {
      Level own = levelOf(operand);
      level = own.compareTo(level) > 0 ? own : level;
    }
    return level;
  }

  /** A term of the body as the loop has it, for use at some level. */
  private Term term(Term term, Level use) {
    Term known = term instanceof Term.Literal ? term : inside.get(term);
    if (known != null) {
      return known;
    }
    Level level = levelOf(term);
    if (level == Level.CALLER) {
      Term argument = argument(term);
      inside.put(term, argument);
      return argument;
    }
    Term rebuilt =
        term instanceof Term.Load load
            ? element(load)
            : term.with(term.operands().stream().map(operand -> term(operand, level)).toList());
    if (level == Level.LANE && !(term instanceof Term.Load)) {
      need(VectorRules.directWidth(term));
    }
    return level == use ? rebuilt : atRow(rebuilt);
  }

  private Term argument(Term value) {
    scalars.add(value);
    return loop.scalarArgument(value.dtype());
  }

  private Term atRow(Term value) {
    Term.Var name = loop.variable(value.dtype());
    perRow.add(new Stmt.Assign(name, value));
    return name;
  }

  private Array array(Array outer) {
    return arrays.computeIfAbsent(outer, key -> loop.arrayArgument(key.stored()));
  }

  /**
   * Its index is a variable for where the row starts, plus whatever depends on the lane, plus its
   * place in a {@link Stencil}.
   */
  private Term.Load element(Term.Load element) {
    if (element.displacement() > 0) {
      Term.Load anchor = element.array().at(element.index().operands().get(0));
      return element(anchor).next(element.displacement());
    }
    Term.Load known = elements.get(element);
    if (known != null) {
      return known;
    }
    Term start = total(element).index();
    start = start instanceof Term.Var ? start : atRow(start);
    Term along = term(partAt(element.index(), Level.LANE), Level.LANE);
    if (!along.is(0)) {
      need(along.equals(lane) ? VectorRules.width(element.array().stored()) : VectorRules.SCALAR);
    }
    Term.Load inner = array(element.array()).at(start.add(along));
    elements.put(element, inner);
    return inner;
  }

  /** An element at the start of a row. */
  private Term.Load total(Term.Load element) {
    return array(element.array())
        .at(
            argument(partAt(element.index(), Level.CALLER))
                .add(term(partAt(element.index(), Level.ROW), Level.ROW)));
  }

  /** The sum of those terms of a sum that have a level. */
  private Term partAt(Term sum, Level level) {
    return sum instanceof Term.Apply apply && apply.op() == Binary.ADD
        ? partAt(apply.operands().get(0), level).add(partAt(apply.operands().get(1), level))
        : levelOf(sum) == level ? sum : Term.of(0);
  }
}
