package dev.pantograph.runtime.internal.cpu;

import static java.util.Objects.requireNonNull;

import dev.pantograph.compiler.internal.shape.Steadiness;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.build.ControlFlow;
import dev.pantograph.graph.internal.build.GraphBuilder;
import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Selections;
import dev.pantograph.graph.internal.formula.Sizes;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Broadcast;
import dev.pantograph.graph.internal.op.Check;
import dev.pantograph.graph.internal.op.Elementwise;
import dev.pantograph.graph.internal.op.If;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Opaque;
import dev.pantograph.graph.internal.op.Scatter;
import dev.pantograph.graph.internal.op.VariableOp;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.HostVariable;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ResourceType;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.runtime.internal.device.Executable;
import dev.pantograph.runtime.internal.device.PlanRunner;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds the assignments that change only a few rows of a variable, and has them write just those.
 * The variable ends with the same bits. There are two kinds: assigning a scatter of the variable's
 * own value, and adding a scatter into zeros, which is what a step on an embedding's gradient does.
 */
final class RowWrites {
  /** What changes more than this share of the rows is faster as a whole. */
  private static final int SPARSE = 4;

  /** An unknown number of rows is taken to be few only in a table of more elements than this. */
  private static final int SMALL_TABLE = 1 << 18;

  /**
   * A tensor as a few rows, and the scalar {@code fill} that all other elements equal. Of several
   * rows for one index, all but the last are {@code fill}.
   */
  private record Rows(Expr indices, Expr values, Expr fill) {}

  /**
   * {@code (variable, indices, updates) -> ()}. A scatter checks every index before it writes, and
   * cannot be cancelled.
   */
  record Write(Executable scatter) implements Opaque.Kernel {
    @Override
    public List<ValueType> infer(List<? extends Operand> inputs) {
      return List.of();
    }

    @Override
    public boolean isStateful() {
      return true;
    }

    @Override
    public List<Datum> run(List<Datum> inputs) {
      HostVariable variable = (HostVariable) inputs.get(0);
      if (((HostArray) inputs.get(1)).size() > 0) {
        variable.modify(
            value -> {
              List<Datum> arguments = List.of(value, inputs.get(1), inputs.get(2));
              Datum changed =
                  ((PlanRunner) scatter.programFor(arguments)).runOver(arguments).get(0);
              if (((HostArray) changed).storage() != value.storage()) {
                throw new IllegalStateException(
                    "a scatter did not take the storage that it was given");
              }
            });
      }
      return List.of();
    }
  }

  private final GraphBuilder builder = new GraphBuilder();
  private final Map<Value, Operand> rebuilt = new HashMap<>();

  /** The reads that no write has followed. */
  private final Set<Node> currentReads = new HashSet<>();

  private final CpuDevice device;

  private RowWrites(CpuDevice device) {
    this.device = device;
  }

  /** Takes a simplified graph. */
  static Graph rewrite(Graph graph, CpuDevice device) {
    if (!mayApply(graph)) {
      return graph;
    }
    RowWrites pass = new RowWrites(device);
    graph
        .parameters()
        .forEach(
            parameter -> pass.rebuilt.put(parameter, pass.builder.addParameter(parameter.type())));
    graph.nodes().forEach(pass::add);
    return pass.builder.finish(graph.results().stream().map(pass::operand).toList()).graph();
  }

  private static boolean mayApply(Graph graph) {
    return graph.has(op -> op instanceof VariableOp access && access.isAssignment())
        && graph.has(Scatter.class::isInstance);
  }

  private Op withinRegions(Node node) {
    return Steadiness.OPEN.holdsFor(node)
        ? ControlFlow.mapRegions(node.op(), region -> rewrite(region, device))
        : node.op();
  }

  private Operand operand(Value value) {
    return requireNonNull(rebuilt.get(value));
  }

  private void add(Node node) {
    Op op = node.op();
    if (!(op instanceof VariableOp access && access.isAssignment() && writesRows(node))) {
      List<Value> results =
          builder.emit(
              withinRegions(node), node.inputs().stream().map(this::operand).toList(), node.site());
      IntStream.range(0, results.size())
          .forEach(i -> rebuilt.put(node.results().get(i), results.get(i)));
    }
    if (op == VariableOp.READ) {
      currentReads.add(node);
    } else if (op.isStateful() && !(op instanceof Check)) {
      currentReads.clear();
    }
  }

  /** Emits an assignment as a write of rows, if it can be one. */
  private boolean writesRows(Node assignment) {
    Value variable = assignment.input(0);
    Node source = assignment.input(1).node();
    TensorType table = ((ResourceType) variable.type()).value();
    if (source == null || !table.equals(assignment.input(1).type()) || !table.isStatic()) {
      return false;
    }
    Emitter emitter = builder.at(source.site());
    Expr target = emitter.wrap(operand(variable));
    if (assignment.op() == VariableOp.ASSIGN) {
      if (!(source.op() instanceof Scatter op) || !isSparse(source, 0)) {
        return false;
      }
      Node read = source.input(0).node();
      if (read == null || !currentReads.contains(read) || read.input(0) != variable) {
        return false;
      }
      write(
          op,
          target,
          emitter.wrap(operand(source.input(1))),
          emitter.wrap(operand(source.input(2))),
          source.site());
      return true;
    }
    Rows rows = rowsOf(source, emitter);
    return rows != null
        && addRows(
            target,
            assignment.op() == VariableOp.ASSIGN_ADD
                ? rows
                : new Rows(rows.indices(), rows.values().neg(), rows.fill().neg()),
            source.site());
  }

  /** Whether a scatter has a kernel, and few indices even with so many more. */
  private static boolean isSparse(Node scatter, long more) {
    TensorType table = scatter.result().tensorType();
    if (!table.isStatic()
        || table.dtype() == DType.STRING
        || table.shape().elementCount() == 0
        || !scatter.inputs().stream().allMatch(input -> Steadiness.OPEN.fixes(input.type()))) {
      return false;
    }
    long count = scatter.input(1).tensorType().shape().toArray()[0];
    return count == Shape.UNKNOWN_SIZE
        ? table.shape().elementCount() > SMALL_TABLE
        : count > 0 && count + more <= table.shape().dim(0) / SPARSE;
  }

  private void write(Scatter op, Expr variable, Expr indices, Expr updates, Site site) {
    TensorType table = ((ResourceType) variable.type()).value();
    List<ValueType> types = List.of(table, indices.type(), updates.type());
    Executable scatter = Executable.of(Region.of(op, types), device);
    variable
        .emitter()
        .at(site)
        .apply(new Opaque("write_rows", new Write(scatter)), List.of(variable, indices, updates));
  }

  /**
   * The other rows can be skipped only if they would be given -0.0, which alone changes no float.
   */
  private boolean addRows(Expr variable, Rows rows, Site site) {
    Expr skippable =
        rows.fill()
            .like(1)
            .div(rows.fill())
            .eq(Double.NEGATIVE_INFINITY)
            .apply(Binary.AND, rows.fill().eq(0));
    Long known = skippable.known();
    if (known != null) {
      if (known != 0) {
        write(Scatter.SCATTER_ADD, variable, rows.indices(), rows.values(), site);
      }
      return known != 0;
    }
    List<Expr> inputs = List.of(variable, rows.indices(), rows.values(), rows.fill());
    long[] shape = ((ResourceType) variable.type()).value().shape().toArray();
    List<ValueType> types = inputs.stream().map(Expr::type).toList();
    Region few =
        Region.build(
            types,
            (emitter, in) -> {
              write(Scatter.SCATTER_ADD, in.get(0), in.get(1), in.get(2), site);
              return List.of();
            });
    Region all =
        Region.build(
            types,
            (emitter, in) ->
                emitter.apply(
                    VariableOp.ASSIGN_ADD,
                    List.of(
                        in.get(0),
                        in.get(3)
                            .broadcastTo(in.get(3).indices(shape))
                            .apply(Scatter.SCATTER_REPLACE, in.get(1), in.get(2)))));
    variable
        .emitter()
        .apply(
            new If(few.graph(), all.graph()),
            Stream.concat(Stream.of(skippable), inputs.stream()).toList());
    return true;
  }

  /** Null unless a node gives scatters into zeros, or arithmetic on those and scalars. */
  private @Nullable Rows rowsOf(@Nullable Node node, Emitter emitter) {
    if (node == null
        || !(node.op() instanceof Elementwise || node.op() == Scatter.SCATTER_ADD)
        || !node.result().tensorType().dtype().isFloating()) {
      return null;
    }
    if (node.op() == Scatter.SCATTER_ADD) {
      return summed(node, emitter);
    }
    List<Value> tables =
        node.inputs().stream()
            .filter(input -> !input.tensorType().shape().equals(Shape.of()))
            .distinct()
            .toList();
    Rows rows = tables.size() == 1 ? rowsOf(tables.get(0).node(), emitter) : null;
    if (rows == null) {
      return null;
    }
    UnaryOperator<Expr> apply =
        part ->
            emitter
                .apply(
                    node.op(),
                    node.inputs().stream()
                        .map(input -> tables.contains(input) ? part : emitter.wrap(operand(input)))
                        .toList())
                .get(0);
    return new Rows(rows.indices(), apply.apply(rows.values()), apply.apply(rows.fill()));
  }

  /** Repeats a chain of scatters on a table that has a row for each of their indices. */
  private @Nullable Rows summed(Node last, Emitter emitter) {
    Deque<Node> chain = new ArrayDeque<>();
    long count = 0;
    Node base = last;
    for (;
        base != null && base.op() == Scatter.SCATTER_ADD && isSparse(base, count);
        base = base.input(0).node()) {
      chain.push(base);
      count += Math.max(0, base.input(1).tensorType().shape().toArray()[0]);
    }
    if (base == null
        || !(base.op() instanceof Broadcast)
        || !base.input(0).tensorType().shape().equals(Shape.of())) {
      return null;
    }
    Expr fill = emitter.wrap(operand(base.input(0)));
    Expr indices =
        Layouts.concat(
            chain.stream()
                .map(scatter -> emitter.wrap(operand(scatter.input(1))).cast(DType.INT64))
                .toList(),
            0);
    Expr slots = Selections.lastPositions(indices);
    List<Expr> sizes = Sizes.of(emitter.wrap(operand(last.result())));
    sizes.set(0, indices.size(0));
    Expr values = fill.broadcastTo(Sizes.vector(emitter, sizes));
    Expr begin = fill.index(0);
    for (Node scatter : chain) {
      Expr updates = emitter.wrap(operand(scatter.input(2)));
      values =
          values.apply(
              Scatter.SCATTER_ADD, Layouts.slice(slots, 0, begin, updates.size(0)), updates);
      begin = begin.add(updates.size(0));
    }
    return new Rows(indices, values, fill);
  }
}
