package dev.pantograph.tracing.internal.gradient;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.Call;
import dev.pantograph.graph.internal.op.Constant;
import dev.pantograph.graph.internal.op.Identity;
import dev.pantograph.graph.internal.op.RandomDraw;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.TensorType;
import java.util.ArrayDeque;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Emits a graph so that a tape keeps only its inputs. The pure nodes become a call whose gradient
 * computes them again. An effect happens once, outside that call, so the nodes that it needs become
 * a call of their own before it.
 */
public final class Recomputed {
  private final Emitter emitter;
  private final Graph graph;

  /** What has been emitted for each value so far. */
  private final Map<Value, Operand> emitted = new HashMap<>();

  private final Set<Node> pending = new LinkedHashSet<>();

  private Recomputed(Emitter emitter, Graph graph) {
    this.emitter = emitter;
    this.graph = graph;
  }

  public static List<Expr> inline(Emitter emitter, Graph graph, List<Expr> arguments) {
    Recomputed pass = new Recomputed(emitter, graph);
    pass.bind(graph.parameters(), Expr.operands(arguments));
    for (Node node : graph.nodes()) {
      if (node.op() instanceof Constant constant) {
        pass.emitted.put(node.result(), constant.value());
      } else if (node.op().isStateful()) {
        pass.bind(node.results(), emitter.emit(node.op(), pass.need(node.inputs()), node.site()));
      } else {
        pass.pending.add(node);
      }
    }
    return emitter.wrap(pass.need(graph.results()));
  }

  private void bind(List<Value> values, List<? extends Operand> operands) {
    IntStream.range(0, values.size()).forEach(i -> emitted.put(values.get(i), operands.get(i)));
  }

  private List<Operand> need(List<Value> values) {
    Set<Node> needed = new HashSet<>();
    for (Deque<Value> open = new ArrayDeque<>(values); !open.isEmpty(); ) {
      Node node = open.pop().node();
      if (node != null && pending.contains(node) && needed.add(node)) {
        open.addAll(node.inputs());
      }
    }
    if (!needed.isEmpty()) {
      call(pending.stream().filter(needed::contains).toList());
    }
    return values.stream().map(value -> requireNonNull(emitted.get(value))).toList();
  }

  private void call(List<Node> nodes) {
    nodes.forEach(pending::remove);
    Set<Node> inside = new HashSet<>(nodes);
    // A gradient is given for the leading inputs.
    List<Value> inputs =
        nodes.stream()
            .flatMap(node -> node.inputs().stream())
            .filter(
                input ->
                    !inside.contains(input.node()) && !(emitted.get(input) instanceof HostArray))
            .distinct()
            .sorted(Comparator.comparing(input -> !Tape.isDifferentiable(input.type())))
            .toList();
    List<Value> outputs =
        Stream.concat(
                graph.nodes().stream()
                    .filter(node -> !inside.contains(node))
                    .flatMap(node -> node.inputs().stream()),
                graph.results().stream())
            .filter(value -> inside.contains(value.node()))
            .distinct()
            .toList();
    Segment segment = new Segment(nodes, inputs, outputs);
    List<Operand> arguments =
        inputs.stream().map(input -> requireNonNull(emitted.get(input))).toList();
    Graph callee = Region.like(inputs, segment::emit).graph();
    Graph gradient =
        Region.like(
                Stream.of(inputs, callee.results(), callee.results())
                    .flatMap(List::stream)
                    .toList(),
                segment::pullBack)
            .graph();
    bind(outputs, emitter.emit(new Call(callee, gradient), arguments, Site.NONE));
  }

  /** Pure nodes that are computed together. */
  private final class Segment {
    private final List<Node> nodes;
    private final List<Value> inputs;
    private final List<Value> outputs;

    Segment(List<Node> nodes, List<Value> inputs, List<Value> outputs) {
      this.nodes = nodes;
      this.inputs = inputs;
      this.outputs = outputs;
    }

    List<Expr> emit(Emitter target, List<Expr> arguments) {
      Map<Value, Operand> values = new HashMap<>();
      IntStream.range(0, inputs.size())
          .forEach(i -> values.put(inputs.get(i), arguments.get(i).operand()));
      for (Node node : nodes) {
        List<? extends Operand> results =
            target.emit(
                node.op(),
                node.inputs().stream()
                    .map(input -> values.getOrDefault(input, emitted.get(input)))
                    .toList(),
                node.site());
        IntStream.range(0, results.size())
            .forEach(i -> values.put(node.results().get(i), results.get(i)));
      }
      return target.wrap(
          outputs.stream().map(output -> requireNonNull(values.get(output))).toList());
    }

    /** Takes the arguments, the results and their cotangents. */
    List<Expr> pullBack(Emitter target, List<Expr> all) {
      List<Expr> arguments =
          all.stream()
              .limit(inputs.size())
              .map(
                  x ->
                      x.type() instanceof TensorType && x.dtype().isFloating()
                          ? x.apply(Identity.BARRIER)
                          : x)
              .toList();
      List<Expr> sources = arguments.stream().filter(x -> Tape.isDifferentiable(x.type())).toList();
      Tape tape = new Tape();
      sources.forEach(source -> tape.watch(source.operand()));
      List<Expr> results = emit(tape.recording(drawingAgain(target)), arguments);
      Map<Operand, Expr> seeds = new HashMap<>();
      IntStream.range(0, results.size())
          .filter(i -> tape.watches(results.get(i).operand()))
          .forEach(
              i ->
                  seeds.merge(
                      results.get(i).operand(),
                      all.get(inputs.size() + results.size() + i),
                      Numerics::add));
      Map<Operand, Expr> found = tape.backward(target, seeds, Expr.operands(sources));
      return sources.stream()
          .map(source -> found.getOrDefault(source.operand(), Numerics.zerosLike(source)))
          .toList();
    }
  }

  /** A draw depends on no float, and so needs a barrier of its own. */
  private static Emitter drawingAgain(Emitter next) {
    return (op, inputs, site) ->
        next.emit(
            op,
            op instanceof RandomDraw
                ? List.of(
                    inputs.get(0),
                    next.at(site).wrap(inputs.get(1)).apply(Identity.BARRIER).operand(),
                    inputs.get(2))
                : inputs,
            site);
  }
}
