package dev.pantograph.compiler.internal.rewrite;

import dev.pantograph.compiler.internal.shape.Steadiness;
import dev.pantograph.graph.internal.build.ControlFlow;
import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.loops.Lists;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Concat;
import dev.pantograph.graph.internal.op.Constant;
import dev.pantograph.graph.internal.op.Convolution;
import dev.pantograph.graph.internal.op.Cumulative;
import dev.pantograph.graph.internal.op.Elementwise;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.ListOp;
import dev.pantograph.graph.internal.op.MatMul;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Order;
import dev.pantograph.graph.internal.op.Pad;
import dev.pantograph.graph.internal.op.Reduce;
import dev.pantograph.graph.internal.op.Reshape;
import dev.pantograph.graph.internal.op.ShapeOf;
import dev.pantograph.graph.internal.op.Slice;
import dev.pantograph.graph.internal.op.Transpose;
import dev.pantograph.graph.internal.op.While;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.ListType;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Spares the turns of a loop two kinds of work. What is the same on every turn is done once, before
 * the loop. And where a turn adds to a total a tensor that is zero but for some rows, as the
 * gradient of indexing does, it adds just those. The same goes for a list and its elements.
 */
final class LoopPass implements Emitter {
  private final Emitter next;

  /** Where work goes that need not be in the loop; null if this region is no loop's body. */
  private final @Nullable Emitter outside;

  /** The values that may differ from turn to turn. */
  private final Set<Operand> varying = new HashSet<>();

  /**
   * The sums that started at +0. None of their elements is -0, the one number that adding +0 would
   * change.
   */
  private final Set<Operand> totals = new HashSet<>();

  private final Steadiness steadiness;

  private LoopPass(Emitter next, @Nullable Emitter outside, Steadiness steadiness) {
    this.next = next;
    this.outside = outside;
    this.steadiness = steadiness;
  }

  static Graph apply(Graph graph, Steadiness steadiness) {
    return Region.build(
            Operand.typesOf(graph.parameters()),
            (emitter, parameters) ->
                new LoopPass(emitter, null, steadiness).inline(graph, parameters))
        .graph();
  }

  @Override
  public List<? extends Operand> emit(Op op, List<? extends Operand> inputs, Site site) {
    if (op instanceof Constant constant) {
      return List.of(constant.value());
    }
    if (outside != null && Collections.disjoint(varying, inputs) && isWorthHoisting(op, inputs)) {
      return outside.emit(op, inputs, site);
    }
    List<? extends Operand> results =
        !steadiness.holdsFor(op, inputs)
            ? add(op, inputs, site)
            : op instanceof While loop ? loop(loop, inputs, site) : branch(op, inputs, site);
    varying.addAll(results);
    return results;
  }

  private List<Operand> branch(Op op, List<? extends Operand> inputs, Site site) {
    List<Operand> results =
        ControlFlow.rewrite(
            next.at(site),
            op,
            inputs,
            inner -> {
              LoopPass pass = new LoopPass(inner, null, steadiness);
              pass.totals.addAll(totals);
              return pass;
            });
    for (int i = 0; i < results.size() && !totals.isEmpty(); i++) {
      if (Totals.inputsGrownInto(op, i).mapToObj(inputs::get).anyMatch(totals::contains)) {
        totals.add(results.get(i));
      }
    }
    return results;
  }

  private List<? extends Operand> add(Op op, List<? extends Operand> inputs, Site site) {
    int side =
        Totals.isAddition(op)
            ? IntStream.of(0, 1).filter(i -> totals.contains(inputs.get(i))).findFirst().orElse(-1)
            : -1;
    if (side < 0) {
      return next.emit(op, inputs, site);
    }
    Operand total = inputs.get(side);
    if (op instanceof ListOp) {
      Operand sum = addElements(next.at(site), total, inputs.get(1 - side));
      totals.add(sum);
      return List.of(sum);
    }
    Operand term = inputs.get(1 - side);
    if (total.type().equals(term.type()) && term.type().isStatic() && SparseRows.isZeros(term)) {
      return List.of(total);
    }
    Emitter here = next.at(site);
    SparseRows rows =
        total.type().equals(term.type()) ? SparseRows.of(here, term, steadiness) : null;
    List<? extends Operand> results =
        rows == null
            ? next.emit(op, inputs, site)
            : List.of(rows.addedTo(here.wrap(total)).operand());
    totals.addAll(results);
    return results;
  }

  private static boolean isListOp(Op op, ListOp.Kind kind) {
    return op instanceof ListOp list && list.kind() == kind;
  }

  /** Adds a list to another. Of one that is blank but for some elements, it adds just those. */
  private static Operand addElements(Emitter emitter, Operand total, Operand term) {
    Node node = term instanceof Value value ? value.node() : null;
    Expr list = emitter.wrap(total);
    if (node != null && isListOp(node.op(), ListOp.Kind.ADD)) {
      return addElements(emitter, addElements(emitter, total, node.input(0)), node.input(1));
    }
    if (node == null
        || !isListOp(node.op(), ListOp.Kind.SET)
        || !isBlank(node.input(0))
        || !(node.input(2).type() instanceof TensorType)) {
      return Numerics.add(list, emitter.wrap(term)).operand();
    }
    Expr index = emitter.wrap(node.input(1));
    return list.apply(
            Lists.on(list, ListOp.Kind.SET),
            index,
            Lists.get(list, index).add(emitter.wrap(node.input(2))))
        .operand();
  }

  private static boolean isBlank(Value list) {
    Node node = list.node();
    return node != null
        && (isListOp(node.op(), ListOp.Kind.RESERVE)
            || isListOp(node.op(), ListOp.Kind.ZEROS_LIKE));
  }

  /** Whether a value is a list of zeros, any of which can be read. */
  private static boolean isListOfZeros(Operand operand) {
    Node node = operand instanceof Value value ? value.node() : null;
    Node source =
        node != null && isListOp(node.op(), ListOp.Kind.ZEROS_LIKE) ? node.input(0).node() : null;
    return source != null
        && (isListOp(source.op(), ListOp.Kind.UNSTACK)
            || ((ListType) operand.type()).element().isStatic());
  }

  /** A part of the state that the body hands on unchanged is no part of the new loop's. */
  private List<Operand> loop(While loop, List<? extends Operand> inputs, Site site) {
    Graph body = loop.body();
    List<Integer> changing =
        IntStream.range(0, loop.stateSize())
            .filter(i -> body.results().get(i) != body.parameters().get(i))
            .boxed()
            .toList();
    List<Integer> sums =
        changing.stream()
            .filter(
                i ->
                    (SparseRows.isZeros(inputs.get(i)) || isListOfZeros(inputs.get(i)))
                        && Totals.termsOf(body.results().get(i)).contains(body.parameters().get(i)))
            .toList();
    Graph ordered =
        LateUpdates.apply(
            BranchSums.apply(body, sums.stream().map(body.parameters()::get).toList()));
    List<ValueType> types = changing.stream().map(i -> body.parameters().get(i).type()).toList();
    UnaryOperator<List<Operand>> withState =
        state -> {
          List<Operand> all = new ArrayList<>(inputs);
          IntStream.range(0, state.size()).forEach(i -> all.set(changing.get(i), state.get(i)));
          return all;
        };
    Region step =
        Region.build(
            types,
            (emitter, state) -> {
              LoopPass pass = new LoopPass(emitter, this, steadiness);
              List<Operand> arguments = withState.apply(Expr.operands(state));
              pass.varying.addAll(Expr.operands(state));
              sums.forEach(i -> pass.totals.add(arguments.get(i)));
              return changing.stream()
                  .map(pass.inline(ordered, pass.wrap(arguments))::get)
                  .toList();
            });
    Region test =
        Region.build(
            types,
            (emitter, state) ->
                new LoopPass(emitter, null, steadiness)
                    .inline(loop.condition(), emitter.wrap(withState.apply(Expr.operands(state)))));
    List<Operand> results =
        withState
            .apply(
                Expr.operands(
                    ControlFlow.loop(
                        next.at(site),
                        next.wrap(changing.stream().map(inputs::get).toList()),
                        test,
                        step)))
            .subList(0, loop.stateSize());
    // After the loop, nothing vouches that two open sizes are the same.
    sums.stream().map(results::get).filter(sum -> sum.type().isStatic()).forEach(totals::add);
    return results;
  }

  /**
   * It must have no effect and be unable to fail, since the loop may never run. Nor may it
   * broadcast: storing that would cost more than computing it where it is used.
   */
  private boolean isWorthHoisting(Op op, List<? extends Operand> inputs) {
    if (!inputs.stream()
        .allMatch(input -> input.type() instanceof TensorType type && steadiness.fixes(type))) {
      return false;
    }
    boolean safe =
        op instanceof Elementwise
            || op instanceof Reduce
            || op instanceof MatMul
            || op instanceof Convolution
            || (op instanceof Reshape && inputs.get(1).constant() != null)
            || op instanceof Transpose
            || op instanceof Concat
            || (op instanceof Pad
                && inputs.stream().skip(2).allMatch(widths -> widths.constant() != null))
            || op instanceof Cumulative
            || op instanceof Order
            || op instanceof ShapeOf
            || isEntry(op, inputs)
            || (op instanceof Slice
                && inputs.stream().skip(1).allMatch(bounds -> bounds.constant() != null));
    if (!safe
        || !(op.infer(inputs).get(0) instanceof TensorType result)
        || !steadiness.fixes(result)) {
      return false;
    }
    return !(op instanceof Elementwise)
        || (!(op instanceof Binary binary && binary.mayFail(result.dtype()))
            && inputs.stream()
                .anyMatch(input -> input.tensorType().shape().equals(result.shape())));
  }

  /** Whether an op picks one size out of a shape. */
  private static boolean isEntry(Op op, List<? extends Operand> inputs) {
    HostArray index = op instanceof Gather ? inputs.get(1).constant() : null;
    long[] entries = inputs.isEmpty() ? null : inputs.get(0).integers();
    return index != null
        && entries != null
        && inputs.get(0).tensorType().shape().rank() == 1
        && LongStream.of(index.toLongs())
            .allMatch(position -> position >= 0 && position < entries.length);
  }
}
