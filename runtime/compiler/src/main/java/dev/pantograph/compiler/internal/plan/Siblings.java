package dev.pantograph.compiler.internal.plan;

import dev.pantograph.compiler.internal.view.Layout;
import dev.pantograph.compiler.internal.view.View;
import dev.pantograph.graph.DType;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Gathers products of the same left operand into one launch, where each alone would leave much of a
 * GPU idle. The three projections before an attention are such products.
 */
final class Siblings {
  private static final int MAX_MEMBERS = 4;

  /** A product with more results fills a device by itself. */
  private static final int MAX_RESULTS = 1 << 20;

  /** All that siblings have in common. */
  private record Kind(Work work, View left, Layout right, DType rightDType) {}

  private Siblings() {}

  static void gather(List<Group> groups, Target target) {
    Map<Kind, Group> latest = new HashMap<>();
    for (int i = 0; i < groups.size(); i++) {
      Group group = groups.get(i);
      Task product = group.first();
      if (product.work() instanceof Work.Product && product.output().size().isAtMost(MAX_RESULTS)) {
        View right = product.inputs().get(1);
        Kind kind =
            new Kind(product.work(), product.inputs().get(0), right.layout(), right.dtype());
        Group earlier = latest.get(kind);
        Group joined = earlier == null ? null : join(groups, groups.indexOf(earlier), i, target);
        latest.put(kind, joined != null ? joined : group);
        i -= joined != null ? 1 : 0;
      }
    }
  }

  /** Moves the second up or the first down. Null if the groups between them allow neither. */
  private static @Nullable Group join(List<Group> groups, int from, int to, Target target) {
    Group first = groups.get(from);
    Group second = groups.get(to);
    Group joined = Group.of(first, second);
    List<Group> between = groups.subList(from + 1, to);
    boolean rises = between.stream().noneMatch(other -> precedes(other, second));
    if (precedes(first, second)
        || joined.products().size() > MAX_MEMBERS
        || !Attachments.fits(joined, target)
        || (!rises && between.stream().anyMatch(other -> precedes(first, other)))) {
      return null;
    }
    groups.set(rises ? from : to, joined);
    groups.remove(rises ? to : from);
    return joined;
  }

  /** Whether one group must stay before another. A check may guard whatever follows it. */
  private static boolean precedes(Group earlier, Group later) {
    return earlier.outputs().isEmpty()
        || !Collections.disjoint(earlier.outputs(), later.inputs())
        || !Collections.disjoint(earlier.outputs(), later.outputs());
  }
}
