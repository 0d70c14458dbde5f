package dev.pantograph.graph.internal.op;

import static dev.pantograph.graph.internal.Errors.invalidArgument;
import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.value.ListType;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ShapeRules;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.List;

/**
 * An op on immutable tensor lists. Indices and lengths are int32 scalars. An unset element reads as
 * zeros.
 *
 * @param element the elements' type as declared where the op was made, which serves when the list
 *     has none to go by
 */
public record ListOp(Kind kind, ValueType element) implements Op {
  /** The ops, with their inputs and results. */
  public enum Kind {
    /** {@code (length) -> list} of unset elements. */
    RESERVE,
    /**
     * {@code (capacity) -> list} of no elements. The capacity bounds its length, or is -1. Only XLA
     * needs to know it.
     */
    EMPTY,
    /** {@code (tensor) -> list} of its rows. */
    UNSTACK,
    /** {@code (list) -> tensor}. */
    STACK,
    /** {@code (list) -> length}. */
    LENGTH,
    /** {@code (list, index) -> element}. */
    GET,
    /** {@code (list, index, element) -> list}. */
    SET,
    /** Like {@link #SET}, but an index past the end makes the list longer. */
    SET_GROWING,
    /** {@code (list, element) -> list}. */
    PUSH,
    /** {@code (list) -> (list, element)}. */
    POP,
    /** {@code (list) -> list}. This and {@link #ADD} serve gradients. */
    ZEROS_LIKE,
    /** {@code (list, list) -> list}. */
    ADD,
    /**
     * {@code (value) -> list} of just that value, whose type does not say what it holds. Two
     * branches may so give values of any types in one place, as TensorFlow's gradients need.
     */
    WRAP,
    /**
     * {@code (list) -> value}, the reverse of {@link #WRAP}. It fails unless the value is as
     * declared.
     */
    UNWRAP
  }

  @Override
  public List<ValueType> infer(List<? extends Operand> inputs) {
    Inputs in = new Inputs("list " + kind, inputs);
    return switch (kind) {
      case RESERVE, EMPTY -> {
        in.scalar(0, Domain.INTEGER);
        yield List.of(new ListType(element, true));
      }
      case UNSTACK -> {
        in.expect(in.dims(0).length > 0, "a scalar has no rows.");
        yield List.of(
            new ListType(in.tensor(0).with(Shape.of(ShapeRules.splice(in.dims(0), 0, 1))), false));
      }
      case STACK -> {
        if (!(elementOf(list(inputs, 0)) instanceof TensorType row)) {
          throw in.error("only tensors stack.");
        }
        yield List.of(
            row.shape().hasRank()
                ? row.with(
                    Shape.of(ShapeRules.splice(row.shape().toArray(), 0, 0, Shape.UNKNOWN_SIZE)))
                : row);
      }
      case LENGTH -> {
        list(inputs, 0);
        yield List.of(TensorType.of(DType.INT32));
      }
      case GET -> {
        in.scalar(1, Domain.INTEGER);
        yield List.of(elementOf(list(inputs, 0)));
      }
      case SET, SET_GROWING -> {
        in.scalar(1, Domain.INTEGER);
        yield List.of(list(inputs, 0).holding(inputs.get(2).type()));
      }
      case PUSH -> List.of(list(inputs, 0).holding(inputs.get(1).type()));
      case POP -> List.of(list(inputs, 0), elementOf(list(inputs, 0)));
      case ZEROS_LIKE -> List.of(list(inputs, 0));
      case ADD -> List.of(list(inputs, 0).join(list(inputs, 1)));
      case WRAP -> List.of(ListType.OPAQUE);
      case UNWRAP -> {
        list(inputs, 0);
        yield List.of(element instanceof ListType ? ListType.OPAQUE : element);
      }
    };
  }

  /** All that the op and the list together know of an element. */
  public ValueType elementOf(ListType list) {
    if (element instanceof TensorType declared && list.element() instanceof TensorType held) {
      require(declared.isCompatibleWith(held), "a %s cannot be read as %s.", list, declared);
      return held.with(ShapeRules.merge(held.shape(), declared.shape()));
    }
    return list.blank() ? element : list.element();
  }

  private static ListType list(List<? extends Operand> inputs, int index) {
    if (inputs.get(index).type() instanceof ListType list) {
      return list;
    }
    throw invalidArgument("expected a tensor list, but got %s.", inputs.get(index).type());
  }

  @Override
  public <R> R accept(Visitor<R> visitor) {
    return visitor.list(this);
  }
}
