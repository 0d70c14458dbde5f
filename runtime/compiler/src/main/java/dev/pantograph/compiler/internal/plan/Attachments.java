package dev.pantograph.compiler.internal.plan;

import static java.util.Objects.requireNonNull;

import dev.pantograph.compiler.internal.kernel.Pairing;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.nest.Line;
import dev.pantograph.compiler.internal.nest.Nest;
import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.compiler.internal.view.Layout;
import dev.pantograph.compiler.internal.view.View;
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Unary;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Lets neighbouring groups share a kernel on a GPU, where each launch and each trip to memory is
 * dear. The <em>core</em> of such a kernel is a product or a reduction.
 *
 * <ul>
 *   <li>An <em>epilogue</em> is elementwise work that takes each of the core's results as it is
 *       finished, so that those never reach memory.
 *   <li>A <em>prologue</em> is cheap work that makes each element of a product's operand as it is
 *       loaded.
 *   <li>{@link Siblings} are several products.
 * </ul>
 *
 * <p>A group moves down to the one that reads it. That is safe since a buffer is overwritten only
 * at its last use, wherever that is.
 */
final class Attachments {
  /** A prologue is done again for each tile that needs its element. */
  private static final int MAX_PROLOGUE_OPS = 4;

  /** A smaller reduction is left free to become a part of the loop around it. */
  private static final int MIN_POINTS = 17;

  private final Target target;
  private final List<Group> groups;

  /** How many groups write or read each buffer. Being a result counts too. */
  private final Map<Buffer, Integer> users = new HashMap<>();

  private Attachments(List<Group> groups, List<View> results, Target target) {
    this.target = target;
    this.groups = new ArrayList<>(groups);
    Stream.concat(
            groups.stream()
                .flatMap(group -> Stream.concat(group.inputs().stream(), group.outputs().stream())),
            results.stream().map(View::buffer))
        .forEach(buffer -> users.merge(buffer, 1, Integer::sum));
  }

  static List<Group> attach(List<Group> groups, List<View> results, Target target) {
    Attachments pass = new Attachments(groups, results, target);
    pass.join(Attachments::isEpilogue);
    Siblings.gather(pass.groups, target);
    // Once for each operand.
    pass.join(Attachments::isPrologue);
    pass.join(Attachments::isPrologue);
    return List.copyOf(pass.groups);
  }

  static boolean fits(Group group, Target target) {
    return group.inputs().size() + group.outputs().size() <= target.maxBuffers();
  }

  /** Joins each group to at most one whose only output it alone reads. */
  private void join(BiPredicate<Group, Group> suit) {
    Map<Buffer, Group> makers = new HashMap<>();
    Set<Group> moved = Collections.newSetFromMap(new IdentityHashMap<>());
    groups.replaceAll(
        reader -> {
          for (Buffer input : reader.inputs()) {
            Group maker = makers.get(input);
            if (maker != null
                && suit.test(maker, reader)
                && fits(Group.of(maker, reader), target)) {
              moved.add(maker);
              return Group.of(maker, reader);
            }
          }
          if (reader.parts().isEmpty()
              && reader.outputs().size() == 1
              && users.getOrDefault(reader.outputs().get(0), 0) == 2) {
            makers.put(reader.outputs().get(0), reader);
          }
          return reader;
        });
    groups.removeIf(moved::contains);
  }

  private static boolean isEpilogue(Group core, Group reader) {
    Buffer link = core.outputs().get(0);
    Set<View> views =
        viewsOf(reader, link).map(view -> view.map(Layout::squeezed)).collect(Collectors.toSet());
    return isCore(core)
        && reductions(reader) == 0
        && views.size() == 1
        && views.stream().allMatch(view -> view.buffer() == link && isEachOnce(view));
  }

  private static boolean isCore(Group group) {
    return group.first().work() instanceof Work.Product
        || (reductions(group) == 1
            && !Size.product(requireNonNull(group.space()).dims()).isAtMost(MIN_POINTS - 1));
  }

  /**
   * Whether it sees all of its buffer, with the axes in any order that leaves the last one last.
   */
  private static boolean isEachOnce(View view) {
    return view.select(view.layout().memoryOrder()).isWhole()
        && (view.dims().isEmpty() || !view.skips(-1));
  }

  private static boolean isPrologue(Group maker, Group reader) {
    Buffer link = maker.outputs().get(0);
    if (reader.products().size() != 1
        || reductions(maker) != 0
        || Precision.isNarrow(link.dtype())
        || viewsOf(reader, link).count() != 1
        || !reader.products().get(0).reads().contains(link)) {
      return false;
    }
    Nest nest = maker.nest();
    return nest.lines(Line.Refuse.class).isEmpty()
        && nest.lines(Line.Compute.class).size() <= MAX_PROLOGUE_OPS
        && nest.lines(Line.Compute.class).stream().allMatch(line -> isCheap(line.value()))
        && nest.lines(Line.Read.class).stream().noneMatch(read -> read.view().skips(-1))
        && nest.lines(Line.Write.class).stream().allMatch(write -> write.view().isWhole());
  }

  private static boolean isCheap(Term op) {
    return op instanceof Term.Apply apply
        && (Pairing.CHEAP.contains(apply.op())
            || !(apply.op() instanceof Unary || apply.op() instanceof Binary));
  }

  private static Stream<View> viewsOf(Group group, Buffer buffer) {
    return group.tasks().stream()
        .flatMap(task -> task.inputs().stream())
        .filter(view -> view.buffers().contains(buffer));
  }

  /** How many a fused group has; -1 if it works by rows, or is of another kind. */
  private static long reductions(Group group) {
    Space space = group.space();
    return space == null || space.byRow()
        ? -1
        : group.tasks().stream()
            .filter(task -> ((Work.Pointwise) task.work()).reduction() != null)
            .count();
  }
}
