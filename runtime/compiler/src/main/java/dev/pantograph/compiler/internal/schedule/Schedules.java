package dev.pantograph.compiler.internal.schedule;

import dev.pantograph.compiler.internal.nest.Launch;
import dev.pantograph.compiler.internal.nest.Nest;
import dev.pantograph.compiler.internal.nest.Walk;
import dev.pantograph.compiler.internal.plan.Group;
import dev.pantograph.compiler.internal.plan.Target;
import dev.pantograph.compiler.internal.view.Buffers;
import java.util.List;

/** Chooses how work is divided on a target. Scratch is added to {@code buffers}. */
public record Schedules(Target target, Buffers buffers) {
  /** The most elements of a tensor for which code is written out one by one. */
  public static final int MAX_UNROLLED = Unrolling.MAX_POINTS;

  /** The launches run one after another. Those in a loop may become a part of its kernel. */
  public List<Launch> of(Nest given, boolean inLoop) {
    Nest nest = target.fastMath() && target.hasFma() ? Contraction.apply(given) : given;
    if (target.hasWorkGroups()) {
      Launch unrolled = inLoop ? Unrolling.schedule(nest, null) : null;
      return unrolled != null ? List.of(unrolled) : WorkGroups.schedule(nest, target, buffers);
    }
    VectorRules rules = new VectorRules(target);
    Launch unrolled = Unrolling.schedule(nest, rules);
    return unrolled != null
        ? List.of(unrolled)
        : Tiles.schedule(rules.withShortLines(nest), this, true);
  }

  public List<Launch> ofReduction(Group reduction, Group epilogue) {
    return GroupReduction.schedule(
        reduction.nest(), new Inlay(epilogue.nest(), reduction.outputs().get(0)), target, buffers);
  }

  /** The ways to run a group of products, if they take kernels. */
  public List<List<Launch>> ofProducts(Group group) {
    return target.hasWorkGroups() ? GroupProducts.of(group).schedule(target, buffers) : List.of();
  }

  public List<Launch> of(Walk walk) {
    return List.of(Walks.schedule(walk, target, buffers));
  }
}
