package dev.pantograph.tracing.internal.gradient;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.op.Call;
import dev.pantograph.graph.internal.op.Collective;
import dev.pantograph.graph.internal.op.Conditional;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.Identity;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Slice;
import dev.pantograph.graph.internal.op.VariableOp;
import dev.pantograph.graph.internal.op.While;
import dev.pantograph.graph.internal.value.ListType;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ResourceType;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntPredicate;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A record of the ops that were applied to watched values, and the walk back over it. Operands
 * count by identity, after each has been replaced by its representative.
 */
public final class Tape {
  private record Entry(
      List<? extends Operand> inputs,
      List<? extends Operand> outputs,
      Site site,
      Backward backward) {}

  /** The gradient of a primitive. */
  private record Rule(Op op, List<? extends Operand> inputs, List<? extends Operand> outputs)
      implements Backward {
    @Override
    public List<@Nullable Expr> apply(
        Emitter emitter, List<@Nullable Expr> upstream, IntPredicate wanted) {
      return GradientRules.of(op, emitter.wrap(inputs), emitter.wrap(outputs), upstream, wanted);
    }
  }

  /**
   * Whether a user opened the tape, rather than a rule that differentiates a region or a formula.
   */
  private final boolean usersOwn;

  /** Results that depend on a source though none of their op's inputs may: those of broadcasts. */
  private final Set<Operand> received = new HashSet<>();

  private final Set<Operand> watched = new HashSet<>();
  private final List<Entry> entries = new ArrayList<>();

  /** In a trace, several operands may stand for one tensor. */
  private final UnaryOperator<Operand> representative;

  public Tape(boolean usersOwn, UnaryOperator<Operand> representative) {
    this.usersOwn = usersOwn;
    this.representative = representative;
  }

  /** For a rule that differentiates a region or a formula. */
  Tape() {
    this(false, UnaryOperator.identity());
  }

  public void watch(Operand operand) {
    if (isDifferentiable(operand.type())) {
      watched.add(representative.apply(operand));
    }
  }

  public boolean watches(Operand operand) {
    return watched.contains(representative.apply(operand))
        || (usersOwn && operand.type() instanceof ResourceType && isDifferentiable(operand.type()));
  }

  static boolean isDifferentiable(ValueType type) {
    if (type instanceof ListType list) {
      return isDifferentiable(list.element());
    }
    return (type instanceof ResourceType variable ? variable.value() : (TensorType) type)
        .dtype()
        .isFloating();
  }

  /** An emitter that passes ops on to {@code next}, and records those with a watched input. */
  public Emitter recording(Emitter next) {
    return (op, inputs, site) ->
        (op != Identity.STOP_GRADIENT && inputs.stream().anyMatch(this::watches))
                || isBroadcastInRegion(op)
            ? emit(next, op, inputs, site)
            : next.emit(op, inputs, site);
  }

  /**
   * One branch sends what another receives, on another member. Both must join the exchange of the
   * gradient.
   */
  private boolean isBroadcastInRegion(Op op) {
    return !usersOwn
        && op instanceof Collective collective
        && collective.kind() == Collective.Kind.BROADCAST;
  }

  private List<? extends Operand> emit(
      Emitter next, Op op, List<? extends Operand> inputs, Site site) {
    if (op instanceof Call call && call.gradient() == null) {
      Emitter inner = recording(next).at(site);
      return Expr.operands(inner.inline(call.callee(), inner.wrap(inputs)));
    }
    if (op instanceof Conditional || op instanceof While) {
      // What happened inside must be saved now: reads and random draws cannot be replayed.
      List<Expr> arguments = next.at(site).wrap(inputs);
      RegionGradient gradient =
          op instanceof While loop
              ? new LoopGradient(loop, arguments, this::watches)
              : new BranchGradient(op.regions(), arguments, this::watches);
      return record(inputs, gradient.outputs(), site, gradient);
    }
    List<? extends Operand> outputs = next.emit(op, inputs, site);
    if (isBroadcastInRegion(op)) {
      received.addAll(outputs);
    }
    return record(inputs, outputs, site, new Rule(op, inputs, outputs));
  }

  /** Records an op that has run, and gives back its outputs. */
  public List<? extends Operand> record(
      List<? extends Operand> inputs,
      List<? extends Operand> outputs,
      Site site,
      Backward backward) {
    outputs.forEach(this::watch);
    if (outputs.stream().anyMatch(watched::contains)) {
      // A gradient runs where its op ran, and fails with that op's line.
      Site there = new Site("", site.device(), site.origin(), Located.of(outputs.get(0)));
      entries.add(
          new Entry(inputs.stream().map(representative).toList(), outputs, there, backward));
    }
    return outputs;
  }

  /** The cotangents of those sources that the seeded values depend on. */
  public Map<Operand, Expr> backward(
      Emitter emitter, Map<Operand, Expr> seeds, List<? extends Operand> sources) {
    Map<Operand, Expr> finished = new HashMap<>();
    sums(emitter, seeds, sources, Map.of())
        .forEach((source, sum) -> finished.put(source, sum.finish(source.type())));
    return finished;
  }

  /** The same, but not yet finished. The sums of some sources start from {@code totals}. */
  Map<Operand, Cotangent> sums(
      Emitter emitter,
      Map<Operand, Expr> seeds,
      List<? extends Operand> sources,
      Map<Operand, Expr> totals) {
    Set<Operand> relevant =
        sources.stream()
            .filter(this::watches)
            .map(representative)
            .collect(Collectors.toCollection(HashSet::new));
    received.stream().filter(watched::contains).forEach(relevant::add);
    for (Entry entry : entries) {
      if (entry.inputs().stream().anyMatch(relevant::contains)) {
        entry.outputs().stream().filter(watched::contains).forEach(relevant::add);
      }
    }
    Map<Operand, Cotangent> cotangents = new HashMap<>();
    seeds.forEach((seeded, seed) -> sumFor(representative.apply(seeded), cotangents).add(seed));
    cotangents.keySet().retainAll(relevant);
    totals.forEach((source, total) -> sumFor(source, cotangents).carry(total));
    for (int i = entries.size() - 1; i >= 0; i--) {
      Entry entry = entries.get(i);
      IntPredicate wanted = input -> relevant.contains(entry.inputs().get(input));
      if (entry.outputs().stream().anyMatch(cotangents::containsKey)
          && (IntStream.range(0, entry.inputs().size()).anyMatch(wanted)
              || received.contains(entry.outputs().get(0)))
          && !passesPatches(emitter, entry, cotangents)) {
        accumulate(emitter, entry, wanted, cotangents);
      }
    }
    Map<Operand, Cotangent> bySource = new LinkedHashMap<>();
    for (Operand source : sources) {
      Cotangent sum = cotangents.get(representative.apply(source));
      if (sum != null) {
        bySource.put(source, sum);
      }
    }
    return bySource;
  }

  private static Cotangent sumFor(Operand operand, Map<Operand, Cotangent> cotangents) {
    return cotangents.computeIfAbsent(operand, key -> new Cotangent());
  }

  /** Steps back over an op that makes a {@link Patch} or hands patches on, if it is one. */
  private static boolean passesPatches(
      Emitter emitter, Entry entry, Map<Operand, Cotangent> cotangents) {
    Operand output = entry.outputs().get(0);
    Cotangent sum = cotangents.get(output);
    if (!(entry.backward() instanceof Rule rule) || sum == null) {
      return false;
    }
    if ((rule.op() == VariableOp.READ || rule.op() == Identity.COPY)
        && sum.hasPatches()
        && Located.of(output) == null) {
      sumFor(entry.inputs().get(0), cotangents).addAll(sum);
      return true;
    }
    // What is on a device of its own is sent back whole.
    if (!(rule.op() instanceof Gather || rule.op() instanceof Slice)
        || Located.of(output) != null) {
      return false;
    }
    Emitter there = emitter.at(entry.site());
    Patch patch =
        Patch.of(
            rule.op(), there.wrap(rule.inputs()), there.wrap(sum.finish(output.type()).operand()));
    if (patch != null) {
      sumFor(entry.inputs().get(0), cotangents).add(patch);
    }
    return patch != null;
  }

  private static void accumulate(
      Emitter emitter, Entry entry, IntPredicate wanted, Map<Operand, Cotangent> cotangents) {
    Emitter there = emitter.at(entry.site());
    List<@Nullable Expr> upstream = new ArrayList<>();
    for (Operand output : entry.outputs()) {
      Cotangent sum = cotangents.get(output);
      upstream.add(sum == null ? null : there.wrap(sum.finish(output.type()).operand()));
    }
    Map<Integer, Expr> totals = Map.of();
    List<@Nullable Expr> gradients;
    if (entry.backward() instanceof RegionGradient region) {
      totals = takeTotals(region, entry.inputs(), cotangents);
      gradients = region.apply(there, upstream, wanted, totals);
    } else {
      gradients = entry.backward().apply(there, upstream, wanted);
    }
    for (int input = 0; input < gradients.size(); input++) {
      Expr gradient = gradients.get(input);
      if (totals.containsKey(input)) {
        sumFor(entry.inputs().get(input), cotangents)
            .carry(gradient != null ? gradient : totals.get(input));
      } else if (gradient != null && wanted.test(input)) {
        Operand operand = entry.inputs().get(input);
        sumFor(operand, cotangents)
            .add(Cotangent.refined(returned(emitter, gradient, operand), operand.type()));
      }
    }
  }

  /** The totals that a branch or a loop is to add to, by the positions of its inputs. */
  private static Map<Integer, Expr> takeTotals(
      RegionGradient region, List<? extends Operand> inputs, Map<Operand, Cotangent> cotangents) {
    Map<Integer, Expr> totals = new HashMap<>();
    for (int input = 0; input < inputs.size(); input++) {
      Cotangent sum = cotangents.get(inputs.get(input));
      Expr total = sum != null && region.accumulates(input) ? sum.takeCarried() : null;
      if (total != null) {
        totals.put(input, total);
      }
    }
    return totals;
  }

  /** Undoes the copy or broadcast by which an input reached its op's device. */
  private static Expr returned(Emitter emitter, Expr gradient, Operand input) {
    DeviceName home = Located.of(input);
    if (home == null
        || !(gradient.operand() instanceof Located located)
        || located.location() == null) {
      return gradient;
    }
    Emitter there = emitter.at(Site.NONE.near(home));
    if (home.equals(located.location())) {
      return there.wrap(gradient.operand());
    }
    return located.parts().stream()
        .map(part -> returned(emitter, there.wrap(part), input))
        .reduce((sum, term) -> Cotangent.add(sum, term))
        .orElseGet(() -> there.wrap(gradient.operand()).apply(Identity.COPY));
  }

  /**
   * The watched outputs of ops with several, for which a rule may need zeros in place of a missing
   * cotangent.
   */
  List<Operand> optionalOutputs() {
    return entries.stream()
        .filter(entry -> entry.outputs().size() > 1)
        .<Operand>flatMap(entry -> entry.outputs().stream())
        .filter(watched::contains)
        .toList();
  }

  public void clear() {
    entries.clear();
    watched.clear();
  }
}
