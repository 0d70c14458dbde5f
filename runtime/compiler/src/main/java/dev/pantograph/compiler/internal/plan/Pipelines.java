package dev.pantograph.compiler.internal.plan;

import dev.pantograph.compiler.internal.nest.Line;
import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.compiler.internal.view.Buffers;
import dev.pantograph.compiler.internal.view.Layout;
import dev.pantograph.compiler.internal.view.View;
import dev.pantograph.graph.internal.op.Reduction;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Joins a product and the groups that follow from it into a <em>pipeline</em>, which a thread runs
 * on one <em>portion</em> of the rows after another. What the groups hand to each other then stays
 * in that thread's cache, and never exists as a whole. So a bias, an activation, a normalization or
 * a pooling follows its product at once, and attention goes by blocks of queries.
 *
 * <p>No bit depends on the portions, so their number may depend on that of the threads.
 */
public final class Pipelines {
  /** A portion takes a few microseconds to start. */
  private static final int MIN_ROWS = 48;

  private static final int MIN_ELEMENTS = 1 << 12;

  /** With fewer portions for each, threads would wait for the last one. */
  private static final int PORTIONS_PER_THREAD = 8;

  /**
   * The elements of a portion's largest buffer: what suits L2, and what no further group may force
   * on it.
   */
  private static final int GOOD_SHARE = 1 << 15;

  private static final int MAX_SHARE = 1 << 18;

  /** The fewest elements that a pipeline must keep out of memory. */
  private static final int MIN_SAVED = 1 << 19;

  private final List<Group> groups;
  private final Set<Buffer> returned;
  private final Target target;

  /** The positions of the groups that read each buffer, in order. */
  private final Map<Buffer, List<Integer>> readers = new HashMap<>();

  private final BitSet taken = new BitSet();

  private Pipelines(List<Group> groups, List<View> results, Target target) {
    this.groups = groups;
    this.target = target;
    returned = results.stream().map(View::buffer).collect(Collectors.toSet());
    IntStream.range(0, groups.size())
        .forEach(
            i ->
                groups
                    .get(i)
                    .inputs()
                    .forEach(
                        input -> readers.computeIfAbsent(input, key -> new ArrayList<>()).add(i)));
  }

  /** A pipeline takes the place of its last group. Nothing before that reads what it makes. */
  public static List<Group> form(
      List<Group> groups, List<View> results, Target target, Buffers buffers) {
    if (target.hasWorkGroups()
        || groups.stream().noneMatch(group -> group.first().work() instanceof Work.Product)) {
      return groups;
    }
    Pipelines all = new Pipelines(groups, results, target);
    Map<Integer, Group> formed = new HashMap<>();
    for (int first = 0; first < groups.size(); first++) {
      if (!all.taken.get(first)
          && groups.get(first).first().work() instanceof Work.Product
          && isDivisible(groups.get(first))) {
        all.formFrom(first, buffers, formed);
      }
    }
    return IntStream.range(0, groups.size())
        .filter(i -> formed.containsKey(i) || !all.taken.get(i))
        .mapToObj(i -> formed.getOrDefault(i, groups.get(i)))
        .toList();
  }

  /**
   * A sum that is not of short rows is added up in an order that depends on how many rows there
   * are.
   */
  private static boolean isDivisible(Group group) {
    Space space = group.space();
    return (space != null || group.first().work() instanceof Work.Product)
        && group.tasks().stream()
            .allMatch(
                task ->
                    task.output().size().isKnown()
                        && Stream.concat(
                                task.inputs().stream().flatMap(input -> input.layouts().stream()),
                                task.work() instanceof Work.Pointwise work
                                    ? Stream.of(work.target())
                                    : Stream.empty())
                            .allMatch(Layout::isKnown))
        && (space == null
            || group.nest().lines(Line.Accumulate.class).stream()
                .allMatch(total -> total.kind() == Reduction.MAX || total.kind() == Reduction.MIN));
  }

  private void formFrom(int first, Buffers buffers, Map<Integer, Group> formed) {
    List<Integer> members = new ArrayList<>(List.of(first));
    List<Integer> counts = fitting(members, candidates(groups.get(first).first()));
    while (!counts.isEmpty()) {
      int next =
          outputsOf(members)
              .flatMap(output -> readersOf(output).stream())
              .filter(reader -> !members.contains(reader))
              .min(Integer::compare)
              .orElse(-1);
      List<Integer> longer = Stream.concat(members.stream(), Stream.of(next)).toList();
      List<Integer> left =
          next < 0 || taken.get(next) || !isDivisible(groups.get(next))
              ? List.of()
              : fitting(longer, counts);
      if (left.isEmpty()
          || (Collections.max(left) < Collections.max(counts)
              && largest(longer) / Collections.max(left) > MAX_SHARE)) {
        break;
      }
      members.add(next);
      counts = left;
    }
    Predicate<Buffer> leaves =
        buffer -> returned.contains(buffer) || !members.containsAll(readersOf(buffer));
    if (!counts.isEmpty()
        && outputsOf(members)
                .filter(leaves.negate())
                .mapToLong(buffer -> buffer.size().value())
                .sum()
            >= MIN_SAVED) {
      int count =
          counts.stream()
              .filter(each -> largest(members) / each <= GOOD_SHARE)
              .findFirst()
              .orElse(Collections.max(counts));
      formed.put(
          Collections.max(members), Portions.pipeline(groupsAt(members), count, leaves, buffers));
      members.forEach(taken::set);
    }
  }

  /** The numbers of portions that divide a product's rows, in ascending order. */
  private List<Integer> candidates(Task product) {
    long rows = Portions.rowsOf(product);
    long most = Math.min(mostPortions(product), product.output().size().value() / MIN_ELEMENTS);
    return IntStream.rangeClosed(PORTIONS_PER_THREAD * target.threads(), (int) most)
        .filter(count -> rows % count == 0)
        .boxed()
        .toList();
  }

  /**
   * Each portion reads all of a right operand, which must be no larger than the portion's part of
   * the left one or of the result.
   */
  private static long mostPortions(Task product) {
    List<Size> right = product.inputs().get(1).dims();
    return Portions.rowsOf(product)
        / Math.max(
            MIN_ROWS,
            Math.min(right.get(right.size() - 2).value(), right.get(right.size() - 1).value()));
  }

  private List<Integer> fitting(List<Integer> members, List<Integer> counts) {
    Task last = groups.get(Collections.max(members)).first();
    return counts.stream()
        .filter(
            count ->
                (!(last.work() instanceof Work.Product) || count <= mostPortions(last))
                    && Portions.fitLast(groupsAt(members), count))
        .toList();
  }

  private List<Group> groupsAt(List<Integer> positions) {
    return positions.stream().map(groups::get).toList();
  }

  private Stream<Buffer> outputsOf(List<Integer> members) {
    return groupsAt(members).stream().flatMap(group -> group.outputs().stream());
  }

  private List<Integer> readersOf(Buffer buffer) {
    return readers.getOrDefault(buffer, List.of());
  }

  private long largest(List<Integer> members) {
    return outputsOf(members).mapToLong(buffer -> buffer.size().value()).max().orElse(0);
  }
}
