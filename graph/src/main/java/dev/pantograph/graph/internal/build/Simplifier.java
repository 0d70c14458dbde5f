package dev.pantograph.graph.internal.build;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Broadcast;
import dev.pantograph.graph.internal.op.Call;
import dev.pantograph.graph.internal.op.Composite;
import dev.pantograph.graph.internal.op.Conditional;
import dev.pantograph.graph.internal.op.Constant;
import dev.pantograph.graph.internal.op.Identity;
import dev.pantograph.graph.internal.op.ListOp;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Opaque;
import dev.pantograph.graph.internal.op.Reduce;
import dev.pantograph.graph.internal.op.Reshape;
import dev.pantograph.graph.internal.op.Slice;
import dev.pantograph.graph.internal.op.While;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Rebuilds a graph for exact argument types, out of primitives alone and with nothing computed
 * twice. Every rewrite is exact: none changes a NaN, an infinity or the sign of a zero, which is
 * why {@code x * 0} and {@code x + 0} stay.
 */
public final class Simplifier implements Emitter {
  private record Computation(Op op, List<Value> inputs, DeviceName device) {}

  private static final Set<ListOp.Kind> BLANK_LISTS =
      EnumSet.of(ListOp.Kind.EMPTY, ListOp.Kind.RESERVE, ListOp.Kind.ZEROS_LIKE);

  private final GraphBuilder builder = new GraphBuilder();
  private final Map<Computation, List<Value>> computed = new HashMap<>();

  /** Null if the graph is not being compiled for a device, and its regions stay as they are. */
  private final @Nullable Rule rule;

  /** The compiler's own rewrite, which sees each op that gives one tensor. */
  public interface Rule {
    /** Null leaves the op as it is. Whatever the rule emits is simplified in turn. */
    @Nullable Expr rewrite(Op op, List<Expr> inputs);
  }

  private Simplifier(@Nullable Rule rule) {
    this.rule = rule;
  }

  public static Graph simplify(Graph graph, List<ValueType> argumentTypes) {
    return rebuild(graph, argumentTypes.stream().map(Value::parameter).toList(), null);
  }

  /** The same with a rule, and within branches and loops too. */
  public static Graph specialize(Graph graph, List<ValueType> argumentTypes, Rule rule) {
    return rebuild(graph, argumentTypes.stream().map(Value::parameter).toList(), rule);
  }

  private static Graph rebuild(Graph graph, List<Value> given, @Nullable Rule rule) {
    Simplifier simplifier = new Simplifier(rule);
    List<Expr> arguments = new ArrayList<>();
    for (Value declared : graph.parameters()) {
      Value actual = given.get(arguments.size());
      Value parameter = simplifier.builder.addParameter(actual.type());
      HostArray constant = declared.constant() != null ? declared.constant() : actual.constant();
      arguments.add(simplifier.wrap(Objects.<Operand>requireNonNullElse(constant, parameter)));
    }
    return simplifier.builder.finish(Expr.operands(simplifier.inline(graph, arguments))).graph();
  }

  @Override
  public List<? extends Operand> emit(Op op, List<? extends Operand> operands, Site site) {
    List<Value> inputs = new ArrayList<>();
    for (Operand operand : operands) {
      inputs.add(
          operand instanceof HostArray literal
              ? add(new Constant(literal), List.of(), Site.NONE).get(0)
              : (Value) operand);
    }
    List<Expr> rewritten;
    try {
      rewritten = rewrite(op, inputs, op.infer(inputs), at(site));
    } catch (PantographException failure) {
      throw site.locate(failure);
    }
    return rewritten != null
        ? Expr.operands(rewritten)
        : add(rule == null ? op : specialized(op, inputs), inputs, site);
  }

  /**
   * A branch or a loop whose regions are rebuilt for the types of its inputs, or else the op as it
   * is.
   */
  private Op specialized(Op op, List<Value> inputs) {
    if (op.regions().isEmpty()) {
      return op;
    }
    List<Value> arguments =
        new ArrayList<>(inputs.subList(op instanceof While ? 0 : 1, inputs.size()));
    List<Value> declared = op.regions().get(op.regions().size() - 1).parameters();
    int stateSize = op instanceof While loop ? loop.stateSize() : 0;
    for (int i = 0; i < stateSize; i++) {
      arguments.set(
          i,
          Value.parameter(
              (arguments.get(i).type() instanceof TensorType ? arguments : declared)
                  .get(i)
                  .type()));
    }
    List<Graph> regions;
    try {
      regions = op.regions().stream().map(region -> rebuild(region, arguments, rule)).toList();
    } catch (PantographException failure) {
      return op; // The region may never run.
    }
    if (!(op instanceof While)) {
      return Conditional.of(inputs.get(0).tensorType(), regions);
    }
    boolean steady =
        IntStream.range(0, stateSize)
            .allMatch(
                i ->
                    !(arguments.get(i).type() instanceof TensorType type)
                        || type.equals(type.join(regions.get(1).results().get(i).type())));
    return steady ? new While(regions.get(0), regions.get(1)) : op;
  }

  private List<Value> add(Op op, List<Value> inputs, Site site) {
    // Lists that start alike stay apart, so that the compiler can give each its own memory.
    if (op.isStateful() || (op instanceof ListOp list && BLANK_LISTS.contains(list.kind()))) {
      return builder.emit(op, inputs, site);
    }
    return computed.computeIfAbsent(
        new Computation(op, inputs, site.device()), key -> builder.emit(op, inputs, site));
  }

  private @Nullable List<Expr> rewrite(
      Op op, List<Value> inputs, List<ValueType> types, Emitter emitter) {
    List<Expr> in = emitter.wrap(inputs);
    if (op instanceof Call call) {
      return emitter.inline(call.callee(), in);
    }
    HostArray first = inputs.isEmpty() ? null : inputs.get(0).constant();
    if (op instanceof Conditional conditional && first != null) {
      return emitter.inline(op.regions().get(conditional.choose(first)), in.subList(1, in.size()));
    }
    if (op instanceof Identity && op != Identity.BARRIER) {
      return in;
    }
    if (op instanceof Opaque opaque) {
      return opaque.kernel().expand(in);
    }
    if (op instanceof Composite composite) {
      return List.of(composite.expand(in.get(0)));
    }
    if (op == Binary.POW && isScalarTwo(inputs.get(1))) {
      return List.of(in.get(0).square());
    }
    if (types.size() != 1 || !(types.get(0) instanceof TensorType type)) {
      return null;
    }
    Expr simpler =
        type.isStatic() && inputs.stream().allMatch(input -> input.type().isStatic())
            ? rewriteStatic(op, inputs, in, type)
            : null;
    simpler = simpler != null || rule == null ? simpler : rule.rewrite(op, in);
    return simpler == null ? null : List.of(simpler);
  }

  private static @Nullable Expr rewriteStatic(
      Op op, List<Value> inputs, List<Expr> in, TensorType type) {
    if (op instanceof Reshape) {
      Node producer = inputs.get(0).node();
      if (producer != null && producer.op() instanceof Reshape) {
        // Not the sizes as given: what a -1 stands for in an empty tensor depends on its old shape.
        return in.get(0).emitter().wrap(producer.input(0)).reshape(type.shape().toArray());
      }
      return type.equals(in.get(0).type()) ? in.get(0) : null;
    }
    boolean mayMoveNothing =
        op instanceof Broadcast
            || op instanceof Reduce
            || (op instanceof Slice && inputs.get(1).constant() != null);
    if (mayMoveNothing && in.get(0).shape().elementCount() == type.shape().elementCount()) {
      return in.get(0).reshape(type.shape().toArray());
    }

    return null;
  }

  private static boolean isScalarTwo(Value value) {
    HostArray constant = value.constant();
    return constant != null && constant.shape().rank() == 0 && constant.getDouble(0) == 2;
  }
}
