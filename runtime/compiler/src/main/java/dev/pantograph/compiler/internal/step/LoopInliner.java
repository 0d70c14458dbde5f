package dev.pantograph.compiler.internal.step;

import dev.pantograph.compiler.internal.kernel.Kernel;
import dev.pantograph.compiler.internal.kernel.Stmt;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.kernel.Transcriber;
import dev.pantograph.compiler.internal.nest.Failure;
import dev.pantograph.compiler.internal.nest.Launch;
import dev.pantograph.compiler.internal.nest.LaunchWriter;
import dev.pantograph.compiler.internal.plan.Target;
import dev.pantograph.compiler.internal.schedule.Schedules;
import dev.pantograph.compiler.internal.size.Conditions;
import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.graph.DType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/**
 * Writes a loop as one kernel, with its branches and inner loops, if all of its steps are kernels
 * too short for threads to share. A turn then costs no more than its arithmetic.
 *
 * <p>On a GPU one work item does it all. A kernel there cannot be cancelled, and a driver ends one
 * that takes long. So it stops after some turns, and leaves the loop's flag to say whether more are
 * due.
 */
final class LoopInliner implements Step.Visitor<Boolean> {
  /**
   * The most elements that a turn may copy from one buffer to another. Running by steps hands
   * storage on instead.
   */
  private static final int MAX_COPIED = 1 << 13;

  /** The most turns in one launch on a GPU, and the most instructions in one step of them. */
  private static final int MAX_GPU_TURNS = 1 << 14;

  private static final int MAX_GPU_WORK = 512;

  private final boolean onGpu;
  private final LaunchWriter code = new LaunchWriter();
  private final List<Failure> failures = new ArrayList<>();

  /** The buffer whose storage each target of a move has. */
  private final Map<Buffer, Buffer> storage = new HashMap<>();

  private final Conditions conditions;
  private final Map<Size, Term> sizes = new HashMap<>();

  private LoopInliner(Target target, Conditions conditions) {
    this.onGpu = target.hasWorkGroups();
    this.conditions = conditions;
  }

  /** Takes a loop whose last uses are known, and gives it back with or without its kernel. */
  static Step.Repeat inline(Step.Repeat loop, Target target, Conditions conditions) {
    LoopInliner inliner = new LoopInliner(target, conditions);
    loop.state().forEach(buffer -> inliner.storage.put(buffer, buffer));
    if (!loop.state().stream().allMatch(Buffer::isRegular)
        || !(inliner.onGpu ? inliner.someTurns(loop) : inliner.repeat(loop))) {
      return loop;
    }
    inliner.failures.forEach(inliner.code::addSite);
    Set<Buffer> outside = new HashSet<>(loop.group().first().reads());
    outside.addAll(loop.state());
    if (inliner.onGpu) {
      outside.add(loop.flag());
    }
    return new Step.Repeat(
        loop.group(),
        loop.test(),
        loop.flag(),
        loop.body(),
        Scalars.replace(inliner.code.finish(Size.ONE, Size.ONE), outside));
  }

  private Term size(Size size) {
    return size.isKnown()
        ? Term.of((int) size.value())
        : sizes.computeIfAbsent(size, code::argument);
  }

  private Buffer rootOf(Buffer buffer) {
    return storage.getOrDefault(buffer, buffer);
  }

  private Term.Load element(Buffer buffer, Term index) {
    return code.array(rootOf(buffer)).at(index);
  }

  private boolean write(List<Step> block) {
    return block.stream().allMatch(step -> step.accept(this));
  }

  @Override
  public Boolean launches(Step.Launches step) {
    for (Launch launch : step.launches()) {
      if (!isShort(launch)) {
        return false;
      }
      Map<Term.Var, Term> arguments =
          new HashMap<>(
              Map.of(
                  Kernel.FROM,
                  Term.of(0),
                  Kernel.TO,
                  size(launch.items()),
                  Kernel.THREAD,
                  Term.of(0),
                  Kernel.FIRST_SITE,
                  Term.of(failures.size())));
      IntStream.range(0, launch.sizes().size())
          .forEach(
              i -> arguments.put(launch.kernel().scalars().get(i), size(launch.sizes().get(i))));
      failures.addAll(launch.failures());
      new Transcriber(
              code,
              arguments,
              load -> element(launch.buffers().get(load.array().id()), load.index()))
          .write(launch.kernel().body());
    }
    return true;
  }

  private boolean isShort(Launch launch) {
    return onGpu
        ? launch.items().is(1)
            && launch.work().isAtMost(MAX_GPU_WORK)
            && Stmt.within(launch.kernel().body()).noneMatch(Stmt.Declare.class::isInstance)
        : launch.items().is(1) || conditions.isWithin(launch.work(), 0, 2L * Launch.CHUNK_WORK);
  }

  /** A target that has no storage yet takes its source's if it can. */
  @Override
  public Boolean move(Step.Move step) {
    List<Step.Transfer> copies = new ArrayList<>();
    for (Step.Transfer transfer : step.transfers()) {
      storage.putIfAbsent(transfer.to(), transfer.last() ? rootOf(transfer.from()) : transfer.to());
      if (rootOf(transfer.from()) != rootOf(transfer.to())) {
        copies.add(transfer);
      }
    }
    List<Runnable> stores = new ArrayList<>();
    for (Step.Transfer copy : copies) {
      Size size = copy.to().size();
      if (!copy.to().isRegular()
          || !conditions.isWithin(size, 0, onGpu ? Schedules.MAX_UNROLLED : MAX_COPIED)) {
        return false;
      }
      if (size.isAtMost(Schedules.MAX_UNROLLED)) {
        for (Term index : IntStream.range(0, (int) size.value()).mapToObj(Term::of).toList()) {
          Term value = code.let(element(copy.from(), index));
          stores.add(() -> code.store(element(copy.to(), index), value));
        }
      } else if (copies.stream().anyMatch(other -> rootOf(other.to()) == rootOf(copy.from()))) {
        return false;
      } else {
        code.add(
            new Stmt.Copy(
                element(copy.from(), Term.of(0)), element(copy.to(), Term.of(0)), size(size)));
      }
    }
    stores.forEach(Runnable::run);
    return true;
  }

  @Override
  public Boolean branch(Step.Branch step) {
    return choose(step, 0, code.let(element(step.selector(), Term.of(0))));
  }

  /** Among the cases from {@code first} on. */
  private boolean choose(Step.Branch step, int first, Term selector) {
    if (first == step.blocks().size() - 1) {
      return write(step.blocks().get(first));
    }
    boolean[] written = new boolean[2];
    code.when(
        selector.dtype() == DType.BOOL ? selector : selector.eq(selector.like(first)),
        () -> written[0] = write(step.blocks().get(first)),
        () -> written[1] = written[0] && choose(step, first + 1, selector));
    return written[1];
  }

  /** An inner loop could not stop after some turns, and go on in the next launch. */
  @Override
  public Boolean repeat(Step.Repeat step) {
    return !onGpu && turns(step, UnaryOperator.identity());
  }

  private boolean someTurns(Step.Repeat step) {
    Term.Var taken = code.variable(Term.of(0));
    boolean written =
        turns(
            step,
            holds -> {
              code.assign(taken, taken.add(1));
              return holds.and(taken.lt(Term.of(MAX_GPU_TURNS + 1)));
            });
    if (rootOf(step.flag()) != step.flag()) {
      code.store(code.array(step.flag()).at(Term.of(0)), element(step.flag(), Term.of(0)));
    }
    return written;
  }

  private boolean turns(Step.Repeat step, UnaryOperator<Term> goesOn) {
    boolean[] written = new boolean[2];
    code.repeat(
        true,
        () -> {
          written[0] = write(step.test());
          return goesOn.apply(element(step.flag(), Term.of(0)));
        },
        () -> written[1] = written[0] && write(step.body()));
    return written[1];
  }

  @Override
  public Boolean release(Step.Release step) {
    return true;
  }

  @Override
  public Boolean product(Step.Product step) {
    return false;
  }

  @Override
  public Boolean pipeline(Step.Pipeline step) {
    return false;
  }

  @Override
  public Boolean sort(Step.Sort step) {
    return false;
  }

  @Override
  public Boolean hostCall(Step.HostCall step) {
    return false;
  }
}
