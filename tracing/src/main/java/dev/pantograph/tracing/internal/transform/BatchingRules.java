package dev.pantograph.tracing.internal.transform;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Selections;
import dev.pantograph.graph.internal.formula.Sizes;
import dev.pantograph.graph.internal.interpreter.Philox;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.GraphPrinter;
import dev.pantograph.graph.internal.ir.Node;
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
import dev.pantograph.graph.internal.op.Reduction;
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
import dev.pantograph.graph.internal.value.Operand;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Each primitive on all rows at once. Some input is batched, or else the op has an effect or makes
 * a list.
 */
record BatchingRules(Batcher batcher, Node node, List<Rows> inputs)
    implements Op.Visitor<List<Rows>> {
  private static List<Rows> batched(Expr result) {
    return List.of(new Rows(result, true));
  }

  private static List<Rows> batched(List<Expr> results) {
    return results.stream().map(result -> new Rows(result, true)).toList();
  }

  private Expr count() {
    return batcher.count();
  }

  private boolean varies(int input) {
    return inputs.get(input).batched();
  }

  private Expr value(int input) {
    return inputs.get(input).value();
  }

  private Expr spread(int input) {
    return inputs.get(input).spread(count());
  }

  /** An input that decides a size, which all rows must agree on. */
  private Expr shared(int input) {
    if (varies(input)) {
      throw new Unbatchable(
          "a size or a position in " + GraphPrinter.name(node.op()) + " differs by row");
    }
    return value(input);
  }

  private Expr withRows(Expr first, Expr sizes) {
    return Layouts.concat(List.of(first.reshape(1), sizes), 0);
  }

  private int rank() {
    return node.result().tensorType().shape().rank();
  }

  private List<Rows> aligned(Op op) {
    return batched(
        batcher.emitter().apply(op, inputs.stream().map(input -> input.aligned(rank())).toList()));
  }

  private List<Rows> rowByRow(Op op) {
    return batched(batcher.loop(Region.of(op, Operand.typesOf(node.inputs())), inputs));
  }

  /** Each row's position, shaped to broadcast against a batched value. */
  private Expr positions(Expr like) {
    return new Rows(count().index(0).apply(Range.RANGE, count(), count().index(1)), true)
        .aligned(like.rank() - 1);
  }

  @Override
  public List<Rows> constant(Constant op) {
    throw new IllegalStateException("all rows share a constant");
  }

  @Override
  public List<Rows> identity(Identity op) {
    return batched(value(0).apply(op));
  }

  @Override
  public List<Rows> unary(Unary op) {
    return aligned(op);
  }

  @Override
  public List<Rows> binary(Binary op) {
    return aligned(op);
  }

  @Override
  public List<Rows> compare(Compare op) {
    return aligned(op);
  }

  @Override
  public List<Rows> select(Select op) {
    return aligned(op);
  }

  @Override
  public List<Rows> cast(Cast op) {
    return aligned(op);
  }

  @Override
  public List<Rows> composite(Composite op) {
    return aligned(op);
  }

  @Override
  public List<Rows> reduce(Reduce op) {
    return batched(
        value(0)
            .reduce(op.kind(), op.axes().stream().map(axis -> axis + 1).toList(), op.keepDims()));
  }

  @Override
  public List<Rows> argReduce(ArgReduce op) {
    return batched(value(0).apply(new ArgReduce(op.largest(), op.axis() + 1)));
  }

  @Override
  public List<Rows> cumulative(Cumulative op) {
    return batched(
        value(0).apply(new Cumulative(op.product(), op.axis() + 1, op.exclusive(), op.reverse())));
  }

  @Override
  public List<Rows> order(Order op) {
    return aligned(op);
  }

  /** Rows that meet one matrix become one tall operand. */
  @Override
  public List<Rows> matMul(MatMul op) {
    if (rank() > 2 || (varies(0) && varies(1))) {
      return aligned(op);
    }
    boolean left = varies(0);
    Expr rows =
        (left ? op.transposeLeft() : !op.transposeRight())
            ? transposed(value(left ? 0 : 1))
            : value(left ? 0 : 1);
    Expr product =
        splitRows(
            mergeRows(rows)
                .apply(
                    new MatMul(false, left ? op.transposeRight() : !op.transposeLeft()),
                    value(left ? 1 : 0)),
            rows);
    return batched(left ? product : transposed(product));
  }

  private static Expr transposed(Expr matrices) {
    return Layouts.swapAxes(matrices, 1, 2);
  }

  private static Expr mergeRows(Expr x) {
    return Layouts.merge(x, 0);
  }

  private Expr splitRows(Expr merged, Expr like) {
    return Layouts.unmerge(merged, 0, count(), like.size(1));
  }

  @Override
  public List<Rows> convolution(Convolution op) {
    if (varies(1) || op.result() == Convolution.Result.FILTER) {
      return count().known() == null
          ? rowByRow(op)
          : asGroups(op, Math.toIntExact(requireNonNull(count().known())));
    }
    Expr merged = mergeRows(value(0));
    return batched(
        splitRows(
            op.result() == Convolution.Result.RESPONSE
                ? merged.apply(op, value(1))
                : merged.apply(
                    op,
                    value(1),
                    withRows(
                        merged.size(0),
                        Layouts.slice(shared(2), 0, merged.index(1), merged.index(3)))),
            value(0)));
  }

  /** Where each row has a filter of its own, the rows' channels go side by side, as groups. */
  private List<Rows> asGroups(Convolution op, int rows) {
    List<Expr> operands = new ArrayList<>();
    for (int i = 0; i < 2; i++) {
      operands.add(Layouts.merge(Layouts.moveAxis(spread(i), 0, 3), 3));
    }
    if (inputs.size() > 2) {
      operands.add(
          Sizes.vector(
              batcher.emitter(), Sizes.entries(shared(2).mul(count().indices(1, 1, 1, rows)))));
    }
    Expr all =
        batcher
            .emitter()
            .apply(
                new Convolution(op.result(), op.rows(), op.columns(), op.groups() * rows), operands)
            .get(0);
    return batched(
        Layouts.moveAxis(
            Layouts.unmerge(all, 3, count(), all.size(3).apply(Binary.FLOOR_DIV, count())), 3, 0));
  }

  @Override
  public List<Rows> shapeOf(ShapeOf op) {
    return List.of(
        new Rows(
            Sizes.vector(batcher.emitter(), Sizes.of(value(0)).subList(1, value(0).rank())),
            false));
  }

  @Override
  public List<Rows> reshape(Reshape op) {
    return batched(value(0).reshape(withRows(count(), shared(1))));
  }

  @Override
  public List<Rows> broadcast(Broadcast op) {
    return batched(inputs.get(0).aligned(rank()).broadcastTo(withRows(count(), shared(1))));
  }

  @Override
  public List<Rows> transpose(Transpose op) {
    return batched(
        value(0)
            .apply(
                new Transpose(
                    Stream.concat(Stream.of(0), op.order().stream().map(axis -> axis + 1))
                        .toList())));
  }

  @Override
  public List<Rows> slice(Slice op) {
    if (!varies(1)) {
      return batched(
          value(0).apply(op, withRows(count().index(0), value(1)), withRows(count(), shared(2))));
    }
    Rows result = inputs.get(0);
    for (int axis = 0; axis < rank(); axis++) {
      Expr size = shared(2).entry(axis);
      if (!isZero(1, axis)
          || size.known() == null
          || !size.known().equals(result.value().size(axis - rank()).known())) {
        result = gather(new Gather(axis, 0), result, window(size, column(1, axis)));
      }
    }
    return batched(result.spread(count()));
  }

  private boolean isZero(int input, int axis) {
    long[] known = node.input(input).integers();
    return known != null && known[axis] == 0;
  }

  /** Each row's entry of a vector, as {@code [rows, 1]}. */
  private Expr column(int input, int entry) {
    return Layouts.slice(spread(input), 1, count().index(entry), count().index(1));
  }

  private Rows window(Expr size, Expr starts) {
    return new Rows(size.index(0).apply(Range.RANGE, size, size.index(1)).add(starts), true);
  }

  /**
   * Where the widths differ by row, as in the gradient of an index that does, each element of the
   * result looks up its source.
   */
  @Override
  public List<Rows> pad(Pad op) {
    if (!varies(1) && !varies(2) && !varies(3)) {
      return batched(
          value(0)
              .apply(
                  op,
                  value(1),
                  withRows(count().index(0), value(2)),
                  withRows(count().index(0), value(3))));
    }
    Expr result = spread(0);
    for (int axis = 0; axis < rank(); axis++) {
      if (!isZero(2, axis) || !isZero(3, axis)) {
        Expr length = result.size(axis + 1);
        Expr added = column(2, axis).add(column(3, axis));
        Expr most = added.reduce(Reduction.MAX, List.of(0, 1), false);
        batcher
            .emitter()
            .apply(
                Check.CHECK,
                List.of(
                    added.eq(most).reduce(Reduction.ALL, List.of(0, 1), false),
                    most.constant(
                        HostArray.text("under vmap, padding must give every row one size."))));
        Expr sources = window(length.add(most), column(2, axis).neg()).value();
        Expr clamped = sources.max(length.index(0)).min(length.add(-1));
        Expr inside =
            Layouts.moveAxis(new Rows(sources.eq(clamped), true).aligned(rank()), -1, axis + 1);
        result =
            inside.select(
                result.apply(new Gather(axis + 1, 1), clamped), inputs.get(1).aligned(rank()));
      }
    }
    return batched(result);
  }

  @Override
  public List<Rows> concat(Concat op) {
    return batched(Layouts.concat(batcher.spread(inputs), op.axis() + 1));
  }

  @Override
  public List<Rows> gather(Gather op) {
    return List.of(gather(op, inputs.get(0), inputs.get(1)));
  }

  private Rows gather(Gather op, Rows x, Rows indices) {
    if (op.batchDims() > 0 || (x.batched() && indices.batched())) {
      return new Rows(
          x.spread(count())
              .apply(new Gather(op.axis() + 1, op.batchDims() + 1), indices.spread(count())),
          true);
    }
    return new Rows(
        x.batched()
            ? x.value().apply(new Gather(op.axis() + 1, 0), indices.value())
            : Layouts.moveAxis(x.value().apply(op, indices.value()), op.axis(), 0),
        true);
  }

  /**
   * Each row scatters into a stretch of its own. An index past its stretch is made one past them
   * all.
   */
  @Override
  public List<Rows> scatter(Scatter op) {
    Expr base = spread(0);
    Expr length = base.size(1);
    // The gather changes nothing, but fails before an index can reach into another row's base.
    Expr own = Layouts.positions(length).apply(new Gather(0, 0), spread(1));
    return batched(
        Selections.scatterRows(op, base, 2, own.add(positions(own).mul(length)), spread(2)));
  }

  @Override
  public List<Rows> segment(Segment op) {
    Expr length = shared(2).entry(0);
    Expr total = length.mul(count());
    Expr own = spread(1).cast(DType.INT64);
    Expr indices =
        own.lt(0)
            .select(
                own,
                own.apply(Compare.LT, length).select(own.add(positions(own).mul(length)), total));
    return batched(
        Layouts.unmerge(spread(0).apply(op, indices, total.reshape(1)), 0, count(), length));
  }

  @Override
  public List<Rows> range(Range op) {
    throw new Unbatchable("the length of a range may differ by row");
  }

  @Override
  public List<Rows> randomDraw(RandomDraw op) {
    return batched(PhiloxFormula.draw(op, Sizes.entries(shared(0)), spread(1), spread(2)));
  }

  @Override
  public List<Rows> newVariable(NewVariable op) {
    throw new Unbatchable("it makes a variable");
  }

  /** Each row gets the state that it would in its turn. */
  @Override
  public List<Rows> variable(VariableOp op) {
    if (op != VariableOp.READ_AND_SKIP) {
      throw new Unbatchable("it writes a variable");
    }
    Expr draws = shared(1).cast(DType.INT64);
    Expr state = Layouts.expandDims(value(0).apply(op, draws.mul(count())), 0);
    Expr counters =
        PhiloxFormula.advance(
            Layouts.slice(state, 1, draws.index(0), draws.index(2)),
            positions(state).mul(draws.mul(Philox.COUNTS_PER_DRAW)));
    return batched(
        Layouts.concat(
            List.of(
                counters,
                Layouts.slice(state, 1, draws.index(2), draws.index(1))
                    .broadcastTo(withRows(count(), draws.indices(1)))),
            1));
  }

  @Override
  public List<Rows> collective(Collective op) {
    throw new Unbatchable("it has a collective");
  }

  @Override
  public List<Rows> list(ListOp row) {
    ListOp op = new ListOp(row.kind(), batcher.batchedType(row.element()));
    return switch (op.kind()) {
      case RESERVE -> batched(shared(0).apply(op));
      case EMPTY -> batched((inputs.get(0).batched() ? value(0).like(-1) : value(0)).apply(op));
      case UNSTACK -> batched(Layouts.swapAxes(value(0), 0, 1).apply(op));
      case STACK -> batched(Layouts.swapAxes(value(0).apply(op), 0, 1));
      case LENGTH -> List.of(new Rows(value(0).apply(op), false));
      case GET -> batched(value(0).apply(op, shared(1)));
      case SET, SET_GROWING -> batched(spread(0).apply(op, shared(1), spread(2)));
      case WRAP, UNWRAP -> throw new Unbatchable("it has an optional value");
      case PUSH, POP, ZEROS_LIKE, ADD ->
          batched(batcher.emitter().apply(op, batcher.spread(inputs)));
    };
  }

  @Override
  public List<Rows> check(Check op) {
    List<Expr> operands = new ArrayList<>(Rows.values(inputs));
    operands.set(0, spread(0).reduce(Reduction.ALL, List.of(0), false));
    return batched(batcher.emitter().apply(op, operands));
  }

  @Override
  public List<Rows> conditional(Conditional op) {
    return new ControlBatching(batcher)
        .conditional(op, inputs.get(0), inputs.subList(1, inputs.size()));
  }

  @Override
  public List<Rows> loop(While op) {
    return new ControlBatching(batcher).loop(op, inputs);
  }

  @Override
  public List<Rows> call(Call op) {
    return new ControlBatching(batcher).call(op, inputs);
  }

  @Override
  public List<Rows> opaque(Opaque op) {
    if (op.isStateful()) {
      throw new Unbatchable(op + " has an effect");
    }
    if (op.kernel().takesBatches()) {
      return batched(
          batcher
              .emitter()
              .apply(op, IntStream.range(0, inputs.size()).mapToObj(this::spread).toList()));
    }
    return rowByRow(op);
  }
}
