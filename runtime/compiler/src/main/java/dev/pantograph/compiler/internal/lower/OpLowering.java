package dev.pantograph.compiler.internal.lower;

import static java.util.Objects.requireNonNull;

import dev.pantograph.compiler.internal.kernel.Array;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.nest.NestWriter;
import dev.pantograph.compiler.internal.plan.Task;
import dev.pantograph.compiler.internal.plan.Work;
import dev.pantograph.compiler.internal.rewrite.ConvolutionForms;
import dev.pantograph.compiler.internal.rewrite.Iteration;
import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.compiler.internal.size.Spacing;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.compiler.internal.view.Layout;
import dev.pantograph.compiler.internal.view.View;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.ArgReduce;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Broadcast;
import dev.pantograph.graph.internal.op.Call;
import dev.pantograph.graph.internal.op.Cast;
import dev.pantograph.graph.internal.op.Check;
import dev.pantograph.graph.internal.op.Collective;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Composite;
import dev.pantograph.graph.internal.op.Concat;
import dev.pantograph.graph.internal.op.Conditional;
import dev.pantograph.graph.internal.op.Constant;
import dev.pantograph.graph.internal.op.Convolution;
import dev.pantograph.graph.internal.op.Cumulative;
import dev.pantograph.graph.internal.op.Elementwise;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.Identity;
import dev.pantograph.graph.internal.op.ListOp;
import dev.pantograph.graph.internal.op.MatMul;
import dev.pantograph.graph.internal.op.NewVariable;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Opaque;
import dev.pantograph.graph.internal.op.Order;
import dev.pantograph.graph.internal.op.Pad;
import dev.pantograph.graph.internal.op.RandomDraw;
import dev.pantograph.graph.internal.op.Range;
import dev.pantograph.graph.internal.op.Reduce;
import dev.pantograph.graph.internal.op.Reshape;
import dev.pantograph.graph.internal.op.Scatter;
import dev.pantograph.graph.internal.op.Segment;
import dev.pantograph.graph.internal.op.Select;
import dev.pantograph.graph.internal.op.ShapeOf;
import dev.pantograph.graph.internal.op.Slice;
import dev.pantograph.graph.internal.op.Transpose;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.op.VariableOp;
import dev.pantograph.graph.internal.op.While;
import dev.pantograph.graph.internal.value.HostArray;
import java.util.List;
import java.util.Objects;
import java.util.OptionalLong;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Lowers one node. An op that meets a string, an empty tensor or a size that depends on data has no
 * kernel, and becomes a call of the host.
 */
record OpLowering(Lowering graph, Node node) implements Op.Visitor<List<View>> {
  /** Positions that are evenly spaced. */
  private record Progression(Size first, long step, Size count) {
    Size last() {
      return first.plus(count.plus(-1).times(step));
    }
  }

  private Tasks tasks() {
    return graph.tasks;
  }

  private View input(int index) {
    return graph.view(node.input(index));
  }

  private List<Size> dims() {
    return requireNonNull(graph.shapes.dims(node.result()));
  }

  private DType dtype() {
    return node.result().tensorType().dtype();
  }

  private boolean isRegular(Value value) {
    List<Size> dims = graph.shapes.dims(value);
    return dims != null && value.tensorType().dtype() != DType.STRING && !dims.contains(Size.ZERO);
  }

  /**
   * @param data how many of the inputs are elements, rather than sizes
   */
  private List<View> lowered(int data, Supplier<@Nullable View> lowering) {
    View result =
        isRegular(node.result()) && node.inputs().stream().limit(data).allMatch(this::isRegular)
            ? lowering.get()
            : null;
    return result == null ? hostCall() : List.of(result);
  }

  private List<View> hostCall() {
    return add(new Work.HostCall(node.op()), graph.wholeViews(node.inputs()), outputs());
  }

  private List<Buffer> outputs() {
    return node.results().stream().map(graph::bufferFor).toList();
  }

  private List<View> add(Work work, List<View> inputs, List<Buffer> outputs) {
    tasks()
        .all
        .add(
            new Task(
                Tasks.nameOf(node.op()),
                work,
                node.site(),
                node.op().isStateful(),
                inputs,
                outputs));
    return outputs.stream().map(View::whole).toList();
  }

  private List<View> elementwise(Elementwise op) {
    return lowered(
        node.inputs().size(),
        () -> tasks().apply(op, dtype(), dims(), node.inputs().stream().map(graph::view).toList()));
  }

  @Override
  public List<View> unary(Unary op) {
    return elementwise(op);
  }

  @Override
  public List<View> binary(Binary op) {
    return elementwise(op);
  }

  @Override
  public List<View> compare(Compare op) {
    return elementwise(op);
  }

  @Override
  public List<View> select(Select op) {
    return elementwise(op);
  }

  @Override
  public List<View> cast(Cast op) {
    return elementwise(op);
  }

  @Override
  public List<View> constant(Constant op) {
    return List.of(View.whole(tasks().shared.buffers().constant(op.value())));
  }

  @Override
  public List<View> identity(Identity op) {
    return List.of(input(0));
  }

  @Override
  public List<View> reduce(Reduce op) {
    return lowered(
        1,
        () -> {
          View product = Pairings.lower(graph, op, node.input(0), dims());
          return product != null ? product : tasks().reduce(op.kind(), input(0), op.axes(), dims());
        });
  }

  @Override
  public List<View> cumulative(Cumulative op) {
    return lowered(1, () -> new Scans(tasks()).cumulative(op, input(0)));
  }

  @Override
  public List<View> order(Order op) {
    return lowered(1, () -> sorted(input(0), dims()));
  }

  private View sorted(View x, List<Size> dims) {
    return tasks()
        .ranges
        .note(
            tasks()
                .add(
                    "sort",
                    new Work.Sort(),
                    List.of(tasks().whole(x)),
                    tasks().buffer(DType.INT32, dims)),
            Ranges.Interval.below(x.dims().get(dims.size() - 1)));
  }

  @Override
  public List<View> matMul(MatMul op) {
    return lowered(2, () -> new Products(tasks()).matMul(op, input(0), input(1), dims()));
  }

  @Override
  public List<View> convolution(Convolution op) {
    return lowered(
        2,
        () ->
            ConvolutionForms.isPlain(op, dtype())
                ? new Products(tasks()).convolution(op, input(0), input(1), dims())
                : null);
  }

  @Override
  public List<View> reshape(Reshape op) {
    return lowered(1, () -> tasks().reshaped(input(0), dims()));
  }

  @Override
  public List<View> broadcast(Broadcast op) {
    return lowered(1, () -> input(0).broadcastTo(dims()));
  }

  @Override
  public List<View> transpose(Transpose op) {
    return lowered(1, () -> input(0).select(op.order()));
  }

  @Override
  public List<View> slice(Slice op) {
    return lowered(
        1,
        () -> {
          List<Size> dims = dims();
          View x = leaders(dims);
          for (int axis = 0; axis < dims.size(); axis++) {
            Value part = partHolding(node.input(1), axis);
            int position = part == node.input(1) ? axis : 0;
            List<Size> known = graph.shapes.entries(part);
            x =
                known != null
                        && fits(
                            known.get(position),
                            known.get(position).plus(dims.get(axis)).plus(-1),
                            x.dims().get(axis))
                    ? x.sliced(axis, known.get(position), dims.get(axis))
                    : new Gathers(tasks())
                        .slice(
                            x,
                            axis,
                            graph
                                .view(part)
                                .sliced(0, Size.of(position), Size.ONE)
                                .select(List.of()),
                            dims.get(axis));
          }
          return x;
        });
  }

  /**
   * The first input. If that is an order of which only the first positions are wanted, the rest are
   * never sorted.
   */
  private View leaders(List<Size> dims) {
    Node source = node.input(0).node();
    List<Size> begin = graph.shapes.entries(node.input(1));
    boolean leads =
        !tasks().target.hasWorkGroups()
            && source != null
            && source.op() instanceof Order
            && begin != null
            && begin.get(dims.size() - 1).is(0)
            && input(0).dims().subList(0, dims.size() - 1).equals(dims.subList(0, dims.size() - 1));
    return source != null && leads ? sorted(graph.view(source.input(0)), dims) : input(0);
  }

  /** The vector of one entry from which a vector got an entry, or else that vector itself. */
  private static Value partHolding(Value vector, int position) {
    Node maker = vector.node();
    return maker != null
            && maker.op() instanceof Concat
            && maker.inputs().stream()
                .allMatch(part -> part.tensorType().shape().equals(Shape.of(1)))
        ? maker.input(position)
        : vector;
  }

  private boolean fits(Size first, Size last, Size length) {
    return Stream.of(first, last)
        .allMatch(
            end ->
                graph.shapes.conditions().isAtMost(Size.ZERO, end)
                    && graph.shapes.conditions().isAtMost(end.plus(1), length));
  }

  @Override
  public List<View> gather(Gather op) {
    return lowered(
        2,
        () -> {
          Progression picks = op.batchDims() == 0 ? progression(node.input(1)) : null;
          if (picks != null && fits(picks.first(), picks.last(), input(0).dims().get(op.axis()))) {
            return tasks()
                .reshaped(
                    input(0)
                        .map(
                            layout ->
                                layout.stepped(
                                    op.axis(), picks.first(), picks.step(), picks.count())),
                    dims());
          }
          Progression table = progression(node.input(0));
          Gathers gathers = new Gathers(tasks());
          return table != null
                  && table.first().is(0)
                  && table.step() == 1
                  && input(0).dims().size() == 1
              ? tasks().cast(gathers.checked(op, input(0), input(1)), dtype())
              : gathers.gather(op, input(0), input(1));
        });
  }

  /** Null unless a value is known to be evenly spaced signed integers. */
  private @Nullable Progression progression(Value value) {
    DType dtype = value.tensorType().dtype();
    Node maker = value.node();
    Size count = Size.product(requireNonNull(graph.shapes.dims(value)));
    if (dtype != DType.INT32 && dtype != DType.INT64) {
      return null;
    }
    if (maker != null && maker.op() instanceof Range) {
      return new Progression(
          requireNonNull(graph.shapes.entries(maker.input(0))).get(0),
          requireNonNull(graph.shapes.entries(maker.input(2))).get(0).value(),
          count);
    }
    List<Size> entries = graph.shapes.entries(value);
    HostArray constant = value.constant();
    if (entries != null && count.is(1)) {
      return new Progression(entries.get(0), 1, count);
    }
    if (constant == null) {
      return null;
    }
    OptionalLong step = Spacing.of(constant);
    return step.isPresent()
        ? new Progression(Size.of(constant.getLong(0)), step.getAsLong(), count)
        : null;
  }

  @Override
  public List<View> pad(Pad op) {
    return lowered(
        2,
        () ->
            new Joins(tasks())
                .pad(
                    input(0),
                    input(1),
                    requireNonNull(graph.shapes.entries(node.input(2))).stream()
                        .map(graph.shapes::settled)
                        .toList(),
                    dims()));
  }

  @Override
  public List<View> concat(Concat op) {
    return lowered(
        0,
        () ->
            new Joins(tasks())
                .concat(op.axis(), node.inputs().stream().map(graph::view).toList(), dims()));
  }

  @Override
  public List<View> scatter(Scatter op) {
    return lowered(
        3,
        () -> {
          graph.detachParts(input(0).buffer());
          return new Scatters(tasks()).scatter(op, input(0), input(1), input(2));
        });
  }

  @Override
  public List<View> segment(Segment op) {
    return lowered(2, () -> new Scatters(tasks()).segment(op, input(0), input(1), dims()));
  }

  @Override
  public List<View> range(Range op) {
    return lowered(
        0,
        () -> {
          DType dtype = dtype();
          Progression known = progression(node.result());
          View range =
              tasks()
                  .map(
                      "range",
                      dtype,
                      dims(),
                      List.of(input(0), input(2)),
                      Layout.dense(dims()),
                      (nest, operands) ->
                          operands
                              .get(0)
                              .add(
                                  operands
                                      .get(2)
                                      .cast(Array.loaded(dtype))
                                      .mul(operands.get(1))
                                      .narrowed(dtype))
                              .narrowed(dtype));
          return known != null && known.first().isKnown() && known.last().isKnown()
              ? tasks()
                  .ranges
                  .note(
                      range,
                      new Ranges.Interval(
                          Math.min(known.first().value(), known.last().value()),
                          Math.max(known.first().value(), known.last().value())))
              : range;
        });
  }

  @Override
  public List<View> randomDraw(RandomDraw op) {
    return lowered(0, () -> new Draws(tasks()).draw(op, input(1), input(2), dims()));
  }

  /** A kernel can make a check whose message is fixed. */
  @Override
  public List<View> check(Check op) {
    if (List.of(Size.ONE).equals(graph.shapes.entries(node.input(0)))) {
      return List.of();
    }
    List<HostArray> details =
        node.inputs().stream()
            .skip(1)
            .map(detail -> detail.constant())
            .filter(Objects::nonNull)
            .toList();
    if (details.size() < node.inputs().size() - 1) {
      return hostCall();
    }
    NestWriter nest = new NestWriter(List.of(), false);
    nest.refuse(
        nest.read(input(0)).not(),
        Term.of(DType.INT64, 0),
        tasks().located((detail, sizes) -> Check.failure(details)));
    return add(new Work.Nested(nest.finish()), List.of(input(0)), List.of());
  }

  @Override
  public List<View> conditional(Conditional op) {
    if (!graph.shapes.isSteady(node)) {
      return hostCall();
    }
    List<View> inputs = graph.wholeViews(node.inputs());
    return add(
        new Work.Branch(
            op.regions().stream()
                .map(branch -> graph.region(branch, inputs.subList(1, inputs.size())))
                .toList()),
        inputs,
        outputs());
  }

  @Override
  public List<View> loop(While op) {
    if (!graph.shapes.isSteady(node)) {
      return hostCall();
    }
    List<View> inputs = graph.wholeViews(node.inputs());
    List<Buffer> state = outputs();
    List<View> arguments =
        Stream.concat(state.stream().map(View::whole), inputs.stream().skip(state.size())).toList();
    return add(
        new Work.Loop(graph.region(op.condition(), arguments), graph.region(op.body(), arguments)),
        inputs,
        state);
  }

  @Override
  public List<View> argReduce(ArgReduce op) {
    return hostCall();
  }

  @Override
  public List<View> shapeOf(ShapeOf op) {
    return hostCall();
  }

  @Override
  public List<View> newVariable(NewVariable op) {
    return hostCall();
  }

  @Override
  public List<View> variable(VariableOp op) {
    return hostCall();
  }

  @Override
  public List<View> collective(Collective op) {
    return hostCall();
  }

  @Override
  public List<View> list(ListOp op) {
    return hostCall();
  }

  @Override
  public List<View> call(Call op) {
    return hostCall();
  }

  @Override
  public List<View> composite(Composite op) {
    return hostCall();
  }

  @Override
  public List<View> opaque(Opaque op) {
    if (!(op.kernel() instanceof Iteration iteration)) {
      return hostCall();
    }
    List<View> inputs = graph.wholeViews(node.inputs());
    List<Buffer> outputs = outputs();
    return add(new Iterations(tasks()).lower(iteration, inputs, outputs), inputs, outputs);
  }
}
