package dev.pantograph.runtime.internal.placement;

import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.op.Collective;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.function.Function;

/**
 * Puts the nodes of a data-parallel function into as few <em>rounds</em> as its crossings allow. A
 * device's nodes of one round are one part. All members of a collective are in the same round, so
 * that their parts can run together.
 *
 * @param crosses whether an edge leads from one device to another
 */
record Rounds(
    List<Node> nodes, Function<Node, List<Node>> predecessors, BiPredicate<Node, Node> crosses) {
  Map<Node, Integer> assign() {
    Map<Node, Integer> rounds = new HashMap<>();
    List<Node> members =
        nodes.stream().filter(node -> Collective.rankOf(node.op()) != Collective.UNRANKED).toList();
    int shared = 0;
    int next = 0;
    for (Node node : nodes) {
      int round = earliest(node, rounds);
      if (next < members.size() && members.get(next) == node) {
        // All that the other members need comes before the first.
        for (int i = next;
            i < members.size() && (i == next || Collective.rankOf(members.get(i).op()) > 0);
            i++) {
          shared = Math.max(shared, earliest(members.get(i), rounds));
        }
        round = shared;
        next++;
      }
      rounds.put(node, round);
    }
    postpone(rounds, new HashSet<>(members), shared);
    return rounds;
  }

  private int earliest(Node node, Map<Node, Integer> rounds) {
    return predecessors.apply(node).stream()
        .mapToInt(
            earlier -> rounds.getOrDefault(earlier, 0) + (crosses.test(earlier, node) ? 1 : 0))
        .max()
        .orElse(0);
  }

  /** What could start sooner, such as the read of a variable, joins the work that needs it. */
  private void postpone(Map<Node, Integer> rounds, Set<Node> fixed, int last) {
    Map<Node, Integer> latest = new HashMap<>();
    for (int i = nodes.size() - 1; i >= 0; i--) {
      Node node = nodes.get(i);
      int round =
          rounds.merge(
              node,
              fixed.contains(node) ? 0 : Math.min(last, latest.getOrDefault(node, last)),
              Math::max);
      predecessors
          .apply(node)
          .forEach(
              earlier ->
                  latest.merge(earlier, round - (crosses.test(earlier, node) ? 1 : 0), Math::min));
    }
  }
}
