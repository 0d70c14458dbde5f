package dev.pantograph.compiler.internal.plan;

import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.compiler.internal.view.View;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Joins a matmul to the elementwise group that alone reads it, so that the bare product never
 * reaches memory.
 */
final class Epilogues {
  private Epilogues() {}

  /**
   * The matmul moves to its reader's place. A buffer is overwritten only at its last use, wherever
   * that is.
   */
  static List<Group> attach(List<Group> groups, List<View> results) {
    Map<Buffer, Integer> readers = new HashMap<>();
    Stream.concat(
            groups.stream().flatMap(group -> group.inputs().stream()),
            results.stream().map(View::buffer))
        .forEach(buffer -> readers.merge(buffer, 1, Integer::sum));
    Map<Buffer, Task> products = new HashMap<>();
    Set<Task> moved = new HashSet<>();
    List<Group> joined = new ArrayList<>();
    for (Group group : groups) {
      Task first = group.first();
      if (first.work() instanceof Work.Product && readers.getOrDefault(first.output(), 0) == 1) {
        products.put(first.output(), first);
      }
      Optional<Task> product =
          group.inputs().stream()
              .map(products::get)
              .filter(task -> task != null && finishes(group, task.output()))
              .findFirst();
      product.ifPresent(moved::add);
      joined.add(
          product
              .map(
                  task ->
                      new Group(
                          Stream.concat(Stream.of(task), group.tasks().stream()).toList(),
                          group.space(),
                          group.outputs()))
              .orElse(group));
    }
    return joined.stream()
        .filter(group -> group.space() != null || !moved.contains(group.first()))
        .toList();
  }

  /**
   * Whether each point of a group reads the product's element at the same position, and no other.
   */
  private static boolean finishes(Group group, Buffer product) {
    Space space = group.space();
    return space != null
        && !space.byRow()
        && group.tasks().stream()
            .allMatch(
                task ->
                    task.work() instanceof Work.Pointwise work
                        && work.reduction() == null
                        && task.inputs().stream()
                            .allMatch(
                                input ->
                                    input.buffer() == product
                                        ? input.isWhole()
                                        : !input.buffers().contains(product)));
  }
}
