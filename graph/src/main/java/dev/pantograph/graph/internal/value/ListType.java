package dev.pantograph.graph.internal.value;

import static dev.pantograph.graph.internal.Errors.invalidArgument;
import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;

/**
 * The type of a tensor list.
 *
 * @param element covers every element; a list of lists holds the residuals of nested loops
 * @param blank nothing has been stored yet, so {@code element} is only a declaration, which the
 *     first element replaces
 */
public record ListType(ValueType element, boolean blank) implements ValueType {
  /** For a list of which nothing is known. It can hold anything, and be read as anything. */
  public static final ListType OPAQUE =
      new ListType(new ListType(new TensorType(DType.FLOAT32, Shape.unknown()), true), true);

  /** The type once {@code item} has been stored. */
  public ListType holding(ValueType item) {
    if (!blank) {
      return new ListType(element.join(item), false);
    }
    require(
        element instanceof ListType || element.isCompatibleWith(item),
        "a %s cannot hold %s.",
        this,
        item);
    return new ListType(item, false);
  }

  @Override
  public boolean isCompatibleWith(ValueType other) {
    return other instanceof ListType that
        && (blank || that.blank || element.isCompatibleWith(that.element));
  }

  @Override
  public ListType join(ValueType other) {
    if (other instanceof ListType that) {
      if (blank != that.blank) {
        return blank ? that : this;
      }
      return new ListType(element.join(that.element), blank);
    }
    throw invalidArgument("a value cannot be both %s and %s.", this, other);
  }

  @Override
  public String toString() {
    return "list<" + element + ">";
  }
}
