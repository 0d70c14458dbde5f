package dev.pantograph.compiler.internal.step;

import dev.pantograph.compiler.internal.plan.Target;
import dev.pantograph.compiler.internal.plan.Task;
import dev.pantograph.compiler.internal.size.Conditions;
import dev.pantograph.compiler.internal.view.Buffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Deque;
import java.util.List;

/**
 * Finds each buffer's last use, in branches and loops too. There its storage is let go, or handed
 * on. Once that is known of a loop, the loop may become one kernel.
 */
record Liveness(Target target, Conditions conditions) {
  List<Step> annotate(List<Step> block, List<Buffer> results) {
    return annotate(block, with(new BitSet(), results), List.of());
  }

  private static BitSet with(BitSet live, List<Buffer> more) {
    BitSet all = (BitSet) live.clone();
    more.forEach(buffer -> all.set(buffer.id()));
    return all;
  }

  /** Notes a use, and says whether it is the last. Constants never die. */
  private static boolean use(Buffer buffer, BitSet live) {
    boolean last = !live.get(buffer.id()) && buffer.constant() == null;
    live.set(buffer.id());
    return last;
  }

  private static void release(List<Buffer> used, BitSet live, Deque<Step> steps) {
    List<Buffer> dead = new ArrayList<>();
    for (Buffer buffer : used) {
      if (use(buffer, live)) {
        dead.add(buffer);
      }
    }
    if (!dead.isEmpty()) {
      steps.addFirst(new Step.Release(dead));
    }
  }

  /**
   * Works backwards.
   *
   * @param live the buffers that are needed after the block. Those that it uses are added
   * @param handedIn buffers that must be gone by the block's end unless they are live, even if it
   *     never uses them
   */
  private List<Step> annotate(List<Step> block, BitSet live, List<Buffer> handedIn) {
    Deque<Step> steps = new ArrayDeque<>();
    for (int i = block.size() - 1; i >= 0; i--) {
      Step step = block.get(i);
      if (step instanceof Step.Move move) {
        Deque<Step.Transfer> transfers = new ArrayDeque<>();
        for (int j = move.transfers().size() - 1; j >= 0; j--) {
          Step.Transfer transfer = move.transfers().get(j);
          transfers.addFirst(
              new Step.Transfer(transfer.from(), transfer.to(), use(transfer.from(), live)));
        }
        steps.addFirst(new Step.Move(List.copyOf(transfers), move.writable()));
      } else if (step instanceof Step.Branch branch) {
        Task task = branch.group().first();
        release(task.outputs(), live, steps);
        steps.addFirst(
            new Step.Branch(
                branch.group(),
                branch.blocks().stream()
                    .map(each -> annotate(each, with(live, List.of()), task.reads()))
                    .toList()));
        task.reads().forEach(buffer -> use(buffer, live));
      } else if (step instanceof Step.Pipeline pipeline) {
        release(step.buffers(), live, steps);
        steps.addFirst(
            new Step.Pipeline(
                pipeline.group(), pipeline.portions(), annotate(pipeline.steps(), step.buffers())));
      } else if (step instanceof Step.Repeat loop) {
        release(loop.buffers(), live, steps);
        BitSet afterBody = with(live, List.of());
        loop.state().forEach(buffer -> afterBody.clear(buffer.id()));
        Step.Repeat annotated =
            new Step.Repeat(
                loop.group(),
                annotate(loop.test(), with(live, List.of()), List.of()),
                loop.flag(),
                annotate(loop.body(), afterBody, loop.state()),
                null);
        steps.addFirst(LoopInliner.inline(annotated, target, conditions));
      } else {
        release(step.buffers(), live, steps);
        steps.addFirst(step);
      }
    }
    release(handedIn, live, steps);
    return List.copyOf(steps);
  }
}
