package dev.pantograph.compiler.internal.plan;

import static java.util.Objects.requireNonNull;

import dev.pantograph.compiler.internal.size.Conditions;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.compiler.internal.view.Layout;
import dev.pantograph.compiler.internal.view.View;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Gathers tasks into groups, going by how each reads the others' results and never by which ops
 * they are.
 *
 * <p>It works back from the results, and gives each group a depth. A task joins the deepest groups
 * that read it, which merges them; if it cannot, it starts a deeper one. So every edge between
 * groups loses depth, and no cycle can form.
 */
public final class Fuser {
  /** Longer rows would not stay in cache, nor divide among threads. */
  private static final int MAX_ROW = 8192;

  /**
   * A work-group may take a longer row, if each item has no more of it than this. With twice as
   * many, the gradient of a softmax no longer fits an H100's registers.
   */
  private static final int MAX_ROW_PER_ITEM = 64;

  /** The most tasks in one kernel. Cutting a chain there costs one more pass over memory. */
  private static final int MAX_TASKS = 128;

  /**
   * The most axes that a kernel's tasks may have in all, which bounds the code that finds their
   * addresses.
   */
  private static final int MAX_AXES = 768;

  /** {@code view} is null where the buffer serves as indices. */
  private record Use(Task reader, @Nullable View view) {}

  /** A group in the making. */
  private static final class Cluster {
    final List<Task> tasks = new ArrayList<>();
    final int depth;
    final @Nullable Space space;

    Cluster(int depth, @Nullable Space space) {
      this.depth = depth;
      this.space = space;
    }
  }

  private final Target target;
  private final Conditions conditions;
  private final Map<Task, Integer> positions = new HashMap<>();
  private final Map<Buffer, List<Use>> uses = new HashMap<>();

  /** The tasks that must wait for a task, though they read nothing of it. */
  private final Map<Task, List<Task>> followers = new HashMap<>();

  private final Map<Task, Cluster> clusters = new HashMap<>();

  private Fuser(List<Task> tasks, Target target, Conditions conditions) {
    this.target = target;
    this.conditions = conditions;
    Task lastEffect = null;
    for (Task task : tasks) {
      positions.put(task, positions.size());
      // Whoever may overwrite a buffer lets the earlier readers go first, and so need not copy it.
      if (task.work() instanceof Work.Update
          || task.work() instanceof Work.Branch
          || task.work() instanceof Work.Loop) {
        for (View input :
            task.work() instanceof Work.Update
                ? task.inputs().subList(0, task.outputs().size())
                : task.inputs()) {
          usesOf(input.buffer()).forEach(use -> follow(use.reader(), task));
        }
      }
      for (View input : task.inputs()) {
        use(input.buffer(), new Use(task, input));
        input.lookups().forEach(lookup -> use(lookup.indices().buffer(), new Use(task, null)));
      }
      if (task.isStateful()) {
        if (lastEffect != null) {
          follow(lastEffect, task);
        }
        lastEffect = task;
      }
    }
  }

  private void use(Buffer buffer, Use use) {
    uses.computeIfAbsent(buffer, key -> new ArrayList<>()).add(use);
  }

  private void follow(Task first, Task second) {
    followers.computeIfAbsent(first, key -> new ArrayList<>()).add(second);
  }

  /**
   * The groups of the tasks that the results and the effects need, in an order in which they can
   * run.
   */
  public static List<Group> fuse(
      List<Task> all, List<View> results, Target target, Conditions conditions) {
    Set<Buffer> returned = new HashSet<>();
    results.forEach(result -> returned.add(result.buffer()));
    List<Task> tasks = needed(all, new HashSet<>(returned));
    Fuser fuser = new Fuser(tasks, target, conditions);
    for (int i = tasks.size() - 1; i >= 0; i--) {
      fuser.place(tasks.get(i));
    }
    List<Group> groups =
        fuser.schedule().stream().map(cluster -> fuser.finish(cluster, returned)).toList();
    return target.hasWorkGroups() ? Attachments.attach(groups, results, target) : groups;
  }

  private static List<Task> needed(List<Task> tasks, Set<Buffer> read) {
    Deque<Task> kept = new ArrayDeque<>();
    for (int i = tasks.size() - 1; i >= 0; i--) {
      Task task = tasks.get(i);
      if (task.isStateful() || !Collections.disjoint(read, task.outputs())) {
        kept.addFirst(task);
        read.addAll(task.reads());
      }
    }
    return List.copyOf(kept);
  }

  private List<Use> usesOf(Buffer buffer) {
    return uses.getOrDefault(buffer, List.of());
  }

  private List<Use> usesOf(Task task) {
    return task.outputs().stream().flatMap(output -> usesOf(output).stream()).toList();
  }

  private Cluster clusterOf(Task task) {
    return requireNonNull(clusters.get(task));
  }

  private Stream<Cluster> successors(Task task) {
    return Stream.concat(
            usesOf(task).stream().map(Use::reader),
            followers.getOrDefault(task, List.of()).stream())
        .map(this::clusterOf);
  }

  private void place(Task task) {
    int depth = successors(task).mapToInt(cluster -> cluster.depth).max().orElse(0);
    List<Use> deepest =
        usesOf(task).stream().filter(use -> clusterOf(use.reader()).depth == depth).toList();
    List<Cluster> partners =
        deepest.stream().map(use -> clusterOf(use.reader())).distinct().toList();
    Space own =
        task.work() instanceof Work.Pointwise work && !(target.hasWorkGroups() && task.transposes())
            ? new Space(work.target().squeezed().dims(), reducesRows(task))
            : null;
    Space shared = own;
    for (Use use : deepest) {
      // The demand comes first: it is what gives the reader the rows that a per-row task needs.
      shared =
          shared == null
              ? null
              : unify(shared, unify(clusterOf(use.reader()).space, demandOf(task, use.view())));
    }
    int size = partners.stream().mapToInt(partner -> partner.tasks.size()).sum();
    boolean joins =
        shared != null
            && !partners.isEmpty()
            && size < MAX_TASKS
            && size * shared.dims().size() < MAX_AXES
            && followers.getOrDefault(task, List.of()).stream()
                .allMatch(follower -> clusterOf(follower).depth < depth)
            && (!target.hasWorkGroups() || suitsWorkGroups(shared, task, partners));
    Cluster cluster = joins ? new Cluster(depth, shared) : new Cluster(depth + 1, own);
    cluster.tasks.add(task);
    if (joins) {
      partners.forEach(partner -> cluster.tasks.addAll(partner.tasks));
    }
    cluster.tasks.forEach(member -> clusters.put(member, cluster));
  }

  private static Work.Pointwise pointwise(Task task) {
    return (Work.Pointwise) task.work();
  }

  /** Whether a task reduces just its last axis, so that each result is complete when its row is. */
  private boolean reducesRows(Task task) {
    return pointwise(task).reduction() != null && isPerRow(pointwise(task).target().squeezed());
  }

  private boolean isPerRow(Layout layout) {
    int longest = Math.max(MAX_ROW, MAX_ROW_PER_ITEM * target.groupSize());
    return Space.isPerRow(layout)
        && conditions.isWithin(layout.dims().get(layout.rank() - 1), 0, longest);
  }

  private boolean suitsWorkGroups(Space space, Task task, List<Cluster> partners) {
    List<Task> tasks = new ArrayList<>(List.of(task));
    partners.forEach(partner -> tasks.addAll(partner.tasks));
    return reduceAlike(space, tasks.stream())
        && tasks.stream()
                .flatMap(each -> Stream.concat(each.reads().stream(), each.outputs().stream()))
                .distinct()
                .count()
            <= target.maxBuffers();
  }

  /** Whether the tasks work by rows, or else all their reductions are along the same axes. */
  private boolean reduceAlike(Space space, Stream<Task> tasks) {
    long others =
        tasks
            .filter(
                task ->
                    pointwise(task).reduction() != null
                        && !(reducesRows(task)
                            && pointwise(task).target().squeezed().dims().equals(space.dims())))
            .map(task -> pointwise(task).target().squeezed())
            .distinct()
            .count();
    return others <= (space.byRow() ? 0 : 1);
  }

  private static @Nullable Space unify(@Nullable Space a, @Nullable Space b) {
    return a == null || b == null ? null : a.unify(b);
  }

  /**
   * The space in which a reader finds each element of a result just as it is made; null if there is
   * none.
   */
  private @Nullable Space demandOf(Task producer, @Nullable View view) {
    boolean complete =
        pointwise(producer).reduction() == null
            ? View.of(producer.output(), pointwise(producer).target()).isWhole()
            : reducesRows(producer);
    if (!complete || view == null || !view.lookups().isEmpty()) {
      return null;
    }
    Layout made = View.whole(view.buffer()).layout().squeezed();
    Layout read = view.layout().squeezed();
    if (read.equals(made)) {
      return new Space(read.dims(), false);
    }
    return isPerRow(read) && read.dims().subList(0, read.rank() - 1).equals(made.dims())
        ? new Space(read.dims(), true)
        : null;
  }

  /**
   * Sorts topologically, and otherwise keeps program order, so that a check runs before what it
   * guards.
   */
  private List<Cluster> schedule() {
    List<Cluster> all = clusters.values().stream().distinct().toList();
    all.forEach(cluster -> cluster.tasks.sort(Comparator.comparing(positions::get)));
    Function<Cluster, List<Cluster>> after =
        cluster ->
            cluster.tasks.stream()
                .flatMap(this::successors)
                .filter(next -> next != cluster)
                .toList();
    Map<Cluster, Integer> waiting = new HashMap<>();
    all.forEach(
        cluster -> after.apply(cluster).forEach(next -> waiting.merge(next, 1, Integer::sum)));
    Queue<Cluster> ready =
        new PriorityQueue<>(
            Comparator.comparing(
                cluster -> positions.get(cluster.tasks.get(cluster.tasks.size() - 1))));
    all.stream().filter(cluster -> !waiting.containsKey(cluster)).forEach(ready::add);
    List<Cluster> order = new ArrayList<>();
    while (!ready.isEmpty()) {
      Cluster cluster = ready.remove();
      order.add(cluster);
      after.apply(cluster).stream()
          .filter(next -> waiting.merge(next, -1, Integer::sum) == 0)
          .forEach(ready::add);
    }
    return order;
  }

  private Group finish(Cluster cluster, Set<Buffer> returned) {
    Predicate<Buffer> leaves =
        buffer ->
            cluster.space == null
                || returned.contains(buffer)
                || usesOf(buffer).stream().anyMatch(use -> clusterOf(use.reader()) != cluster);
    return new Group(
        cluster.tasks,
        cluster.space,
        cluster.tasks.stream()
            .flatMap(task -> task.outputs().stream())
            .distinct()
            .filter(leaves)
            .toList());
  }
}
