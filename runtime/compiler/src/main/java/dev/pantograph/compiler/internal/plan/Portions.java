package dev.pantograph.compiler.internal.plan;

import static java.util.Objects.requireNonNull;

import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.compiler.internal.view.Buffers;
import dev.pantograph.compiler.internal.view.Layout;
import dev.pantograph.compiler.internal.view.View;
import dev.pantograph.graph.internal.ir.Site;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Rewrites the groups of a pipeline to do one portion of their work. */
final class Portions {
  private final int count;
  private final Predicate<Buffer> leaves;
  private final Buffers buffers;

  /** What stands for each buffer of which a thread holds only its share. */
  private final Map<Buffer, Buffer> shares = new HashMap<>();

  private final List<Group> block = new ArrayList<>();

  private Portions(int count, Predicate<Buffer> leaves, Buffers buffers) {
    this.count = count;
    this.leaves = leaves;
    this.buffers = buffers;
  }

  /** Those of all of a product's matrices. */
  static long rowsOf(Task product) {
    return Size.product(product.inputs().get(0).dims().subList(0, axesOf(product, 0))).value();
  }

  /** How many of an input's first axes are the task's own, and not summed. */
  private static int axesOf(Task task, int input) {
    if (task.work() instanceof Work.Product product) {
      return task.inputs().get(input).dims().size()
          - (input == 1 ? 2 : product.ofPatches() ? 3 : 1);
    }
    return ((Work.Pointwise) task.work()).target().rank();
  }

  private static @Nullable Cut cutOf(Task task, int count) {
    return Cut.of(
        task.work() instanceof Work.Pointwise work
            ? work.target().dims()
            : task.inputs().get(0).dims(),
        axesOf(task, 0),
        count);
  }

  /**
   * Whether each portion of a task fills its own share of the output, and no other task writes
   * that.
   */
  private static boolean fillsShares(Task task, int count) {
    long size = task.output().size().value();
    return !(task.work() instanceof Work.Pointwise work)
        || (size % count == 0
            && (work.reduction() != null || work.target().size().is(size))
            && requireNonNull(cutOf(task, count))
                    .withinShare(work.target(), axesOf(task, 0), size / count)
                != null);
  }

  /**
   * Whether the last of some groups can be cut so that each portion reads only what the same
   * portion of the others made.
   */
  static boolean fitLast(List<Group> groups, int count) {
    Map<Buffer, Task> makers = new HashMap<>();
    groups.forEach(group -> group.tasks().forEach(task -> makers.put(task.output(), task)));
    Group last = groups.get(groups.size() - 1);
    if (last.tasks().stream().anyMatch(task -> cutOf(task, count) == null)) {
      return false;
    }
    for (Task task : last.tasks()) {
      Cut cut = requireNonNull(cutOf(task, count));
      if (task.work() instanceof Work.Pointwise work
          && work.reduction() != null
          && !fillsShares(task, count)) {
        return false;
      }
      for (int i = 0; i < task.inputs().size(); i++) {
        View input = task.inputs().get(i);
        Task maker = makers.get(input.buffer());
        if (input.lookups().isEmpty()
            ? maker != null
                && (!fillsShares(maker, count)
                    || cut.withinShare(
                            input.layout(), axesOf(task, i), input.buffer().size().value() / count)
                        == null)
            : input.buffers().stream().anyMatch(makers::containsKey)) {
          return false;
        }
      }
    }
    Space space = last.space();
    return space == null
        || (Cut.of(space.dims(), space.dims().size() - (space.byRow() ? 1 : 0), count) != null
            && Size.product(space.dims()).value() > count);
  }

  /** {@code leaves} says which of the groups' outputs are needed elsewhere. */
  static Group pipeline(List<Group> groups, int count, Predicate<Buffer> leaves, Buffers buffers) {
    Portions portions = new Portions(count, leaves, buffers);
    groups.forEach(portions::add);
    List<Buffer> outputs =
        groups.stream()
            .flatMap(group -> group.outputs().stream())
            .filter(leaves)
            .distinct()
            .toList();
    Group whole =
        new Group(groups.stream().flatMap(group -> group.tasks().stream()).toList(), null, outputs);
    Task task =
        new Task(
            "pipeline",
            new Work.Pipeline(count, new Work.Block(portions.block, List.of())),
            whole.first().site(),
            false,
            whole.inputs().stream().map(View::whole).toList(),
            outputs);
    return new Group(List.of(task), null, outputs);
  }

  private void add(Group group) {
    List<Task> tasks =
        group.tasks().stream()
            .map(
                task ->
                    portionOf(
                        task,
                        group.outputs().contains(task.output()) && leaves.test(task.output())))
            .toList();
    Space space = group.space();
    block.add(
        new Group(
            tasks,
            space == null
                ? null
                : new Space(
                    requireNonNull(Cut.of(space.dims(), space.dims().size(), count))
                        .apply(Layout.dense(space.dims()), space.dims().size())
                        .squeezed()
                        .dims(),
                    space.byRow()),
            group.outputs().stream().map(output -> shares.getOrDefault(output, output)).toList()));
    group.outputs().stream()
        .filter(output -> leaves.test(output) && shares.containsKey(output))
        .forEach(output -> block.add(copyOut(output, group.first().site())));
  }

  /** A product or a reduction writes a whole buffer, and so always has a share. */
  private Task portionOf(Task task, boolean leaving) {
    Cut cut = requireNonNull(cutOf(task, count));
    List<View> inputs =
        IntStream.range(0, task.inputs().size())
            .mapToObj(i -> portionOf(task.inputs().get(i), cut, axesOf(task, i)))
            .toList();
    if (fillsShares(task, count)
        && !(leaving && task.work() instanceof Work.Pointwise work && work.reduction() == null)) {
      shares.put(
          task.output(),
          buffers.tensor(task.output().dtype(), List.of(task.output().size().over(count))));
    }
    Work work = task.work();
    if (work instanceof Work.Pointwise pointwise) {
      Layout counted = pointwise.counted();
      work =
          new Work.Pointwise(
              pointwise.formula(),
              portionOf(View.of(task.output(), pointwise.target()), cut, axesOf(task, 0)).layout(),
              pointwise.reduction(),
              counted == null ? null : cut.apply(counted, counted.rank()));
    }
    return new Task(
        task.name(),
        work,
        task.site(),
        false,
        inputs,
        List.of(shares.getOrDefault(task.output(), task.output())));
  }

  private View portionOf(View view, Cut cut, int axes) {
    Buffer share = shares.get(view.buffer());
    return share == null
        ? view.map(layout -> cut.apply(layout, axes))
        : View.of(
            share, requireNonNull(cut.withinShare(view.layout(), axes, share.size().value())));
  }

  private Group copyOut(Buffer output, Site site) {
    View share = View.whole(requireNonNull(shares.get(output)));
    Layout place =
        new Layout(
            Size.portion().times(share.buffer().size()), share.dims(), share.layout().strides());
    Task copy =
        new Task(
            "copy",
            new Work.Pointwise((nest, operands) -> operands.get(0), place, null, null),
            site,
            false,
            List.of(share),
            List.of(output));
    return new Group(List.of(copy), new Space(place.squeezed().dims(), false), List.of(output));
  }
}
