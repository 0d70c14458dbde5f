package dev.pantograph.runtime.internal.cpu;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.runtime.internal.plan.Buffer;
import dev.pantograph.runtime.internal.plan.Group;
import dev.pantograph.runtime.internal.plan.Lifetimes;
import dev.pantograph.runtime.internal.plan.Plan;
import dev.pantograph.runtime.internal.plan.Takeovers;
import dev.pantograph.runtime.internal.plan.Task;
import dev.pantograph.runtime.internal.plan.View;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Decides where each buffer lives. One that never leaves the call shares an array, kept between
 * calls, with others whose lives do not overlap its own. Any other is allocated afresh, and let go
 * after its last use.
 */
final class BufferPlan {
  private record Size(DType dtype, int elements) {
    static Size of(Buffer buffer) {
      return new Size(buffer.dtype(), HostArray.sizeOf((TensorType) buffer.type()));
    }
  }

  private final Plan plan;
  private final List<Size> arrays = new ArrayList<>();
  private final Map<Buffer, Integer> arrayOf = new HashMap<>();

  /** For each group, and then for the end of the call, the ids of the buffers to let go. */
  private final int[][] released;

  private final boolean[] recycled;

  private final Lifetimes lifetimes;
  private final Takeovers takeovers;

  /** For a plan that advances a loop, {@code stateSize} is that loop's. Otherwise it is 0. */
  BufferPlan(Plan plan, int stateSize) {
    this.plan = plan;
    List<Group> groups = plan.groups();
    lifetimes = new Lifetimes(plan);
    takeovers = new Takeovers(plan, lifetimes, stateSize, IndexedStep::handles);
    // An array is free when the last buffer to have it dies.
    Map<Buffer, Buffer> firstOwners = new HashMap<>();

    Map<Size, Deque<Integer>> free = new HashMap<>();
    Function<Buffer, Deque<Integer>> freeFor =
        buffer -> free.computeIfAbsent(Size.of(buffer), size -> new ArrayDeque<>());
    for (int i = 0; i < groups.size(); i++) {
      if (writesInPlace(groups.get(i))) {
        for (Buffer buffer : groups.get(i).outputs()) {
          Buffer last = takeovers.lastHeir(buffer);
          if (!takeovers.takes(buffer) && lifetimes.isTemporary(last)) {
            assign(buffer, freeFor.apply(buffer));
            firstOwners.put(last, buffer);
          }
        }
      }
      lifetimes.dyingAfter(i).stream()
          .map(firstOwners::get)
          .filter(Objects::nonNull)
          .forEach(buffer -> freeFor.apply(buffer).push(requireNonNull(arrayOf.get(buffer))));
    }
    released =
        IntStream.rangeClosed(0, groups.size())
            .mapToObj(
                i ->
                    lifetimes.dyingAfter(i).stream()
                        .filter(buffer -> buffer.constant() == null && !arrayOf.containsKey(buffer))
                        .mapToInt(Buffer::id)
                        .toArray())
            .toArray(int[][]::new);
    recycled = recycled();
  }

  /** Whether a group's step fills the arrays that it is given, rather than make its own. */
  static boolean writesInPlace(Group group) {
    Task first = group.tasks().get(0);
    return first.kind() != Task.Kind.STANDALONE
        || JoinStep.handles(first)
        || IndexedStep.handles(first);
  }

  /** Takes the array that was freed last, which is the likeliest to be in cache. */
  private void assign(Buffer buffer, Deque<Integer> free) {
    if (free.isEmpty()) {
      free.push(arrays.size());
      arrays.add(Size.of(buffer));
    }
    arrayOf.put(buffer, free.pop());
  }

  private boolean[] recycled() {
    Set<Buffer> written =
        plan.groups().stream()
            .filter(BufferPlan::writesInPlace)
            .flatMap(group -> group.outputs().stream())
            .collect(Collectors.toSet());
    Map<Buffer, Long> returned =
        plan.results().stream().collect(Collectors.groupingBy(View::buffer, Collectors.counting()));
    boolean[] recycled = new boolean[plan.results().size()];
    for (int i = 0; i < recycled.length; i++) {
      View result = plan.results().get(i);
      boolean isState = i < recycled.length - 1 && i < plan.parameters().size();
      recycled[i] =
          written.contains(result.buffer())
              && !takeovers.takes(result.buffer())
              && Objects.equals(returned.get(result.buffer()), 1L)
              && !lifetimes.mayBeKept(result.buffer())
              && (!isState
                  || !(lifetimes.mayBeKept(plan.parameters().get(i))
                      || returned.containsKey(plan.parameters().get(i))));
    }
    return recycled;
  }

  /**
   * For a plan that advances a loop: whether nothing else refers to a result's array once the next
   * iteration has read it.
   */
  boolean isRecycled(int result) {
    return recycled[result];
  }

  Takeovers takeovers() {
    return takeovers;
  }

  /** Whether nothing can refer to a buffer once it is released. */
  boolean staysInside(Buffer buffer) {
    return !lifetimes.mayBeKept(buffer)
        && plan.results().stream().noneMatch(result -> result.buffer() == buffer);
  }

  /** Registers with the constants and the shared arrays in place. */
  Registers newRegisters() {
    Registers registers = new Registers(plan.buffers().size());
    List<Object> storage =
        arrays.stream().map(size -> HostArray.allocate(size.dtype(), size.elements())).toList();
    plan.buffers().forEach(buffer -> registers.set(buffer.id(), buffer.constant()));
    arrayOf.forEach(
        (buffer, array) ->
            registers.set(
                buffer.id(), HostArray.wrap((TensorType) buffer.type(), storage.get(array))));
    return registers;
  }

  /**
   * Lets go of the buffers that are dead after a group, or, given the number of groups, after the
   * call.
   */
  void release(int position, Registers registers) {
    for (int id : released[position]) {
      registers.release(id);
    }
  }
}
