package dev.pantograph.compiler.internal.shape;

import static java.util.Objects.requireNonNull;

import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.ListOp;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The sizes of what is read from tensor lists, where all of a list's elements have the same ones.
 */
final class ListSizes {
  /** What all versions of one list have in common. */
  private static final class Contents {
    /** Null if the list may grow or shrink. */
    @Nullable Size length;

    /** Null until an element is stored. */
    @Nullable List<Size> element;

    boolean stacked;
  }

  private final Shapes shapes;
  private final Map<Value, Contents> contents = new HashMap<>();

  ListSizes(Shapes shapes) {
    this.shapes = shapes;
  }

  /** Notes that a value is a version of the same list as another, if that is a list. */
  void share(Value from, Value to) {
    contents.computeIfAbsent(to, key -> contents.get(from));
  }

  /** Whether all that is known of the second holds for the first. */
  boolean areAlike(Value a, Value b) {
    return !contents.containsKey(b) || contents.get(a) == contents.get(b);
  }

  void follow(Node node, ListOp op) {
    Value list = node.input(0);
    Contents known = contents.get(list);
    switch (op.kind()) {
      case RESERVE, EMPTY, UNSTACK -> contents.put(node.result(), make(op, list));
      case SET, SET_GROWING, PUSH, POP -> {
        if (known != null) {
          change(node, op, known);
        }
      }
      case GET -> read(node.result(), known == null ? null : known.element);
      case STACK -> {
        if (known != null && known.length != null && known.element != null) {
          known.stacked = true;
          read(
              node.result(),
              Stream.concat(Stream.of(known.length), known.element.stream()).toList());
        }
      }
      case LENGTH, ZEROS_LIKE, ADD, WRAP, UNWRAP -> {}
    }
  }

  private Contents make(ListOp op, Value source) {
    Contents made = new Contents();
    if (op.kind() == ListOp.Kind.UNSTACK) {
      List<Size> rows = requireNonNull(shapes.dims(source));
      made.length = rows.get(0);
      made.element = rows.subList(1, rows.size());
    } else if (op.kind() == ListOp.Kind.RESERVE && shapes.entries(source) != null) {
      made.length = requireNonNull(shapes.entries(source)).get(0);
    }
    return made;
  }

  private void change(Node node, ListOp op, Contents list) {
    contents.put(node.results().get(0), list);
    if (op.kind() != ListOp.Kind.SET) {
      Unpredictable.unless(!list.stacked);
      list.length = null;
    }
    if (op.kind() == ListOp.Kind.POP) {
      read(node.results().get(1), list.element);
      return;
    }
    List<Size> stored = shapes.dims(node.input(node.inputs().size() - 1));
    Unpredictable.unless(list.element == null || shapes.areEqual(list.element, stored));
    list.element = list.element == null ? stored : list.element;
  }

  private void read(Value result, @Nullable List<Size> dims) {
    if (dims != null && !result.type().isStatic()) {
      shapes.define(result, dims);
    }
  }
}
