package dev.pantograph.graph.internal.interpreter;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.ListOp;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.HostList;
import dev.pantograph.graph.internal.value.ListType;
import dev.pantograph.graph.internal.value.ShapeRules;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.List;

/** The tensor list ops. */
final class ListKernels {
  private ListKernels() {}

  static List<Datum> run(ListOp op, List<Datum> inputs) {
    Datum first = inputs.get(0);
    return switch (op.kind()) {
      case RESERVE -> {
        int length = (int) ((HostArray) first).getLong(0);
        require(length >= 0, "a list cannot have the negative length %d.", length);
        yield List.of(HostList.unset(op.element(), length));
      }
      case EMPTY -> List.of(HostList.unset(op.element(), 0));
      case UNSTACK -> List.of(unstack((HostArray) first));
      case STACK -> List.of(stack(op, (HostList) first));
      case LENGTH -> List.of(HostArray.scalar(DType.INT32, ((HostList) first).length()));
      case GET -> List.of(read(op, (HostList) first, index(op, inputs)));
      case SET, SET_GROWING -> List.of(((HostList) first).with(index(op, inputs), inputs.get(2)));
      case PUSH -> List.of(((HostList) first).with(((HostList) first).length(), inputs.get(1)));
      case POP -> {
        HostList list = (HostList) first;
        require(list.length() > 0, "cannot pop from an empty list.");
        yield List.of(list.withoutLast(), read(op, list, list.length() - 1));
      }
      case WRAP -> List.of(HostList.unset(first.type(), 0).with(0, first));
      case UNWRAP -> {
        HostList list = (HostList) first;
        require(list.length() == 1 && list.get(0) != null, "an optional value is empty.");
        yield List.of(read(op, list, 0));
      }
      case ZEROS_LIKE ->
          List.of(((HostList) first).map(element -> HostArray.zeros(element.tensorType())));
      case ADD ->
          List.of(
              ((HostList) first)
                  .plus(
                      (HostList) inputs.get(1),
                      (a, b) -> Interpreter.combine(Binary.ADD, (HostArray) a, (HostArray) b)));
    };
  }

  private static int index(ListOp op, List<Datum> inputs) {
    long index = ((HostArray) inputs.get(1)).getLong(0);
    int length = ((HostList) inputs.get(0)).length();
    require(
        index >= 0 && index < (op.kind() == ListOp.Kind.SET_GROWING ? Integer.MAX_VALUE : length),
        "index %d is out of range for a list of %d.",
        index,
        length);
    return (int) index;
  }

  private static Datum read(ListOp op, HostList list, int index) {
    Datum element = list.get(index);
    if (element != null) {
      // The type of an opaque list could not vouch for this.
      require(
          op.element() instanceof ListType
              ? element.type() instanceof ListType
              : op.element().isCompatibleWith(element.type()),
          "a %s cannot be read as %s.",
          element.type(),
          op.element());
      return element;
    }
    ValueType type = op.elementOf(list.type());
    if (type instanceof ListType inner) {
      return HostList.unset(inner.element(), 0);
    }
    require(
        type.isStatic(),
        "element %d of a %s is unset, and has no known shape to fill with zeros.",
        index,
        list.type());
    return HostArray.zeros((TensorType) type);
  }

  private static HostList unstack(HostArray x) {
    long[] sizes = x.shape().toArray();
    TensorType row = x.type().with(Shape.of(ShapeRules.splice(sizes, 0, 1)));
    int width = HostArray.sizeOf(row);
    HostList list = HostList.unset(row, 0);
    for (int i = 0; i < sizes[0]; i++) {
      HostArray element = HostArray.zeros(row);
      System.arraycopy(x.storage(), i * width, element.storage(), 0, width);
      list = list.with(i, element);
    }
    return list;
  }

  private static HostArray stack(ListOp op, HostList list) {
    TensorType row =
        list.length() > 0 ? read(op, list, 0).tensorType() : (TensorType) op.elementOf(list.type());
    long[] sizes = row.shape().hasRank() ? row.assuming(0).shape().toArray() : new long[0];
    HostArray out =
        HostArray.zeros(row.with(Shape.of(ShapeRules.splice(sizes, 0, 0, list.length()))));
    for (int i = 0; i < list.length(); i++) {
      HostArray element = (HostArray) read(op, list, i);
      require(
          element.type().equals(row),
          "cannot stack a list that holds both %s and %s.",
          row,
          element.type());
      System.arraycopy(element.storage(), 0, out.storage(), i * element.size(), element.size());
    }
    return out;
  }
}
