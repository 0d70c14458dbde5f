package dev.pantograph.graph.internal.importing;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.formula.Indexing;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.formula.Sizes;
import dev.pantograph.graph.internal.formula.Subscript;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Constant;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.Identity;
import dev.pantograph.graph.internal.op.Opaque;
import dev.pantograph.graph.internal.op.Range;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.op.Segment;
import dev.pantograph.graph.internal.value.ShapeRules;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.wire.Protos;
import dev.pantograph.proto.AttrValue;
import java.util.ArrayList;
import java.util.List;

/** Import rules for constants, shapes, and ops that move elements. */
final class ArrayRules {
  private ArrayRules() {}

  static void addTo(ImportRules rules) {
    rules.multiple(
        "Const",
        0,
        "output",
        node ->
            node.emitter()
                .apply(
                    new Constant(
                        Protos.decode(
                            node.attribute("value", AttrValue.ValueCase.TENSOR).getTensor())),
                    List.of()));
    rules.multiple("IdentityN", ImportRule.atLeast(0), "output", ArrayRules::identity);
    rules.multiple(
        "Identity Snapshot PlaceholderWithDefault PreventGradient",
        1,
        "output",
        ArrayRules::identity);
    rules.primitive("StopGradient", 1, "output", Identity.STOP_GRADIENT);
    rules.unary("ZerosLike", "y", Numerics::zerosLike);
    rules.unary("OnesLike", "y", x -> x.filledWith(1));
    rules.single(
        "Fill",
        2,
        "output",
        node -> {
          require(
              node.input(1).shape().isCompatibleWith(Shape.of()),
              "Fill takes a scalar, not %s.",
              node.input(1).type());
          return node.input(1).broadcastTo(node.sizes(0));
        });
    rules.primitive("Range", 3, "output", Range.RANGE);
    rules.single(
        "OneHot",
        4,
        "output",
        node ->
            Layouts.oneHot(
                node.input(0),
                node.input(1),
                node.integer("axis", -1),
                node.input(2),
                node.input(3)));

    rules.multiple(
        "Shape ShapeN",
        ImportRule.atLeast(1),
        "output",
        node ->
            node.inputs().stream()
                .map(x -> x.sizes().cast(node.dtype("out_type", DType.INT32)))
                .toList());
    rules.single(
        "Size",
        1,
        "output",
        node -> Sizes.count(node.input(0)).cast(node.dtype("out_type", DType.INT32)));
    rules.unary("Rank", "output", x -> x.sizes().size(0).cast(DType.INT32));
    rules.multiple(
        "BroadcastGradientArgs",
        2,
        "r0 r1",
        node ->
            node.emitter()
                .apply(
                    new Opaque(node.type(), new BroadcastAxes(node.input(0).dtype())),
                    node.inputs()));

    rules.single(
        "Reshape",
        2,
        "output",
        node ->
            node.input(0)
                .reshape(
                    node.sizes(1).shape().equals(Shape.of())
                        ? node.sizes(1).reshape(1)
                        : node.sizes(1)));
    rules.single("BroadcastTo", 2, "output", node -> node.input(0).broadcastTo(node.sizes(1)));
    rules.single(
        "ExpandDims", 2, "output", node -> Layouts.expandDims(node.input(0), node.constant(1)));
    rules.single(
        "Squeeze",
        1,
        "output",
        node -> Layouts.squeeze(node.input(0), node.integers("squeeze_dims")));
    rules.single("Transpose", 2, "y", node -> Layouts.transpose(node.input(0), node.constants(1)));
    rules.single(
        "ReverseV2", 2, "output", node -> Layouts.reverse(node.input(0), node.constants(1)));
    rules.single(
        "Roll",
        3,
        "output",
        node -> {
          long[] axes = node.constants(2);
          List<Expr> shifts = Sizes.entries(node.sizes(1).reshape(axes.length));
          Expr rolled = node.input(0);
          for (int i = 0; i < axes.length; i++) {
            rolled = Layouts.roll(rolled, shifts.get(i), axes[i]);
          }
          return rolled;
        });
    rules.single(
        "ReverseSequence",
        2,
        "output",
        node ->
            Layouts.reverseWithin(
                node.input(0),
                node.sizes(1),
                ShapeRules.axis(node.integer("seq_dim"), node.input(0).rank()),
                ShapeRules.axis(node.integer("batch_dim", 0), node.input(0).rank())));
    rules.single("BroadcastArgs", 2, "r0", ArrayRules::broadcastShape);
    rules.single(
        "Tile", 2, "output", node -> Layouts.tile(node.input(0), Sizes.entries(node.input(1))));
    rules.single(
        "Pad",
        2,
        "output",
        node ->
            Layouts.pad(
                node.input(0),
                node.input(1),
                Numerics.zero(node.emitter(), node.input(0).dtype())));
    rules.single(
        "PadV2", 3, "output", node -> Layouts.pad(node.input(0), node.input(1), node.input(2)));

    rules.single(
        "ConcatV2",
        ImportRule.atLeast(2),
        "output",
        node ->
            Layouts.concat(
                node.inputs().subList(0, node.inputs().size() - 1),
                node.constant(node.inputs().size() - 1)));
    rules.single(
        "Pack",
        ImportRule.atLeast(1),
        "output",
        node -> Layouts.stack(node.inputs(), node.integer("axis", 0)));
    rules.multiple(
        "Unpack",
        1,
        "output",
        node -> Layouts.unstack(node.input(0), node.integer("axis", 0), count(node, "num")));
    rules.multiple(
        "Split",
        2,
        "output",
        node -> Layouts.split(node.input(1), node.constant(0), count(node, "num_split")));
    rules.multiple(
        "SplitV",
        3,
        "output",
        node -> Layouts.split(node.input(0), node.constant(2), Sizes.entries(node.input(1))));
    rules.single("Slice", 3, "output", ArrayRules::slice);
    rules.single(
        "StridedSlice", 4, "output", node -> Indexing.get(node.input(0), subscripts(node)));
    rules.single(
        "StridedSliceGrad",
        5,
        "output",
        node ->
            Indexing.spread(
                node.input(4), node.input(4).like(0).broadcastTo(node.sizes(0)), subscripts(node)));
    rules.single(
        "EnsureShape",
        1,
        "output",
        node -> {
          Shape shape =
              Protos.decode(node.attribute("shape", AttrValue.ValueCase.SHAPE).getShape());
          require(
              shape.isCompatibleWith(node.input(0).shape()),
              "%s does not have the shape %s.",
              node.input(0).type(),
              shape);
          return Layouts.assuming(node.input(0), shape);
        });
    rules.effect(
        "CheckNumerics",
        1,
        "output",
        node -> {
          Layouts.check(
              Numerics.isFinite(node.input(0)).reshape(-1).reduce(Reduction.ALL, List.of(0), false),
              node.text("message", "") + ": a value is not finite.");
          return node.inputs();
        });
    rules.single("Gather", 2, "output", node -> gather(node, node.input(0), 0));
    rules.single("GatherV2", 3, "output", node -> gather(node, node.input(0), node.constant(2)));
    rules.single(
        "UnsortedSegmentSum",
        3,
        "output",
        node -> node.input(0).apply(Segment.SEGMENT_SUM, node.input(1), node.sizes(2).reshape(1)));
  }

  private static List<Expr> identity(ImportedNode node) {
    List<Expr> original = Original.of(node);
    return original != null ? original : node.inputs().stream().map(ArrayRules::copy).toList();
  }

  /** A variable or a list stays where it is. */
  private static Expr copy(Expr x) {
    return x.type() instanceof TensorType ? x.apply(Identity.COPY) : x;
  }

  private static long count(ImportedNode node, String attribute) {
    long count = node.integer(attribute);
    require(count >= 0 && count <= 1 << 20, "%s cannot make %d parts.", node.type(), count);
    return count;
  }

  static int batchDims(ImportedNode node) {
    long count = node.integer("batch_dims", 0);
    return (int) (count < 0 ? count + node.input(1).rank() : count);
  }

  static Expr gather(ImportedNode node, Expr x, long axis) {
    return x.apply(new Gather(ShapeRules.axis(axis, x.rank()), batchDims(node)), node.input(1));
  }

  private static Expr slice(ImportedNode node) {
    Expr x = node.input(0);
    List<Expr> begins = Sizes.entries(node.input(1));
    List<Expr> sizes = Sizes.entries(node.input(2));
    require(
        begins.size() == x.rank() && sizes.size() == x.rank(),
        "a slice of %s needs %d starts and sizes.",
        x.type(),
        x.rank());
    for (int axis = 0; axis < x.rank(); axis++) {
      Expr size = sizes.get(axis);
      Long known = size.known();
      if (known == null || known == -1) {
        sizes.set(axis, size.eq(-1).select(x.size(axis).sub(begins.get(axis)), size));
      }
    }
    return Layouts.slice(x, begins, sizes);
  }

  private static List<Subscript> subscripts(ImportedNode node) {
    List<Expr> begins = Sizes.entries(node.input(1));
    List<Expr> ends = Sizes.entries(node.input(2));
    List<Expr> steps = Sizes.entries(node.input(3));
    require(
        ends.size() == begins.size() && steps.size() == begins.size(),
        "begin, end and strides must be equally long.");
    List<Subscript> subscripts = new ArrayList<>();
    for (int i = 0; i < begins.size(); i++) {
      if (isSet(node, "ellipsis_mask", i)) {
        subscripts.add(Subscript.Marker.ELLIPSIS);
      } else if (isSet(node, "new_axis_mask", i)) {
        subscripts.add(Subscript.Marker.NEW_AXIS);
      } else if (isSet(node, "shrink_axis_mask", i)) {
        subscripts.add(new Subscript.At(begins.get(i)));
      } else {
        subscripts.add(
            new Subscript.Span(
                isSet(node, "begin_mask", i) ? null : begins.get(i),
                isSet(node, "end_mask", i) ? null : ends.get(i),
                steps.get(i)));
      }
    }
    return subscripts;
  }

  private static boolean isSet(ImportedNode node, String mask, int bit) {
    return (node.integer(mask, 0) >> bit & 1) != 0;
  }

  private static Expr broadcastShape(ImportedNode node) {
    Expr rank = node.input(0).size(0).max(node.input(1).size(0));
    List<Expr> shapes =
        node.inputs().stream()
            .map(
                sizes ->
                    Layouts.pad(sizes, 0, rank.sub(sizes.size(0)), rank.index(0), sizes.like(1)))
            .toList();
    Expr both = shapes.get(0).eq(1).select(shapes.get(1), shapes.get(0));
    Layouts.check(
        shapes
            .get(1)
            .eq(1)
            .apply(Binary.OR, shapes.get(1).eq(both))
            .reduce(Reduction.ALL, List.of(0), false),
        "the two shapes do not broadcast.");
    return both;
  }
}
