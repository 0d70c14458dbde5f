package dev.pantograph.compiler.internal.lower;

import static java.util.Objects.requireNonNull;

import dev.pantograph.compiler.internal.plan.Target;
import dev.pantograph.compiler.internal.plan.Work;
import dev.pantograph.compiler.internal.shape.Shapes;
import dev.pantograph.compiler.internal.shape.Unpredictable;
import dev.pantograph.compiler.internal.size.Conditions;
import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.compiler.internal.view.Buffers;
import dev.pantograph.compiler.internal.view.Layout;
import dev.pantograph.compiler.internal.view.View;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Value;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;

/**
 * Turns a simplified graph, and each region in it, into groups of tasks. Ops that only rearrange
 * become views, and are copied only if something needs them whole.
 */
public final class Lowering {
  final Tasks tasks;
  final Shapes shapes;
  private final Map<Value, View> views = new HashMap<>();

  /** The values that are parts of each buffer. */
  private final Map<Buffer, List<Value>> parts = new HashMap<>();

  /** How many of each value's uses have yet to be lowered. */
  private final Map<Value, Integer> usesLeft = new HashMap<>();

  /** A whole function. */
  public record Lowered(List<Buffer> parameters, Work.Block body) {}

  private Lowering(Tasks.Shared shared, Shapes shapes) {
    this.tasks = new Tasks(shared);
    this.shapes = shapes;
  }

  /**
   * Lowers a whole function.
   *
   * @throws Unpredictable if a parameter has an unknown size, and the plan cannot follow it
   */
  public static Lowered lower(Graph graph, Target target, Buffers buffers, Conditions conditions) {
    Lowering lowering =
        new Lowering(
            new Tasks.Shared(target, buffers, conditions, new Ranges()),
            Shapes.of(graph, conditions));
    List<Buffer> parameters = graph.parameters().stream().map(lowering::bufferFor).toList();
    return new Lowered(
        parameters, lowering.lower(graph, parameters.stream().map(View::whole).toList()));
  }

  private Work.Block lower(Graph whole, List<View> arguments) {
    Graph graph = Staging.stage(whole, shapes);
    for (int i = 0; i < arguments.size(); i++) {
      views.put(graph.parameters().get(i), arguments.get(i));
    }
    Stream.concat(
            graph.nodes().stream().flatMap(node -> node.inputs().stream()),
            graph.results().stream())
        .forEach(value -> usesLeft.merge(value, 1, Integer::sum));
    for (Node node : graph.nodes()) {
      tasks.site = node.site();
      node.inputs().forEach(input -> usesLeft.merge(input, -1, Integer::sum));
      List<View> results =
          node.results().size() == 1 && shapes.isDerived(node.result())
              ? List.of()
              : node.op().accept(new OpLowering(this, node));
      for (int i = 0; i < results.size(); i++) {
        views.put(node.results().get(i), results.get(i));
        if (!results.get(i).isWhole()) {
          parts
              .computeIfAbsent(results.get(i).buffer(), key -> new ArrayList<>())
              .add(node.results().get(i));
        }
      }
    }
    return tasks.finish(wholeViews(graph.results()));
  }

  /** A region of a steady branch or loop. */
  Work.Block region(Graph graph, List<View> arguments) {
    return new Lowering(tasks.shared, shapes).lower(graph, arguments);
  }

  Buffer bufferFor(Value value) {
    List<Size> dims = shapes.dims(value);
    return dims == null
        ? tasks.shared.buffers().opaque(value.type())
        : tasks.buffer(value.tensorType().dtype(), dims);
  }

  /** What was computed from sizes is put in memory only when a task first reads it. */
  View view(Value value) {
    return views.computeIfAbsent(value, this::stored);
  }

  private View stored(Value value) {
    DType dtype = value.tensorType().dtype();
    List<Size> entries = requireNonNull(shapes.entries(value));
    List<View> each =
        entries.stream()
            .map(
                entry -> {
                  Unpredictable.unless(
                      shapes.conditions().isWithin(entry, Integer.MIN_VALUE, Integer.MAX_VALUE));
                  return tasks.map(
                      "size",
                      dtype,
                      Size.listOf(1),
                      List.of(),
                      new Layout(entry, Size.listOf(1), Size.listOf(0)),
                      (nest, operands) ->
                          tasks.arithmetic.cast(operands.get(0), DType.INT32, dtype));
                })
            .toList();
    Unpredictable.unless(!each.isEmpty());
    return tasks.reshaped(
        each.size() == 1 ? each.get(0) : new Joins(tasks).concat(0, each, Size.listOf(each.size())),
        requireNonNull(shapes.dims(value)));
  }

  List<View> wholeViews(List<Value> values) {
    return values.stream().map(value -> tasks.whole(view(value))).toList();
  }

  /**
   * Copies the parts of a buffer that are still needed, so that a scatter can overwrite it rather
   * than copy all of it.
   */
  void detachParts(Buffer buffer) {
    for (Value part : Objects.requireNonNullElse(parts.remove(buffer), List.<Value>of())) {
      if (usesLeft.getOrDefault(part, 0) > 0
          && !shapes.conditions().isAtMost(buffer.size(), view(part).layout().size())) {
        views.put(part, tasks.whole(view(part)));
      }
    }
  }
}
