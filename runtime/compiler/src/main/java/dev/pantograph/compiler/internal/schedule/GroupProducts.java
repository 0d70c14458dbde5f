package dev.pantograph.compiler.internal.schedule;

import static dev.pantograph.graph.internal.value.ShapeRules.axisRange;

import dev.pantograph.compiler.internal.kernel.Pairing;
import dev.pantograph.compiler.internal.nest.Launch;
import dev.pantograph.compiler.internal.plan.Group;
import dev.pantograph.compiler.internal.plan.Target;
import dev.pantograph.compiler.internal.plan.Task;
import dev.pantograph.compiler.internal.plan.Work;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.compiler.internal.view.Buffers;
import dev.pantograph.compiler.internal.view.Layout;
import dev.pantograph.graph.internal.Limits;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * One product, or some siblings, for a GPU. Each sum takes its terms in the order of the inner
 * axis, whatever the tile. A long inner axis is <em>split</em>, by the shapes alone, and a
 * reduction then combines the splits.
 *
 * @param outlets each product's epilogue
 */
record GroupProducts(Pairing pairing, Factor left, Factor right, List<Inlay> outlets) {
  /** A product with fewer results is split to fill a device, if it is deeper than this. */
  private static final long FEW_RESULTS = 1 << 20;

  private static final int MAX_UNSPLIT = 1024;

  /** The shortest split that repays its part of the reduction. */
  private static final int MIN_SPLIT = 128;

  /** The most terms of one sum, so that its error stays small. */
  private static final int MAX_SPLIT = 4096;

  static GroupProducts of(Group group) {
    List<Task> products = group.products();
    Task first = products.get(0);
    Work.Product work = (Work.Product) first.work();
    Layout left = first.inputs().get(0).layout();
    Layout right = first.inputs().get(1).layout();
    int leading = right.rank() - 2;
    int inner = left.rank() - (work.ofPatches() ? 3 : 1);
    // Matrices that all meet the same right operand are one tall matrix.
    int batch = right.select(axisRange(0, leading)).isUniform() ? 0 : leading;
    BiFunction<Task, Integer, Inlay> prologue =
        (task, side) -> inlay(group, task.inputs().get(side).buffer(), Group::outputs);
    return new GroupProducts(
        work.pairing(),
        Factor.of(
            List.of(prologue.apply(first, 0)),
            left,
            axisRange(0, batch),
            axisRange(batch, inner),
            axisRange(inner, left.rank())),
        Factor.of(
            products.stream().map(task -> prologue.apply(task, 1)).toList(),
            right,
            axisRange(0, batch),
            List.of(leading + 1),
            List.of(leading)),
        products.stream().map(task -> inlay(group, task.output(), Group::inputs)).toList());
  }

  private static Inlay inlay(Group group, Buffer link, Function<Group, List<Buffer>> side) {
    return group.parts().stream()
        .filter(part -> side.apply(part).contains(link))
        .findFirst()
        .map(part -> new Inlay(part.nest(), link))
        .orElseGet(() -> Inlay.none(link));
  }

  long matrices() {
    return left.batch().size().value();
  }

  long rows() {
    return left.outer().size().value();
  }

  long columns() {
    return right.outer().size().value();
  }

  long depth() {
    return left.inner().size().value();
  }

  /** A sequence of launches for each tile that is worth trying. */
  List<List<Launch>> schedule(Target target, Buffers buffers) {
    long splitLength = splitLength();
    long splits = ceilDiv(depth(), splitLength);
    List<Launch> combining = new ArrayList<>();
    List<Inlay> written = new ArrayList<>(outlets);
    for (int i = 0; splits > 1 && i < outlets.size(); i++) {
      Buffer partials = GroupReduction.partialsOf(outlets.get(i), splits, buffers);
      combining.addAll(
          GroupReduction.combine(partials, pairing.kind(), outlets.get(i), target, buffers));
      written.set(i, Inlay.none(partials));
    }
    GroupProducts first = new GroupProducts(pairing, left, right, written);
    return GroupTile.candidates(
            target, pairing.dtype(), outlets.size() * splits * matrices(), rows(), columns())
        .stream()
        .map(
            tile ->
                Stream.concat(
                        Stream.of(TiledProducts.launch(first, tile, splitLength)),
                        combining.stream())
                    .toList())
        .toList();
  }

  /** The splits' results take no more room than the operands do, or than a small product's may. */
  private long splitLength() {
    long results = matrices() * rows() * columns();
    long filling = depth() > MAX_UNSPLIT ? Math.min(FEW_RESULTS / results, depth() / MIN_SPLIT) : 1;
    long room = Math.min(matrices() * depth() * (rows() + columns()), Limits.MAX_LENGTH) / results;
    long splits = Math.max(1, Math.max(filling, Math.min(room, ceilDiv(depth(), MAX_SPLIT))));
    return ceilDiv(ceilDiv(depth(), splits), GroupTile.DEPTH) * GroupTile.DEPTH;
  }

  static long ceilDiv(long a, long b) {
    return (a - 1) / b + 1;
  }
}
