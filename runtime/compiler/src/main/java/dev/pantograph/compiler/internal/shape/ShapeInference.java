package dev.pantograph.compiler.internal.shape;

import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.graph.Shape;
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
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The sizes of a node's result, from those of its inputs. Whatever the op requires of them becomes
 * a condition of the plan.
 */
public record ShapeInference(Shapes shapes, Node node) implements Op.Visitor<List<Size>> {
  /** Stands for results of which nothing is known beyond their types. */
  static final List<Size> NO_RULE = List.of(Size.of(-1));

  /** Whether the value of an input, rather than its type, decides the shape of an op's result. */
  public static boolean decidesShape(Op op, int input) {
    if (op instanceof Reshape || op instanceof Broadcast) {
      return input >= 1;
    }
    if (op instanceof Slice
        || op instanceof Pad
        || op instanceof Segment
        || op instanceof Convolution) {
      return input >= 2;
    }
    return op instanceof Range || (op instanceof RandomDraw && input == 0);
  }

  /** Whether at most the batch of an image is unknown. */
  public static boolean hasKnownCells(Shape image) {
    return image.hasRank() && image.rank() == 4 && IntStream.range(1, 4).allMatch(image::isKnown);
  }

  private static List<Size> known(@Nullable List<Size> sizes) {
    if (sizes == null) {
      throw new Unpredictable();
    }
    return new ArrayList<>(sizes);
  }

  private List<Size> dims(int input) {
    return known(shapes.dims(node.input(input)));
  }

  private List<Size> entries(int input) {
    return known(shapes.entries(node.input(input)));
  }

  private void atMost(Size a, Size b) {
    Unpredictable.unless(shapes.conditions().isAtMost(a, b));
  }

  private void same(List<Size> a, List<Size> b) {
    Unpredictable.unless(a.size() == b.size());
    for (int axis = 0; axis < a.size(); axis++) {
      shapes.same(a.get(axis), b.get(axis));
    }
  }

  private static List<Size> join(List<Size> a, List<Size> b) {
    return Stream.concat(a.stream(), b.stream()).toList();
  }

  private static List<Size> from(List<Size> sizes, int first) {
    return sizes.subList(first, sizes.size());
  }

  private List<Size> broadcast(List<Size> a, List<Size> b) {
    if (a.size() < b.size()) {
      return broadcast(b, a);
    }
    List<Size> both = new ArrayList<>(a);
    for (int i = 0, axis = a.size() - b.size(); i < b.size(); i++, axis++) {
      both.set(
          axis,
          b.get(i).is(1)
              ? a.get(axis)
              : a.get(axis).is(1) ? b.get(i) : shapes.same(a.get(axis), b.get(i)));
    }
    return both;
  }

  private List<Size> elementwise() {
    return IntStream.range(0, node.inputs().size())
        .mapToObj(this::dims)
        .reduce(this::broadcast)
        .orElseThrow();
  }

  @Override
  public List<Size> unary(Unary op) {
    return elementwise();
  }

  @Override
  public List<Size> binary(Binary op) {
    return elementwise();
  }

  @Override
  public List<Size> compare(Compare op) {
    return elementwise();
  }

  @Override
  public List<Size> select(Select op) {
    return elementwise();
  }

  @Override
  public List<Size> cast(Cast op) {
    return elementwise();
  }

  @Override
  public List<Size> cumulative(Cumulative op) {
    return dims(0);
  }

  @Override
  public List<Size> order(Order op) {
    return dims(0);
  }

  @Override
  public List<Size> composite(Composite op) {
    return dims(0);
  }

  @Override
  public List<Size> constant(Constant op) {
    return NO_RULE;
  }

  @Override
  public List<Size> identity(Identity op) {
    return NO_RULE;
  }

  @Override
  public List<Size> newVariable(NewVariable op) {
    return NO_RULE;
  }

  @Override
  public List<Size> variable(VariableOp op) {
    return NO_RULE;
  }

  @Override
  public List<Size> collective(Collective op) {
    return NO_RULE;
  }

  @Override
  public List<Size> list(ListOp op) {
    return NO_RULE;
  }

  @Override
  public List<Size> conditional(Conditional op) {
    return NO_RULE;
  }

  @Override
  public List<Size> loop(While op) {
    return NO_RULE;
  }

  @Override
  public List<Size> call(Call op) {
    return NO_RULE;
  }

  @Override
  public List<Size> opaque(Opaque op) {
    return NO_RULE;
  }

  @Override
  public List<Size> check(Check op) {
    return NO_RULE;
  }

  @Override
  public List<Size> reduce(Reduce op) {
    List<Size> x = dims(0);
    return IntStream.range(0, x.size())
        .filter(axis -> op.keepDims() || !op.axes().contains(axis))
        .mapToObj(axis -> op.axes().contains(axis) ? Size.ONE : x.get(axis))
        .toList();
  }

  @Override
  public List<Size> argReduce(ArgReduce op) {
    List<Size> x = dims(0);
    x.remove(op.axis());
    return x;
  }

  @Override
  public List<Size> matMul(MatMul op) {
    List<Size> left = dims(0);
    List<Size> right = dims(1);
    shapes.same(
        left.remove(left.size() - (op.transposeLeft() ? 2 : 1)),
        right.remove(right.size() - (op.transposeRight() ? 1 : 2)));
    List<Size> matrix = List.of(left.remove(left.size() - 1), right.remove(right.size() - 1));
    return join(broadcast(left, right), matrix);
  }

  /** Only the batch may be unknown. */
  @Override
  public List<Size> convolution(Convolution op) {
    Unpredictable.unless(
        op.result() != Convolution.Result.IMAGE
            && Stream.of(node.input(0), node.input(1), node.result())
                .allMatch(image -> hasKnownCells(image.tensorType().shape())));
    if (op.result() == Convolution.Result.FILTER) {
      shapes.same(dims(0).get(0), dims(1).get(0));
      return entries(2);
    }
    Unpredictable.unless(node.input(1).type().isStatic());
    return join(
        dims(0).subList(0, 1), from(Size.listOf(node.result().tensorType().shape().toArray()), 1));
  }

  @Override
  public List<Size> shapeOf(ShapeOf op) {
    return List.of(Size.of(dims(0).size()));
  }

  @Override
  public List<Size> reshape(Reshape op) {
    List<Size> sizes = entries(1);
    Size count = Size.product(dims(0));
    int rest = sizes.indexOf(Size.of(-1));
    sizes.replaceAll(size -> size.is(-1) ? Size.ONE : shapes.settled(size));
    if (rest >= 0) {
      Unpredictable.unless(!sizes.contains(Size.ZERO));
      sizes.set(rest, count.over(Size.product(sizes)));
    }
    shapes.same(count, Size.product(sizes));
    return sizes;
  }

  @Override
  public List<Size> broadcast(Broadcast op) {
    List<Size> sizes = entries(1);
    sizes.replaceAll(shapes::settled);
    same(broadcast(dims(0), sizes), sizes);
    return sizes;
  }

  @Override
  public List<Size> transpose(Transpose op) {
    return op.order().stream().map(dims(0)::get).toList();
  }

  @Override
  public List<Size> slice(Slice op) {
    List<Size> sizes = entries(2);
    List<Size> begin =
        Objects.requireNonNullElse(
            shapes.entries(node.input(1)), Collections.nCopies(sizes.size(), Size.ZERO));
    for (int axis = 0; axis < sizes.size(); axis++) {
      atMost(Size.ZERO, begin.get(axis));
      atMost(begin.get(axis).plus(sizes.get(axis)), dims(0).get(axis));
    }
    return sizes;
  }

  @Override
  public List<Size> pad(Pad op) {
    List<Size> x = dims(0);
    for (int axis = 0; axis < x.size(); axis++) {
      x.set(
          axis,
          x.get(axis)
              .plus(shapes.settled(entries(2).get(axis)))
              .plus(shapes.settled(entries(3).get(axis))));
    }
    return x;
  }

  @Override
  public List<Size> concat(Concat op) {
    List<Size> all = dims(0);
    for (int input = 1; input < node.inputs().size(); input++) {
      List<Size> next = dims(input);
      for (int axis = 0; axis < all.size(); axis++) {
        all.set(
            axis,
            axis == op.axis()
                ? all.get(axis).plus(next.get(axis))
                : shapes.same(all.get(axis), next.get(axis)));
      }
    }
    return all;
  }

  @Override
  public List<Size> gather(Gather op) {
    same(dims(0).subList(0, op.batchDims()), dims(1).subList(0, op.batchDims()));
    return join(
        join(dims(0).subList(0, op.axis()), from(dims(1), op.batchDims())),
        from(dims(0), op.axis() + 1));
  }

  @Override
  public List<Size> scatter(Scatter op) {
    same(dims(2), join(dims(1), from(dims(0), 1)));
    return dims(0);
  }

  @Override
  public List<Size> segment(Segment op) {
    int indexed = dims(1).size();
    same(dims(0).subList(0, indexed), dims(1));
    return join(entries(2), from(dims(0), indexed));
  }

  @Override
  public List<Size> range(Range op) {
    Size step = entries(2).get(0);
    Unpredictable.unless(step.isKnown() && !step.is(0));
    Size distance = entries(1).get(0).minus(entries(0).get(0)).times(Long.signum(step.value()));
    atMost(Size.ZERO, distance);
    return List.of(distance.partsOf(Size.of(Math.abs(step.value()))));
  }

  @Override
  public List<Size> randomDraw(RandomDraw op) {
    same(dims(1), Size.listOf(1));
    same(dims(2), Size.listOf(2));
    return entries(0);
  }
}
