package dev.pantograph.compiler.internal.plan;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.joining;

import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.nest.Nest;
import dev.pantograph.compiler.internal.nest.NestWriter;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.compiler.internal.view.View;
import dev.pantograph.graph.internal.op.Reduction;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Tasks that run as one step: several fused ones, a single task of another kind, or those of
 * several groups that share a kernel.
 *
 * @param tasks in an order in which they can run
 * @param space null unless they are fused
 * @param outputs the buffers that the rest of the plan may read
 * @param parts the groups that share the kernel, which {@link Attachments} explains; otherwise
 *     empty
 */
public record Group(
    List<Task> tasks, @Nullable Space space, List<Buffer> outputs, List<Group> parts) {
  public Group {
    tasks = List.copyOf(tasks);
    outputs = List.copyOf(outputs);
    parts = List.copyOf(parts);
  }

  public Group(List<Task> tasks, @Nullable Space space, List<Buffer> outputs) {
    this(tasks, space, outputs, List.of());
  }

  /** What one of them reads of another is seen by nothing else. */
  static Group of(Group first, Group second) {
    List<Group> parts =
        Stream.concat(first.partsOrSelf().stream(), second.partsOrSelf().stream()).toList();
    List<Buffer> read = second.inputs();
    return new Group(
        parts.stream().flatMap(part -> part.tasks.stream()).toList(),
        null,
        Stream.concat(
                first.outputs.stream().filter(output -> !read.contains(output)),
                second.outputs.stream())
            .toList(),
        parts);
  }

  public List<Group> partsOrSelf() {
    return parts.isEmpty() ? List.of(this) : parts;
  }

  public List<Task> products() {
    return tasks.stream().filter(task -> task.work() instanceof Work.Product).toList();
  }

  public Task first() {
    return tasks.get(0);
  }

  /** The buffers that the group reads and does not make. */
  public List<Buffer> inputs() {
    Set<Buffer> all = new LinkedHashSet<>();
    tasks.forEach(task -> all.addAll(task.reads()));
    tasks.forEach(task -> task.outputs().forEach(all::remove));
    return List.copyOf(all);
  }

  /** The fused tasks as one nest. */
  public Nest nest() {
    Space over = requireNonNull(space);
    NestWriter nest = new NestWriter(over.dims(), over.byRow());
    Map<Buffer, Term> made = new HashMap<>();
    for (Task task : tasks) {
      if (task.work() instanceof Work.Pointwise work) {
        List<Term> operands = new ArrayList<>();
        for (View input : task.inputs()) {
          Term known = made.get(input.buffer());
          operands.add(known != null ? known : nest.read(input.map(over::spread)));
        }
        if (work.counted() != null) {
          operands.add(nest.count(over.spread(work.counted())));
        }
        Term value = nest.let(work.formula().apply(nest, operands));
        View target = View.of(task.output(), over.spread(work.target()));
        boolean perRow = work.target().squeezed().rank() < over.dims().size();
        Reduction reduction = work.reduction();
        if (reduction != null && !(over.byRow() && !perRow && Space.isPerRow(target.layout()))) {
          nest.accumulate(target, reduction, value, perRow);
          continue;
        }
        value = reduction == null ? value : nest.fold(reduction, value);
        made.put(task.output(), value);
        if (outputs.contains(task.output())) {
          nest.write(target, value);
        }
      }
    }
    return nest.finish();
  }

  /** For example {@code kernel [4, 8] by row {sum div} -> f32[4,8]}. */
  @Override
  public String toString() {
    String ops = tasks.stream().map(Task::name).collect(joining(" "));
    String types = outputs.stream().map(buffer -> buffer.type().toString()).collect(joining(", "));
    return (space == null
            ? ops
            : "kernel " + space.dims() + (space.byRow() ? " by row" : "") + " {" + ops + "}")
        + (outputs.isEmpty() ? "" : " -> " + types);
  }

  /** Where its ops were written: lines of Java, or for an imported function, the names of nodes. */
  public List<String> origins() {
    return tasks.stream()
        .map(task -> task.site().origin().isEmpty() ? task.site().name() : task.site().origin())
        .filter(origin -> !origin.isEmpty())
        .distinct()
        .toList();
  }
}
