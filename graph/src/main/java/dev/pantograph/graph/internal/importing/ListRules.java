package dev.pantograph.graph.internal.importing;

import static dev.pantograph.graph.internal.Errors.unimplemented;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.loops.Lists;
import dev.pantograph.graph.internal.loops.Repeat;
import dev.pantograph.graph.internal.op.ListOp;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.ListType;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.graph.internal.wire.Protos;
import dev.pantograph.proto.AttrValue;
import dev.pantograph.proto.DataType;
import dev.pantograph.proto.TensorShapeProto;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;

/** Import rules for tensor lists, optional values, and TensorFlow 1's tensor arrays. */
final class ListRules {

  private ListRules() {}

  static void addTo(ImportRules rules) {
    rules.single(
        "TensorListReserve",
        2,
        "handle",
        node -> node.input(1).apply(declared(node, ListOp.Kind.RESERVE, 0)));
    rules.single(
        "EmptyTensorList",
        2,
        "handle",
        node -> node.input(1).apply(declared(node, ListOp.Kind.EMPTY, 0)));
    rules.single(
        "TensorListFromTensor",
        2,
        "output_handle",
        node -> node.input(0).apply(declared(node, ListOp.Kind.UNSTACK, 1)));
    rules.single("TensorListStack", 2, "tensor", ListRules::stack);
    rules.single(
        "TensorListGetItem",
        3,
        "item",
        node -> node.input(0).apply(declared(node, ListOp.Kind.GET, 2), node.input(1)));
    rules.multiple(
        "TensorListPopBack",
        2,
        "output_handle tensor",
        node -> node.emitter().apply(declared(node, ListOp.Kind.POP, 1), List.of(node.input(0))));
    rules.unary("TensorListLength", "length", Lists::length);
    rules.binary("TensorListPushBack", "output_handle", Lists::push);
    rules.single(
        "TensorListSetItem",
        3,
        "output_handle",
        node ->
            node.input(0)
                .apply(
                    Lists.on(
                        node.input(0),
                        node.flag("resize_if_index_out_of_bounds", false)
                            ? ListOp.Kind.SET_GROWING
                            : ListOp.Kind.SET),
                    node.input(1),
                    node.input(2)));

    addBulkRules(rules);
    addArrayRules(rules);
    addOptionalRules(rules);
  }

  /** The gradient of a branch takes what that branch saved as optional values. */
  private static void addOptionalRules(ImportRules rules) {
    rules.single(
        "OptionalNone",
        0,
        "optional",
        node -> Lists.empty(node.emitter(), ListType.OPAQUE.element()));
    rules.single("OptionalFromValue", ImportRule.atLeast(1), "optional", ListRules::wrap);
    rules.single("OptionalGetValue", 1, "components", ListRules::unwrap);
  }

  private static DataType componentType(ImportedNode node, String attribute) {
    List<DataType> types =
        node.attribute(attribute, AttrValue.ValueCase.LIST).getList().getTypeList();
    if (types.size() != 1) {
      throw unimplemented(
          "an optional value may hold one tensor, but this one holds %d.", types.size());
    }
    return types.get(0);
  }

  private static Expr wrap(ImportedNode node) {
    componentType(node, "Toutput_types");
    return node.input(0).apply(new ListOp(ListOp.Kind.WRAP, node.input(0).type()));
  }

  private static Expr unwrap(ImportedNode node) {
    List<TensorShapeProto> shapes =
        node.attribute("output_shapes", AttrValue.ValueCase.LIST).getList().getShapeList();
    ValueType declared =
        componentType(node, "output_types") == DataType.DT_VARIANT
            ? ListType.OPAQUE
            : new TensorType(
                node.dtypes("output_types").get(0),
                shapes.size() == 1 ? Protos.decode(shapes.get(0)) : Shape.unknown());
    return node.input(0).apply(new ListOp(ListOp.Kind.UNWRAP, declared));
  }

  private static void addBulkRules(ImportRules rules) {
    rules.single(
        "TensorListGather",
        3,
        "values",
        node -> Lists.gather(node.input(0), declared(node, ListOp.Kind.GET, 2), node.input(1)));
    rules.single(
        "TensorListScatter TensorListScatterV2",
        ImportRule.atLeast(3),
        "output_handle",
        node -> {
          Expr indices = node.input(1);
          Expr needed =
              indices.reduce(Reduction.MAX, List.of(0), false).max(indices.like(-1)).add(1);
          Expr length = node.inputsFrom(3).stream().reduce(needed, Expr::max);
          return Lists.scatter(
              length.apply(declared(node, ListOp.Kind.RESERVE, 2)),
              ListOp.Kind.SET,
              indices,
              node.input(0));
        });
    rules.single(
        "TensorListScatterIntoExistingList",
        3,
        "output_handle",
        node ->
            Lists.scatter(node.input(0), ListOp.Kind.SET_GROWING, node.input(2), node.input(1)));
    rules.single(
        "TensorListSplit",
        3,
        "output_handle",
        node -> Lists.split(node.input(0), 0, node.input(2)));
    rules.multiple(
        "TensorListConcat TensorListConcatV2",
        ImportRule.atLeast(1),
        "tensor lengths",
        node -> concat(node.input(0)));
    rules.binary(
        "TensorListResize",
        "output_handle",
        (list, length) ->
            Repeat.times(
                Lists.length(list).min(length),
                length.apply(Lists.on(list, ListOp.Kind.RESERVE)),
                (resized, i) ->
                    resized.apply(Lists.on(resized, ListOp.Kind.SET), i, Lists.get(list, i))));
    rules.single(
        "TensorListElementShape",
        1,
        "element_shape",
        node -> {
          Shape shape =
              Lists.on(node.input(0), ListOp.Kind.GET).element() instanceof TensorType element
                  ? element.shape()
                  : Shape.unknown();
          return (shape.hasRank()
                  ? node.input(0).indices(shape.toArray())
                  : node.input(0).index(-1))
              .cast(node.dtype("shape_type"));
        });
  }

  /**
   * Every op on an array takes its <em>flow</em> from the last write, so the flow is the list
   * itself. The handle only tells whether the array may grow.
   */
  private static void addArrayRules(ImportRules rules) {
    rules.multiple(
        "TensorArrayV3",
        1,
        "handle flow",
        node ->
            List.of(
                node.emitter()
                    .wrap(HostArray.scalar(DType.BOOL, node.flag("dynamic_size", false) ? 1 : 0)),
                node.input(0)
                    .apply(
                        new ListOp(
                            ListOp.Kind.RESERVE,
                            new TensorType(node.dtype("dtype"), node.shape("element_shape"))))));
    rules.single(
        "TensorArrayWriteV3",
        4,
        "flow_out",
        node ->
            node.input(3)
                .apply(Lists.on(node.input(3), writeOf(node)), node.input(1), node.input(2)));
    rules.single("TensorArrayReadV3", 3, "value", node -> Lists.get(node.input(2), node.input(1)));
    rules.single("TensorArraySizeV3", 2, "size", node -> Lists.length(node.input(1)));
    rules.single(
        "TensorArrayGatherV3",
        3,
        "value",
        node ->
            Lists.gather(node.input(2), Lists.on(node.input(2), ListOp.Kind.GET), node.input(1)));
    rules.single(
        "TensorArrayScatterV3",
        4,
        "flow_out",
        node -> Lists.scatter(node.input(3), writeOf(node), node.input(1), node.input(2)));
    rules.single(
        "TensorArraySplitV3", 4, "flow_out", node -> Lists.split(node.input(1), 0, node.input(2)));
    rules.multiple("TensorArrayConcatV3", 2, "value lengths", node -> concat(node.input(1)));
    rules.multiple("TensorArrayCloseV3", 1, "", node -> List.of());
  }

  private static ListOp.Kind writeOf(ImportedNode node) {
    return Objects.equals(node.input(0).known(), 0L) ? ListOp.Kind.SET : ListOp.Kind.SET_GROWING;
  }

  private static List<Expr> concat(Expr list) {
    return List.of(Lists.concat(list, 0), Lists.lengths(list, 0));
  }

  private static Expr stack(ImportedNode node) {
    Expr stacked = node.input(0).apply(declared(node, ListOp.Kind.STACK, 1));
    long length = node.integer("num_elements", -1);
    return length < 0 || !stacked.shape().hasRank()
        ? stacked
        : Layouts.withLength(stacked, stacked.index(length));
  }

  /**
   * An op whose elements have the node's {@code element_dtype}, and whatever is known of the shape
   * in one input.
   */
  private static ListOp declared(ImportedNode node, ListOp.Kind kind, int shapeInput) {
    if (node.dataType("element_dtype") == DataType.DT_VARIANT) {
      // The node does not say what the inner lists hold. The list may know, or else the first one
      // stored will.
      boolean known = node.input(0).type() instanceof ListType;
      return known ? Lists.on(node.input(0), kind) : new ListOp(kind, ListType.OPAQUE.element());
    }
    Expr sizes = node.input(shapeInput);
    long[] entries = sizes.shape().equals(Shape.of()) ? null : sizes.operand().integers();
    Shape shape =
        entries == null
            ? Shape.unknown()
            : Shape.of(
                Arrays.stream(entries).map(size -> Math.max(size, Shape.UNKNOWN_SIZE)).toArray());
    ListOp op = new ListOp(kind, new TensorType(node.dtype("element_dtype"), shape));
    return node.input(0).type() instanceof ListType list
        ? new ListOp(kind, op.elementOf(list))
        : op;
  }
}
