package dev.pantograph.graph.internal.build;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.internal.build.Replication.Each;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.While;
import dev.pantograph.graph.internal.value.Operand;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Emits a branch or a loop that all components of a parallel device go through together, with its
 * regions replicated.
 */
record SpanningControlFlow(Replication replication, Emitter next) {
  /** Which results of a region are parallel. Nothing is emitted. */
  private BitSet probe(Graph region, List<? extends Operand> arguments, Site site) {
    return parallelAmong(run(new GraphBuilder(), region, arguments, site));
  }

  private List<Operand> run(
      Emitter target, Graph region, List<? extends Operand> arguments, Site site) {
    Emitter pass = replication.emitter(target).at(Site.NONE.on(site.device()));
    return Expr.operands(pass.inline(region, pass.wrap(arguments)));
  }

  /** The site of a branch or loop that spans the components. */
  private Emitter spanning(Site site) {
    return next.at(site.device().equals(replication.name()) ? site.on(DeviceName.any()) : site);
  }

  /** Null if the components may take different branches. */
  @Nullable List<Operand> conditional(Op op, List<? extends Operand> inputs, Site site) {
    if (inputs.get(0) instanceof Each) {
      return null;
    }
    List<? extends Operand> arguments = inputs.subList(1, inputs.size());
    BitSet parallel = new BitSet();
    op.regions().forEach(branch -> parallel.or(probe(branch, arguments, site)));
    return regroup(
        ControlFlow.conditional(
            spanning(site).wrap(inputs.get(0)),
            op.regions().stream()
                .map(
                    branch ->
                        Region.build(
                            List.of(),
                            (emitter, none) ->
                                emitter.wrap(
                                    flatten(run(emitter, branch, arguments, site), parallel))))
                .toList()),
        parallel);
  }

  /** Null if the components may take different numbers of turns. */
  @Nullable List<Operand> loop(While loop, List<? extends Operand> inputs, Site site) {
    List<? extends Operand> initial = inputs.subList(0, loop.stateSize());
    BitSet parallel = parallelAmong(initial);
    Function<List<Expr>, List<Operand>> arguments =
        state ->
            Stream.concat(regroup(state, parallel).stream(), inputs.stream().skip(loop.stateSize()))
                .toList();
    Supplier<List<Operand>> sample =
        () ->
            arguments.apply(
                next.wrap(
                    Operand.typesOf(flatten(initial, parallel)).stream()
                        .map(Value::parameter)
                        .toList()));
    // A part of the state is parallel from the start if any turn makes it so.
    for (int before = -1; before < parallel.cardinality(); ) {
      before = parallel.cardinality();
      List<Operand> state = sample.get();
      IntStream.range(0, initial.size())
          .filter(i -> replication.isLiteral(initial.get(i)))
          .mapToObj(state::get)
          .forEach(replication::addLiteral);
      parallel.or(probe(loop.body(), state, site));
    }
    if (!probe(loop.condition(), sample.get(), site).isEmpty()) {
      return null;
    }
    Emitter outer = spanning(site);
    return regroup(
        ControlFlow.loop(
            outer,
            outer.wrap(flatten(initial, parallel)),
            types ->
                Region.build(
                    types,
                    (emitter, state) ->
                        emitter.wrap(run(emitter, loop.condition(), arguments.apply(state), site))),
            types ->
                Region.build(
                    types,
                    (emitter, state) ->
                        emitter.wrap(
                            flatten(
                                run(emitter, loop.body(), arguments.apply(state), site),
                                parallel)))),
        parallel);
  }

  /** The values, with all the parts of each one that is marked. */
  private List<Operand> flatten(List<? extends Operand> values, BitSet parallel) {
    return IntStream.range(0, values.size())
        .boxed()
        .<Operand>flatMap(
            i ->
                parallel.get(i)
                    ? replication.spread(values.get(i)).stream()
                    : Stream.of(values.get(i)))
        .toList();
  }

  private List<Operand> regroup(List<Expr> flat, BitSet parallel) {
    List<Operand> values = new ArrayList<>();
    for (int first = 0; first < flat.size(); ) {
      boolean each = parallel.get(values.size());
      int count = each ? replication.size() : 1;
      List<Operand> parts = Expr.operands(flat.subList(first, first + count));
      values.add(each ? new Each(parts) : parts.get(0));
      first += count;
    }
    return values;
  }

  private static BitSet parallelAmong(List<? extends Operand> values) {
    BitSet parallel = new BitSet();
    IntStream.range(0, values.size())
        .filter(i -> values.get(i) instanceof Each)
        .forEach(parallel::set);
    return parallel;
  }
}
