package dev.pantograph.graph.internal.importing;

import static dev.pantograph.graph.internal.Errors.require;
import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.internal.build.ControlFlow;
import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.formula.Sizes;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Call;
import dev.pantograph.graph.internal.op.Case;
import dev.pantograph.graph.internal.op.Check;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ResourceType;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.proto.AttrValue;
import dev.pantograph.proto.NameAttrList;
import dev.pantograph.proto.NodeDef;
import dev.pantograph.proto.OpDef;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Import rules for calls, branches and loops.
 *
 * <p>A function is lowered for exact shapes, under which a branch or a loop body that never runs
 * may be invalid, such as {@code x[0]} behind a test that x is not empty. Such a region is replaced
 * by one that fails if it does run.
 */
public final class ControlRules {
  /** The attribute of a call that names its custom gradient. TensorFlow passes over it. */
  public static final String GRADIENT = "_pantograph_gradient";

  private ControlRules() {}

  static void addTo(ImportRules rules) {
    rules.effect(
        "PartitionedCall StatefulPartitionedCall",
        ImportRule.atLeast(0),
        "output",
        node ->
            node.has(GRADIENT)
                ? callWithGradient(node)
                : node.importer().call(node.emitter(), node.function("f"), node.inputs()));
    rules.effect(
        "If StatelessIf",
        ImportRule.atLeast(1),
        "output",
        node ->
            conditional(
                node,
                truthOf(node.input(0)),
                List.of(node.function("then_branch"), node.function("else_branch"))));
    rules.effect(
        "Case StatelessCase",
        ImportRule.atLeast(1),
        "output",
        node -> {
          List<NameAttrList> branches =
              node.attribute("branches", AttrValue.ValueCase.LIST).getList().getFuncList();
          require(!branches.isEmpty(), "%s needs at least one branch.", node.type());
          return conditional(node, node.sizes(0).cast(DType.INT32), branches);
        });
    rules.effect("While StatelessWhile", ImportRule.atLeast(0), "output", ControlRules::loop);
  }

  private static List<Expr> callWithGradient(ImportedNode node) {
    List<ValueType> arguments = Operand.typesOf(Expr.operands(node.inputs()));
    Region callee =
        Region.build(
            arguments, (emitter, in) -> node.importer().call(emitter, node.function("f"), in));
    List<ValueType> all =
        Stream.of(arguments, callee.resultTypes(), callee.resultTypes())
            .flatMap(List::stream)
            .toList();
    Region gradient =
        Region.build(
            all, (emitter, in) -> node.importer().call(emitter, node.function(GRADIENT), in));
    return node.emitter().apply(new Call(callee.graph(), gradient.graph()), node.inputs());
  }

  /**
   * TensorFlow takes any tensor as a condition: a scalar holds unless it is zero, and anything else
   * unless it is empty.
   */
  private static Expr truthOf(Expr x) {
    if (x.shape().hasRank() && x.rank() > 0) {
      return Sizes.count(x).gt(0);
    }
    return x.dtype() == DType.BOOL ? x : x.apply(Compare.NE, Numerics.zero(x.emitter(), x.dtype()));
  }

  private static List<Expr> conditional(
      ImportedNode node, Expr selector, List<NameAttrList> branches) {
    Long known = selector.known();
    if (known != null) {
      int taken =
          selector.dtype() == DType.BOOL ? (int) (1 - known) : Case.choose(known, branches.size());
      return node.importer().call(node.emitter(), branches.get(taken), node.inputsFrom(1));
    }
    Map<Integer, Region> valid = new HashMap<>();
    SortedMap<Integer, PantographException> invalid = new TreeMap<>();
    for (int i = 0; i < branches.size(); i++) {
      NameAttrList branch = branches.get(i);
      try {
        valid.put(
            i,
            Region.build(
                List.of(),
                (emitter, none) -> node.importer().call(emitter, branch, node.inputsFrom(1))));
      } catch (PantographException failure) {
        invalid.put(i, deferrable(failure));
      }
    }
    Region model =
        valid.values().stream().findAny().orElseThrow(() -> requireNonNull(invalid.get(0)));
    invalid.forEach(
        (i, failure) ->
            valid.put(
                i,
                Region.build(
                    List.of(),
                    (emitter, none) -> {
                      fail(emitter, failure);
                      return model.resultTypes().stream()
                          .map(type -> Numerics.placeholder(emitter, type))
                          .toList();
                    })));
    return ControlFlow.conditional(selector, List.copyOf(new TreeMap<>(valid).values()));
  }

  private static List<Expr> loop(ImportedNode node) {
    NameAttrList body = node.function("body");
    // TensorFlow carries every value that a loop uses. Those that the body hands back unchanged
    // become captures here.
    Definition definition = node.importer().definition(body);
    List<Integer> carried =
        IntStream.range(0, node.inputs().size())
            .filter(
                i -> !(node.input(i).type() instanceof ResourceType) && !handsBack(definition, i))
            .boxed()
            .toList();
    UnaryOperator<List<Expr>> withState =
        state -> {
          List<Expr> all = new ArrayList<>(node.inputs());
          IntStream.range(0, carried.size()).forEach(i -> all.set(carried.get(i), state.get(i)));
          return all;
        };
    Function<List<ValueType>, Region> condition =
        types ->
            Region.build(
                types,
                (emitter, state) ->
                    node
                        .importer()
                        .call(emitter, node.function("cond"), withState.apply(state))
                        .stream()
                        .map(result -> truthOf(emitter.wrap(result.operand())))
                        .toList());
    Function<List<ValueType>, Region> step =
        types -> {
          try {
            return Region.build(
                types,
                (emitter, state) -> {
                  List<Expr> next = node.importer().call(emitter, body, withState.apply(state));
                  require(
                      next.size() == node.inputs().size(),
                      "the body takes %d values but gives %d.",
                      node.inputs().size(),
                      next.size());
                  return carried.stream().map(next::get).toList();
                });
          } catch (PantographException failure) {
            return Region.build(
                types,
                (emitter, state) -> {
                  fail(emitter, deferrable(failure));
                  return state;
                });
          }
        };
    return withState.apply(
        ControlFlow.loop(
            node.emitter(), carried.stream().map(node::input).toList(), condition, step));
  }

  /**
   * Whether an output is the input at the same position, passed through nothing but unplaced
   * Identity nodes.
   */
  private static boolean handsBack(Definition body, int position) {
    OpDef signature = body.proto().getSignature();
    boolean hasLists =
        signature.getInputArgList().stream()
            .anyMatch(
                argument -> !(argument.getNumberAttr() + argument.getTypeListAttr()).isEmpty());
    if (hasLists
        || position >= Math.min(signature.getInputArgCount(), signature.getOutputArgCount())) {
      return false;
    }
    String source =
        Definition.sourceOf(
            body.proto().getRetOrDefault(signature.getOutputArg(position).getName(), ""));
    for (int i = body.nodes().size() - 1; i >= 0; i--) {
      NodeDef node = body.nodes().get(i);
      if (node.getName().equals(source)
          && node.getOp().equals("Identity")
          && node.getDevice().isEmpty()
          && node.getInputCount() > 0) {
        source = Definition.sourceOf(node.getInput(0));
      }
    }
    return source.equals(signature.getInputArg(position).getName());
  }

  private static PantographException deferrable(PantographException failure) {
    if (failure.code() != Code.INVALID_ARGUMENT) {
      throw failure;
    }
    return failure;
  }

  private static void fail(Emitter emitter, PantographException failure) {
    emitter.apply(
        Check.CHECK,
        List.of(
            Numerics.zero(emitter, DType.BOOL),
            emitter.wrap(HostArray.text(failure.getMessage()))));
  }
}
