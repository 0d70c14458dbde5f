package dev.pantograph.runtime.internal.codegen;

import static java.util.Objects.requireNonNull;

import dev.pantograph.compiler.internal.kernel.Array;
import dev.pantograph.compiler.internal.kernel.Instruction;
import dev.pantograph.compiler.internal.kernel.Kernel;
import dev.pantograph.compiler.internal.kernel.Lanes;
import dev.pantograph.compiler.internal.kernel.Stmt;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Select;
import dev.pantograph.graph.internal.op.Unary;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Rewrites a loop over lanes so that HotSpot vectorizes most of it by itself, for a JVM without the
 * Vector API. JDK 17 does that only for short loops of plain arithmetic, which have one index for
 * all of their arrays. So a <em>strip</em> of each operand is copied to a thread's own array, and
 * goes through several loops, the <em>stages</em>. Ops that have no vector form get stages of their
 * own. Every op stays as it was, and so does every bit.
 */
final class Stages {
  /** HotSpot unrolls no loop with many more ops than this. */
  private static final int MAX_VECTOR_OPS = 8;

  /** A loop with fewer is bound by memory, and its copies would cost more than vectors save. */
  private static final int MIN_VECTOR_OPS = 6;

  /** The partial results that are in registers together. Every grain is a multiple of this. */
  private static final int ABREAST = 8;

  /** One op, store or accumulation, whose operands are variables and literals. */
  private record Step(Stmt statement, List<Term> operands, int stage) {}

  private final LoopShape loop;
  private final Term.Var strip;
  private final Term.Var length;
  private final Term.Var lane;
  private int variables;

  private final List<Step> steps = new ArrayList<>();

  /** Whether each stage is one that vectorizes. */
  private final List<Boolean> vectorizes = new ArrayList<>();

  /** What stands for each of the loop's variables. */
  private final Map<Term, Term> renamed = new HashMap<>();

  /** Where each value of the lanes comes from: an element of an argument, or a stage. */
  private final Map<Term, Term.Load> loaded = new LinkedHashMap<>();

  private final Map<Term, Integer> stageOf = new HashMap<>();

  /** The array in which a value waits for later stages. */
  private final Map<Term, Array> homes = new LinkedHashMap<>();

  private Stages(LoopShape loop) {
    this.loop = loop;
    variables =
        Stmt.within(loop.kernel().body())
                .flatMap(
                    each ->
                        each instanceof Stmt.Assign assign
                            ? Stream.of(assign.name(), assign.value())
                            : each.terms().stream())
                .flatMap(Term::parts)
                .mapToInt(term -> term instanceof Term.Var name ? name.id() : 0)
                .reduce(loop.lanes().index().id(), Math::max)
            + loop.kernel().scalars().size()
            + 1;
    strip = variable(DType.INT32);
    length = variable(DType.INT32);
    lane = variable(DType.INT32);
  }

  /** What takes the place of the loop over lanes; null if that would gain nothing. */
  static @Nullable List<Stmt> of(LoopShape loop) {
    Stages stages = new Stages(loop);
    Set<Array> written = new HashSet<>();
    boolean striped = false;
    for (Stmt statement : loop.lanes().body()) {
      Term value = LoopShape.valueOf(statement);
      if (value
          .parts()
          .anyMatch(part -> part instanceof Term.Load load && written.contains(load.array()))) {
        return null;
      }
      Term operand = stages.flatten(value);
      if (statement instanceof Stmt.Assign assign) {
        stages.renamed.put(assign.name(), operand);
      } else if (statement instanceof Stmt.Store store) {
        written.add(store.element().array());
        stages.steps.add(new Step(statement, List.of(operand), Integer.MAX_VALUE));
      } else if (Accumulator.dependsOnOrder((Stmt.Accumulate) statement)
          && stages.varies(operand)) {
        stages.steps.add(new Step(statement, List.of(operand), Integer.MAX_VALUE));
        striped = true;
      } else {
        stages.add(statement, List.of(operand), false);
      }
    }
    List<Stmt> staged = stages.write();
    long vectorized =
        stages.steps.stream()
            .filter(
                step ->
                    step.stage() >= 0
                        && step.stage() < stages.vectorizes.size()
                        && stages.vectorizes.get(step.stage()))
            .count();
    return striped || vectorized >= Math.max(MIN_VECTOR_OPS, stages.homes.size()) ? staged : null;
  }

  private Term.Var variable(DType dtype) {
    return new Term.Var(variables++, dtype);
  }

  private boolean varies(Term term) {
    return loaded.containsKey(term) || stageOf.containsKey(term);
  }

  /** Gives each op of a term a step. */
  private Term flatten(Term term) {
    if (term.operands().isEmpty() && !term.equals(loop.lanes().index())) {
      return renamed.getOrDefault(term, term);
    }
    Term.Var name = variable(term.dtype());
    if (term instanceof Term.Load load) {
      loaded.put(name, load);
    } else if (term.operands().isEmpty()) {
      stageOf.put(name, add(new Stmt.Assign(name, strip.add(lane)), List.of(), false));
    } else {
      Term op = term.with(term.operands().stream().map(this::flatten).toList());
      Term simpler = withoutSelect(op);
      stageOf.put(
          name, add(new Stmt.Assign(name, simpler), simpler.operands(), vectorizes(simpler)));
    }
    return name;
  }

  /** Holding a float to a limit other than zero is a minimum or a maximum. */
  private Term withoutSelect(Term op) {
    if (op instanceof Term.Apply apply
        && apply.op() instanceof Select
        && op.dtype().isFloating()
        && op.operands().get(1) instanceof Term.Literal limit
        && Math.abs(limit.value().doubleValue()) > 0) {
      Term x = op.operands().get(2);
      for (Compare compare : List.of(Compare.GT, Compare.LT)) {
        Stmt test = new Stmt.Assign((Term.Var) op.operands().get(0), x.apply(compare, limit));
        if (steps.stream().anyMatch(step -> step.statement().equals(test))) {
          return compare == Compare.GT ? x.min(limit) : x.max(limit);
        }
      }
    }
    return op;
  }

  private static boolean vectorizes(Term op) {
    return op.dtype() != DType.BOOL
        && (op instanceof Term.Machine machine
            ? EnumSet.of(Instruction.MULTIPLY_ADD, Instruction.SHIFT_LEFT, Instruction.SHIFT_RIGHT)
                .contains(machine.op())
            : op instanceof Term.Apply apply
                && (apply.op() instanceof Binary || apply.op() instanceof Unary));
  }

  /**
   * Puts a step in the earliest stage that suits it, and gives that. A mask is computed again
   * wherever it is used.
   */
  private int add(Stmt statement, List<Term> operands, boolean vector) {
    int stage =
        operands.stream().mapToInt(operand -> stageOf.getOrDefault(operand, 0)).max().orElse(0);
    boolean mask = statement instanceof Stmt.Assign assign && assign.name().dtype() == DType.BOOL;
    while (!mask
        && stage < vectorizes.size()
        && (vectorizes.get(stage) != vector
            || (vector && stepsOf(stage).size() >= MAX_VECTOR_OPS))) {
      stage++;
    }
    if (!mask && stage == vectorizes.size()) {
      vectorizes.add(vector);
    }
    steps.add(new Step(statement, operands, mask ? -1 : stage));
    return stage;
  }

  private List<Step> stepsOf(int stage) {
    return steps.stream().filter(step -> step.stage() == stage).toList();
  }

  private List<Stmt> write() {
    Set<Term> copied = new LinkedHashSet<>();
    List<List<Stmt>> bodies = new ArrayList<>();
    for (int stage = 0; stage < vectorizes.size(); stage++) {
      List<Stmt> body = new ArrayList<>();
      Set<Term> present = new HashSet<>();
      for (Step step : stepsOf(stage)) {
        write(step, vectorizes.get(stage), body, present, copied);
      }
      bodies.add(body);
    }
    List<Stmt> last = new ArrayList<>();
    for (Step step : stepsOf(Integer.MAX_VALUE)) {
      Term value = step.operands().get(0);
      if (loaded.containsKey(value)) {
        copied.add(value);
      }
      if (step.statement() instanceof Stmt.Accumulate fold) {
        last.add(intoStripes(fold, home(value)));
      } else {
        last.add(store(((Stmt.Store) step.statement()).element(), value));
      }
    }
    List<Stmt> all = new ArrayList<>();
    copied.forEach(
        value ->
            all.add(
                new Stmt.Copy(
                    at(requireNonNull(loaded.get(value)), strip),
                    home(value).at(Term.of(0)),
                    length)));
    homes.forEach(
        (value, home) -> {
          if (stageOf.containsKey(value)) {
            bodies.get(stageOf.get(value)).add(new Stmt.Store(home.at(lane), value));
          }
        });
    bodies.forEach(body -> all.add(alongStrip(body)));
    all.addAll(last);
    return overStrips(all);
  }

  private void write(
      Step step, boolean vector, List<Stmt> body, Set<Term> present, Set<Term> copied) {
    for (Term operand : step.operands()) {
      if (operand instanceof Term.Var name && varies(name) && present.add(name)) {
        Term.Load source = loaded.get(name);
        if (source != null && vector) {
          copied.add(name);
        }
        if (source == null && name.dtype() == DType.BOOL) {
          write(
              steps.stream()
                  .filter(
                      each ->
                          each.statement() instanceof Stmt.Assign assign
                              && assign.name().equals(name))
                  .findFirst()
                  .orElseThrow(),
              false,
              body,
              present,
              copied);
        } else {
          body.add(
              new Stmt.Assign(
                  name,
                  source != null && !vector ? at(source, strip.add(lane)) : home(name).at(lane)));
        }
      }
    }
    if (step.statement() instanceof Stmt.Accumulate fold) {
      body.add(new Stmt.Accumulate(fold.total(), fold.kind(), step.operands().get(0), fold.room()));
    } else {
      body.add(step.statement());
      present.add(((Stmt.Assign) step.statement()).name());
    }
  }

  private Stmt store(Term.Load target, Term value) {
    return varies(value)
        ? new Stmt.Copy(home(value).at(Term.of(0)), at(target, strip), length)
        : alongStrip(List.of(new Stmt.Store(at(target, strip.add(lane)), value)));
  }

  /**
   * Takes a strip into an accumulation's {@link Lanes#STRIPE_BYTES partial results}, with a few of
   * those in registers at a time.
   */
  private Stmt intoStripes(Stmt.Accumulate fold, Array values) {
    DType dtype = fold.value().dtype();
    int stripes = Lanes.stripes(dtype);
    Term.Var group = variable(DType.INT32);
    Term.Var turn = variable(DType.INT32);
    Term first = group.mul(Term.of(ABREAST));
    List<Stmt> before = new ArrayList<>();
    List<Stmt> each = new ArrayList<>();
    List<Stmt> after = new ArrayList<>();
    for (int i = 0; i < ABREAST; i++) {
      Term.Var partial = variable(dtype);
      Term stripe = first.add(i);
      Term.Load kept = fold.room().array().at(fold.room().index().add(stripe));
      Term value = values.at(turn.mul(Term.of(stripes)).add(stripe));
      before.add(new Stmt.Assign(partial, kept));
      each.add(new Stmt.Assign(partial, partial.apply(fold.kind().combiner(), value)));
      after.add(new Stmt.Store(kept, partial));
    }
    Term turns = length.sub(first).add(stripes - 1).shift(-Integer.numberOfTrailingZeros(stripes));
    before.add(new Stmt.For(turn, Term.of(0), turns, Stmt.Spread.SERIAL, each));
    before.addAll(after);
    return new Stmt.For(group, Term.of(0), Term.of(stripes / ABREAST), Stmt.Spread.SERIAL, before);
  }

  private Array home(Term value) {
    return homes.computeIfAbsent(value, key -> new Array(-1 - homes.size(), key.dtype()));
  }

  /** An element of the loop's, for another lane. */
  private Term.Load at(Term.Load element, Term other) {
    return (Term.Load) element.substitute(name -> name.equals(loop.lanes().index()) ? other : name);
  }

  private Stmt alongStrip(List<Stmt> body) {
    return new Stmt.For(lane, Term.of(0), length, Stmt.Spread.LANES, body);
  }

  private List<Stmt> overStrips(List<Stmt> body) {
    Term full = Term.of(Strips.LENGTH);
    List<Stmt> turn =
        new ArrayList<>(List.of(new Stmt.Assign(length, Kernel.TO.sub(strip).min(full))));
    turn.addAll(body);
    turn.add(new Stmt.Assign(strip, strip.add(length)));
    List<Stmt> all = new ArrayList<>();
    homes.values().forEach(home -> all.add(new Stmt.Declare(home, Strips.LENGTH, false)));
    all.add(new Stmt.Assign(strip, Kernel.FROM));
    all.add(new Stmt.While(List.of(), strip.lt(Kernel.TO), turn, false));
    return all;
  }
}
