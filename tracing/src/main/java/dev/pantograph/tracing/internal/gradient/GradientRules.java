package dev.pantograph.tracing.internal.gradient;

import static dev.pantograph.graph.internal.Errors.invalidArgument;
import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.formula.Selections;
import dev.pantograph.graph.internal.formula.Sizes;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Precision;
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
import dev.pantograph.graph.internal.value.ShapeRules;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The gradient of each primitive, from its inputs, its outputs and the cotangents of those. A rule
 * gives a cotangent for each leading input, and is itself made of differentiable ops. An empty list
 * declares that no gradient flows.
 */
final class GradientRules implements Op.Visitor<List<@Nullable Expr>> {
  private static final List<@Nullable Expr> NONE = List.of();

  private final List<Expr> inputs;
  private final List<Expr> outputs;
  private final List<@Nullable Expr> upstreams;
  private final IntPredicate wanted;

  private GradientRules(
      List<Expr> inputs, List<Expr> outputs, List<@Nullable Expr> upstreams, IntPredicate wanted) {
    this.inputs = inputs;
    this.outputs = outputs;
    this.upstreams = upstreams;
    this.wanted = wanted;
  }

  /**
   * The cotangents of an op's inputs. That of a 16-bit float may be left in float32, for {@link
   * Cotangents} to round.
   */
  static List<@Nullable Expr> of(
      Op op,
      List<Expr> inputs,
      List<Expr> outputs,
      List<@Nullable Expr> upstreams,
      IntPredicate wanted) {
    boolean arithmetic =
        op instanceof Unary
            || op instanceof Binary
            || op instanceof Composite
            || op instanceof Reduce
            || op instanceof Cumulative
            || op instanceof MatMul;
    if (!arithmetic || !Precision.isNarrow(inputs.get(0).type())) {
      return op.accept(new GradientRules(inputs, outputs, upstreams, wanted));
    }
    // The rounded result will not do: 1 - tanh(x)^2 would be all rounding error.
    List<Expr> wide = inputs.stream().map(Precision::widened).toList();
    return of(
        op,
        wide,
        op instanceof MatMul ? outputs : wide.get(0).emitter().apply(op, wide),
        only(Precision.widened(requireNonNull(upstreams.get(0)))),
        wanted);
  }

  private Expr x() {
    return inputs.get(0);
  }

  private Expr y() {
    return inputs.get(1);
  }

  private Expr result() {
    return outputs.get(0);
  }

  private Expr upstream() {
    return upstream(0);
  }

  private Expr upstream(int output) {
    Expr given = upstreams.get(output);
    return given != null ? given : Numerics.zerosLike(outputs.get(output));
  }

  private static List<@Nullable Expr> only(@Nullable Expr gradient) {
    return Collections.singletonList(gradient);
  }

  /** Computes the cotangents of just those inputs that are wanted. */
  private List<@Nullable Expr> each(IntFunction<@Nullable Expr> rule) {
    List<@Nullable Expr> gradients = new ArrayList<>();
    for (int i = 0; i < inputs.size(); i++) {
      gradients.add(wanted.test(i) ? rule.apply(i) : null);
    }
    return gradients;
  }

  @Override
  public List<@Nullable Expr> constant(Constant op) {
    return NONE;
  }

  @Override
  public List<@Nullable Expr> identity(Identity op) {
    return op == Identity.STOP_GRADIENT ? NONE : only(upstream());
  }

  @Override
  public List<@Nullable Expr> unary(Unary op) {
    return only(PointwiseRules.unary(op, x(), result(), upstream()));
  }

  @Override
  public List<@Nullable Expr> binary(Binary op) {
    return each(
        i -> {
          Expr gradient = PointwiseRules.binary(op, i == 0, x(), y(), result(), upstream());
          return gradient == null ? null : Layouts.sumToShape(gradient, inputs.get(i));
        });
  }

  @Override
  public List<@Nullable Expr> compare(Compare op) {
    return NONE;
  }

  @Override
  public List<@Nullable Expr> select(Select op) {
    Expr zero = upstream().like(0);
    return each(
        i ->
            Layouts.sumToShape(
                i == 1 ? x().select(upstream(), zero) : x().select(zero, upstream()),
                inputs.get(i)));
  }

  @Override
  public List<@Nullable Expr> cast(Cast op) {
    return only(upstream().cast(Precision.isNarrow(x().type()) ? DType.FLOAT32 : x().dtype()));
  }

  @Override
  public List<@Nullable Expr> reduce(Reduce op) {
    return only(ReductionRules.reduce(op, x(), result(), upstream()));
  }

  @Override
  public List<@Nullable Expr> argReduce(ArgReduce op) {
    return NONE;
  }

  @Override
  public List<@Nullable Expr> cumulative(Cumulative op) {
    return only(ReductionRules.cumulative(op, x(), upstream()));
  }

  @Override
  public List<@Nullable Expr> order(Order op) {
    return NONE;
  }

  @Override
  public List<@Nullable Expr> matMul(MatMul op) {
    boolean left = op.transposeLeft();
    boolean right = op.transposeRight();
    Expr g = upstream();
    return each(
        i -> {
          if (result().rank() > 2 && inputs.get(i).rank() == 2) {
            return sharedFactor(op, i);
          }
          Expr product =
              i == 0
                  ? (left
                      ? y().apply(new MatMul(right, true), g)
                      : g.apply(new MatMul(false, !right), y()))
                  : (right
                      ? g.apply(new MatMul(true, left), x())
                      : x().apply(new MatMul(!left, false), g));
          return result().rank() == 2 ? product : Layouts.sumToShape(product, inputs.get(i));
        });
  }

  /**
   * The cotangent of a matrix that a whole batch shares. The batch joins the summed axis, so this
   * is one product, and not one for each member.
   */
  private Expr sharedFactor(MatMul op, int input) {
    // The rows of a tall operand run over the batch, and then over the axis that is summed.
    BiFunction<Expr, Boolean, Expr> tall =
        (x, swapped) ->
            Selections.flattened(swapped ? Layouts.swapAxes(x, -1, -2) : x, x.rank() - 1);
    boolean first = input == 0;
    Expr other =
        first ? tall.apply(y(), !op.transposeRight()) : tall.apply(x(), op.transposeLeft());
    Expr g = tall.apply(upstream(), first);
    MatMul product = new MatMul(true, false);
    return (first ? op.transposeLeft() : !op.transposeRight())
        ? other.apply(product, g)
        : g.apply(product, other);
  }

  @Override
  public List<@Nullable Expr> convolution(Convolution op) {
    // The cotangent takes the place of what was computed, and the other two are computed from it in
    // turn.
    Expr image = op.result() == Convolution.Result.IMAGE ? upstream() : x();
    Expr filter = op.result() == Convolution.Result.FILTER ? upstream() : y();
    Expr response =
        op.result() == Convolution.Result.RESPONSE
            ? upstream()
            : op.result() == Convolution.Result.IMAGE ? x() : y();
    return each(
        i -> {
          if (op.result() == (i == 0 ? Convolution.Result.IMAGE : Convolution.Result.FILTER)) {
            return image.apply(op.computing(Convolution.Result.RESPONSE), filter);
          }
          return i == 0
              ? response.apply(op.computing(Convolution.Result.IMAGE), filter, image.sizes())
              : image.apply(op.computing(Convolution.Result.FILTER), response, filter.sizes());
        });
  }

  @Override
  public List<@Nullable Expr> shapeOf(ShapeOf op) {
    return NONE;
  }

  @Override
  public List<@Nullable Expr> reshape(Reshape op) {
    return only(upstream().reshape(x().sizes()));
  }

  @Override
  public List<@Nullable Expr> broadcast(Broadcast op) {
    return only(Layouts.sumToShape(upstream(), x()));
  }

  @Override
  public List<@Nullable Expr> transpose(Transpose op) {
    return only(upstream().apply(op.inverse()));
  }

  @Override
  public List<@Nullable Expr> slice(Slice op) {
    return only(
        upstream()
            .apply(Pad.PAD, upstream().like(0), y(), x().sizes().sub(y()).sub(inputs.get(2))));
  }

  @Override
  public List<@Nullable Expr> pad(Pad op) {
    Expr before = inputs.get(2);
    return each(
        i -> {
          if (i == 0) {
            return upstream().apply(Slice.SLICE, before, x().sizes());
          }
          Expr border = x().filledWith(0).apply(op, x().like(1), before, inputs.get(3)).eq(1);
          return Layouts.sumToShape(border.select(upstream(), x().like(0)), y());
        });
  }

  @Override
  public List<@Nullable Expr> concat(Concat op) {
    List<@Nullable Expr> parts = new ArrayList<>();
    Expr begin = x().index(0);
    for (Expr input : inputs) {
      parts.add(
          wanted.test(parts.size())
              ? Layouts.slice(upstream(), op.axis(), begin, input.size(op.axis()))
              : null);
      begin = begin.add(input.size(op.axis()));
    }
    return parts;
  }

  @Override
  public List<@Nullable Expr> gather(Gather op) {
    Expr length = x().size(op.axis());
    if (op.axis() == 0) {
      return only(upstream().apply(Segment.SEGMENT_SUM, y(), length.reshape(1)));
    }
    // Group the axes as [batch, before, gathered, after], and make (batch, gathered) the rows that
    // are scattered.
    Expr batch = Sizes.product(x(), ShapeRules.axisRange(0, op.batchDims()));
    Expr before = Sizes.product(x(), ShapeRules.axisRange(op.batchDims(), op.axis()));
    Expr picks = Sizes.product(y(), ShapeRules.axisRange(op.batchDims(), y().rank()));
    Expr after = Sizes.product(x(), ShapeRules.axisRange(op.axis() + 1, x().rank()));
    Expr firstRows =
        Layouts.expandDims(x().index(0).apply(Range.RANGE, batch, x().index(1)).mul(length), 1);
    Expr rows = Layouts.reshape(y().cast(DType.INT64), List.of(batch, picks)).add(firstRows);
    Expr updates =
        Layouts.swapAxes(Layouts.reshape(upstream(), List.of(batch, before, picks, after)), 1, 2);
    Expr sums = updates.apply(Segment.SEGMENT_SUM, rows, batch.mul(length).reshape(1));
    return only(
        Layouts.swapAxes(Layouts.reshape(sums, List.of(batch, length, before, after)), 1, 2)
            .reshape(x().sizes()));
  }

  @Override
  public List<@Nullable Expr> scatter(Scatter op) {
    // The rows are read before they are cleared, so that the clearing can be done in place.
    Expr picked = upstream().apply(new Gather(0, 0), y());
    if (op == Scatter.SCATTER_ADD) {
      return each(i -> i == 0 ? upstream() : picked);
    }
    Expr wins = Selections.lastPositions(y()).cast(DType.INT64).eq(Layouts.positions(y().size(0)));
    return each(
        i ->
            i == 0
                ? upstream().apply(op, y(), picked.filledWith(0))
                : Layouts.along(wins, 0, picked.rank()).select(picked, picked.like(0)));
  }

  @Override
  public List<@Nullable Expr> segment(Segment op) {
    return only(ReductionRules.segment(op, x(), y(), result(), upstream()));
  }

  @Override
  public List<@Nullable Expr> range(Range op) {
    Expr positions = x().index(0).apply(op, upstream().size(0), x().index(1)).cast(x().dtype());
    return each(
        i ->
            i == 1
                ? null
                : Layouts.sumToShape(
                    i == 0 ? upstream() : upstream().mul(positions), inputs.get(i)));
  }

  @Override
  public List<@Nullable Expr> randomDraw(RandomDraw op) {
    return NONE;
  }

  @Override
  public List<@Nullable Expr> newVariable(NewVariable op) {
    return NONE;
  }

  @Override
  public List<@Nullable Expr> collective(Collective op) {
    return only(new CollectiveRules(op, inputs).gradient(result(), upstream()));
  }

  /** A variable's cotangent is that of its value. Nothing flows back through a write. */
  @Override
  public List<@Nullable Expr> variable(VariableOp op) {
    return op == VariableOp.READ ? only(upstream()) : NONE;
  }

  /** A list's cotangent is a list of the same length. */
  @Override
  public List<@Nullable Expr> list(ListOp op) {
    Function<ListOp.Kind, ListOp> as = kind -> new ListOp(kind, op.element());
    return switch (op.kind()) {
      case RESERVE, EMPTY, LENGTH, ZEROS_LIKE -> NONE;
      case UNSTACK -> only(upstream().apply(as.apply(ListOp.Kind.STACK)).reshape(x().sizes()));
      case STACK -> only(upstream().apply(as.apply(ListOp.Kind.UNSTACK)));
      case GET -> only(Numerics.zerosLike(x()).apply(as.apply(ListOp.Kind.SET), y(), upstream()));
      case SET ->
          each(
              i ->
                  i == 0
                      ? upstream().apply(op, y(), Numerics.zerosLike(inputs.get(2)))
                      : upstream().apply(as.apply(ListOp.Kind.GET), y()));
      case SET_GROWING -> throw missing("TensorListSetItem with resize_if_index_out_of_bounds");
      case PUSH ->
          new ArrayList<>(x().emitter().apply(as.apply(ListOp.Kind.POP), List.of(upstream())));
      case POP -> only(upstream(0).apply(as.apply(ListOp.Kind.PUSH), upstream(1)));
      case ADD -> each(i -> upstream());
      case WRAP -> only(upstream().apply(as.apply(ListOp.Kind.UNWRAP)));
      case UNWRAP -> only(upstream().apply(as.apply(ListOp.Kind.WRAP)));
    };
  }

  @Override
  public List<@Nullable Expr> check(Check op) {
    return NONE;
  }

  @Override
  public List<@Nullable Expr> conditional(Conditional op) {
    throw rewrittenWhenRecorded(op);
  }

  @Override
  public List<@Nullable Expr> loop(While op) {
    throw rewrittenWhenRecorded(op);
  }

  @Override
  public List<@Nullable Expr> call(Call op) {
    Graph rule = op.gradient();
    if (rule == null) {
      throw rewrittenWhenRecorded(op);
    }
    return new ArrayList<>(
        x().emitter()
            .inline(
                rule,
                Stream.of(
                        inputs.stream(),
                        outputs.stream(),
                        IntStream.range(0, outputs.size()).mapToObj(this::upstream))
                    .flatMap(part -> part)
                    .toList()));
  }

  @Override
  public List<@Nullable Expr> composite(Composite op) {
    Expr direct = PointwiseRules.composite(op, x(), result(), upstream());
    if (direct != null) {
      return only(direct);
    }
    Tape tape = new Tape();
    tape.watch(x().operand());
    Expr expanded = op.expand(tape.recording(x().emitter()).wrap(x().operand()));
    return only(
        tape.backward(x().emitter(), Map.of(expanded.operand(), upstream()), List.of(x().operand()))
            .get(x().operand()));
  }

  @Override
  public List<@Nullable Expr> opaque(Opaque op) {
    if (!op.kernel().isDifferentiable()) {
      return NONE;
    }
    List<Expr> gradients =
        op.kernel()
            .gradient(
                inputs,
                outputs,
                IntStream.range(0, outputs.size()).mapToObj(this::upstream).toList());
    if (gradients == null) {
      throw missing(op.type());
    }
    return each(gradients::get);
  }

  private static PantographException missing(String op) {
    return invalidArgument(
        "%s has no gradient function. If none should flow through it, pass its input through"
            + " stopGradient.",
        op);
  }

  private static IllegalStateException rewrittenWhenRecorded(Op op) {
    return new IllegalStateException("a tape rewrites " + op + " when it records it");
  }
}
