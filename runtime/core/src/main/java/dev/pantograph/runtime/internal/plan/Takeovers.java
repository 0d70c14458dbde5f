package dev.pantograph.runtime.internal.plan;

import dev.pantograph.graph.internal.op.Scatter;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;

/**
 * Which scatters of a plan write into their base. One does if nothing reads the base afterwards,
 * and the plan owns it: the base is a temporary, or a part of a loop's state that is scattered into
 * on its way to the next turn. The loop must copy such a part once, before its first turn.
 */
public final class Takeovers {
  /** For each base that is taken, the result that takes it. */
  private final Map<Buffer, Buffer> heirs = new HashMap<>();

  private final Set<Buffer> takers = new HashSet<>();

  /** The first {@code stateSize} results are the next values of as many parameters. */
  public Takeovers(Plan plan, Lifetimes lifetimes, int stateSize, Predicate<Task> canTake) {
    Map<Buffer, Group> lastReader = new HashMap<>();
    plan.groups().forEach(group -> group.inputs().forEach(input -> lastReader.put(input, group)));
    List<Buffer> returned = plan.results().stream().map(View::buffer).toList();
    for (Group group : plan.groups()) {
      Task task = group.tasks().get(0);
      if (task.op() instanceof Scatter && canTake.test(task)) {
        Buffer base = task.inputs().get(0).buffer();
        int state = plan.parameters().indexOf(base);
        if (group.equals(lastReader.get(base))
            && task.inputs().stream().skip(1).noneMatch(input -> input.buffer() == base)
            && (lifetimes.isTemporary(base)
                || (state >= 0
                    && state < stateSize
                    && !lifetimes.mayBeKept(base)
                    && !returned.contains(base)))) {
          heirs.put(base, task.output());
        }
      }
    }
    for (int i = 0; i < stateSize; i++) {
      Buffer state = plan.parameters().get(i);
      Buffer next = lastHeir(state);
      if (next != returned.get(i)
          || Collections.frequency(returned, next) > 1
          || lifetimes.mayBeKept(next)) {
        heirs.remove(state);
      }
    }
    takers.addAll(heirs.values());
  }

  public boolean isTaken(Buffer base) {
    return heirs.containsKey(base);
  }

  /** Whether a buffer has the storage of another. */
  public boolean takes(Buffer result) {
    return takers.contains(result);
  }

  /** The last buffer to have this one's storage, which may be itself. */
  public Buffer lastHeir(Buffer buffer) {
    Buffer last = buffer;
    while (heirs.containsKey(last)) {
      last = heirs.get(last);
    }
    return last;
  }
}
