package dev.pantograph.compiler.internal.step;

import dev.pantograph.compiler.internal.nest.Launch;
import dev.pantograph.compiler.internal.plan.Group;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.compiler.internal.view.View;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Case;
import dev.pantograph.graph.internal.op.Op;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One thing that a device does in a call. */
public sealed interface Step {
  <R> R accept(Visitor<R> visitor);

  /** The buffers that the step itself reads or writes. */
  List<Buffer> buffers();

  default List<List<Step>> blocks() {
    return List.of();
  }

  /** These steps and all that are nested in them. */
  static List<Step> within(List<Step> block) {
    List<Step> all = new ArrayList<>(block);
    for (int i = 0; i < all.size(); i++) {
      all.get(i).blocks().forEach(all::addAll);
    }
    return all;
  }

  private static List<Buffer> buffersOf(Group group) {
    List<Buffer> all = new ArrayList<>(group.inputs());
    all.addAll(group.outputs());
    return all;
  }

  /** A pass over steps. */
  interface Visitor<R> {
    R launches(Launches step);

    R product(Product step);

    R pipeline(Pipeline step);

    R sort(Sort step);

    R hostCall(HostCall step);

    R move(Move step);

    R release(Release step);

    R branch(Branch step);

    R repeat(Repeat step);
  }

  /** Kernels, one after another. A buffer that has no storage gets some. */
  record Launches(Group group, List<Launch> launches) implements Step {
    @Override
    public <R> R accept(Visitor<R> visitor) {
      return visitor.launches(this);
    }

    @Override
    public List<Buffer> buffers() {
      Set<Buffer> all = new LinkedHashSet<>(group.outputs());
      launches.forEach(launch -> all.addAll(launch.buffers()));
      return List.copyOf(all);
    }
  }

  /**
   * A group that has products.
   *
   * @param ways on a GPU, sequences of launches that give the same bits, with the likely fastest
   *     first. They differ in their first launch alone. A CPU has its own code, and gets none
   */
  record Product(Group group, List<List<Launch>> ways) implements Step {
    @Override
    public <R> R accept(Visitor<R> visitor) {
      return visitor.product(this);
    }

    @Override
    public List<Buffer> buffers() {
      Set<Buffer> all = new LinkedHashSet<>(buffersOf(group));
      ways.forEach(way -> way.forEach(launch -> all.addAll(launch.buffers())));
      return List.copyOf(all);
    }
  }

  /** See {@link Work.Pipeline}. Each thread has its own of all buffers but the group's. */
  record Pipeline(Group group, int portions, List<Step> steps) implements Step {
    @Override
    public <R> R accept(Visitor<R> visitor) {
      return visitor.pipeline(this);
    }

    @Override
    public List<Buffer> buffers() {
      return buffersOf(group);
    }

    @Override
    public List<List<Step>> blocks() {
      return List.of(steps);
    }
  }

  /** See {@link Work.Sort}. */
  record Sort(Group group) implements Step {
    @Override
    public <R> R accept(Visitor<R> visitor) {
      return visitor.sort(this);
    }

    @Override
    public List<Buffer> buffers() {
      return buffersOf(group);
    }
  }

  /** An op that the device runs by other means, on values that it may keep. */
  record HostCall(Group group, Op op) implements Step {
    @Override
    public <R> R accept(Visitor<R> visitor) {
      return visitor.hostCall(this);
    }

    @Override
    public List<Buffer> buffers() {
      return buffersOf(group);
    }
  }

  /**
   * One buffer's part in a move.
   *
   * @param last whether nothing needs {@code from} afterwards, so that {@code to} may have its
   *     storage
   */
  record Transfer(Buffer from, Buffer to, boolean last) {}

  /**
   * Gives buffers the values of others, all at once.
   *
   * @param writable whether the targets are about to be changed, and so must share their storage
   *     with nothing
   */
  record Move(List<Transfer> transfers, boolean writable) implements Step {
    @Override
    public <R> R accept(Visitor<R> visitor) {
      return visitor.move(this);
    }

    @Override
    public List<Buffer> buffers() {
      return transfers.stream()
          .flatMap(transfer -> Stream.of(transfer.from(), transfer.to()))
          .toList();
    }
  }

  /** Lets go of buffers that nothing needs any more. */
  record Release(List<Buffer> buffers) implements Step {
    @Override
    public <R> R accept(Visitor<R> visitor) {
      return visitor.release(this);
    }
  }

  /**
   * Runs the case that the group's first input chooses. Each ends by moving its results to the
   * group's outputs.
   */
  record Branch(Group group, List<List<Step>> blocks) implements Step {
    @Override
    public <R> R accept(Visitor<R> visitor) {
      return visitor.branch(this);
    }

    @Override
    public List<Buffer> buffers() {
      return List.of(selector());
    }

    public int choose(long selector) {
      return selector().dtype() == DType.BOOL
          ? 1 - (int) selector
          : Case.choose(selector, blocks.size());
    }

    public Buffer selector() {
      return group.first().inputs().get(0).buffer();
    }
  }

  /**
   * Runs the test and then the body for as long as the flag holds. The state is in the group's
   * outputs, and the body ends by moving its results there.
   *
   * @param whole the same loop as one kernel, if it can be one. It changes the state in place. On a
   *     GPU it may stop early, and leaves the flag set if it has
   */
  record Repeat(Group group, List<Step> test, Buffer flag, List<Step> body, @Nullable Launch whole)
      implements Step {
    @Override
    public <R> R accept(Visitor<R> visitor) {
      return visitor.repeat(this);
    }

    /** Those that last for all turns. */
    @Override
    public List<Buffer> buffers() {
      return Stream.of(
              group.first().inputs().stream().skip(state().size()).map(View::buffer),
              state().stream(),
              Stream.of(flag))
          .flatMap(part -> part)
          .toList();
    }

    @Override
    public List<List<Step>> blocks() {
      return List.of(test, body);
    }

    public List<Buffer> state() {
      return group.first().outputs();
    }
  }
}
