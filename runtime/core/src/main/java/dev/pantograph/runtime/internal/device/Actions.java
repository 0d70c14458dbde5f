package dev.pantograph.runtime.internal.device;

import dev.pantograph.compiler.internal.nest.Launch;
import dev.pantograph.compiler.internal.plan.Group;
import dev.pantograph.compiler.internal.size.SizeTable;
import dev.pantograph.compiler.internal.step.Step;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.compiler.internal.view.View;
import dev.pantograph.graph.internal.Cancellation;
import dev.pantograph.graph.internal.value.HostArray;
import java.util.List;
import java.util.function.BiFunction;

/**
 * Compiles steps. The back end supplies those that compute, and the rest are the same on every
 * device.
 */
record Actions(Backend backend, BufferKinds buffers, SizeTable sizes)
    implements Step.Visitor<Backend.Action> {
  /** An action that is made of others. */
  private record Composite(
      List<Backend.Action> parts, BiFunction<Frame, Runnable[], Runnable> combine)
      implements Backend.Action {
    @Override
    public Runnable bind(Frame frame) {
      return combine.apply(
          frame, parts.stream().map(part -> part.bind(frame)).toArray(Runnable[]::new));
    }

    @Override
    public void promote() {
      parts.forEach(Backend.Action::promote);
    }
  }

  Backend.Action block(List<Step> steps) {
    return sequence(steps.stream().map(step -> step.accept(this)).toList());
  }

  static Backend.Action sequence(List<Backend.Action> actions) {
    return actions.size() == 1
        ? actions.get(0)
        : new Composite(
            actions,
            (frame, runners) ->
                () -> {
                  for (Runnable runner : runners) {
                    runner.run();
                  }
                });
  }

  private Backend.Action recorded(Group group, Backend.Action action) {
    return new Composite(
        List.of(action),
        (frame, runners) -> {
          Runnable runner = runners[0];
          return () -> {
            if (Recorder.isOn()) {
              Recorder.time(backend.device(), group, runner);
            } else {
              runner.run();
            }
          };
        });
  }

  @Override
  public Backend.Action launches(Step.Launches step) {
    return recorded(
        step.group(),
        sequence(step.launches().stream().map(launch -> backend.launch(launch, sizes)).toList()));
  }

  @Override
  public Backend.Action product(Step.Product step) {
    return recorded(step.group(), backend.product(step, buffers, sizes));
  }

  @Override
  public Backend.Action pipeline(Step.Pipeline step) {
    return backend.pipeline(step, block(step.steps()));
  }

  @Override
  public Backend.Action sort(Step.Sort step) {
    return recorded(step.group(), backend.sort(step.group().first(), sizes));
  }

  /** A branch, loop or call is left to the kernels within it. */
  @Override
  public Backend.Action hostCall(Step.HostCall step) {
    Backend.Action call = backend.hostCall(step, buffers, sizes);
    return step.op().regions().isEmpty() ? recorded(step.group(), call) : call;
  }

  @Override
  public Backend.Action move(Step.Move step) {
    return frame -> frame.mover(step);
  }

  @Override
  public Backend.Action release(Step.Release step) {
    int[] ids = step.buffers().stream().mapToInt(Buffer::id).toArray();
    return frame ->
        () -> {
          for (int id : ids) {
            frame.release(id);
          }
        };
  }

  /** What a failed kernel left must steer nothing. */
  private static HostArray control(Frame frame, Frame.Reader scalar) {
    frame.memory().checkKernels();
    return (HostArray) frame.read(scalar, false).onHost();
  }

  private Frame.Reader reader(Buffer buffer) {
    return Frame.Reader.of(List.of(View.whole(buffer)), sizes)[0];
  }

  @Override
  public Backend.Action branch(Step.Branch step) {
    Frame.Reader selector = reader(step.selector());
    return new Composite(
        step.blocks().stream().map(this::block).toList(),
        (frame, cases) -> () -> cases[step.choose(control(frame, selector).getLong(0))].run());
  }

  @Override
  public Backend.Action repeat(Step.Repeat step) {
    Launch kernel = step.whole();
    Backend.Action whole = kernel == null ? null : backend.wholeLoop(kernel, sizes);
    if (kernel != null && whole != null) {
      List<Buffer> lasting = step.buffers();
      return sequence(
          List.of(
              move(
                  new Step.Move(
                      step.state().stream()
                          .map(buffer -> new Step.Transfer(buffer, buffer, true))
                          .toList(),
                      true)),
              untilDone(step, recorded(step.group(), whole)),
              release(
                  new Step.Release(
                      kernel.buffers().stream()
                          .filter(buffer -> !lasting.contains(buffer))
                          .toList()))));
    }
    Frame.Reader flag = reader(step.flag());
    return new Composite(
        List.of(block(step.test()), block(step.body())),
        (frame, parts) ->
            () -> {
              Cancellation cancellation = Cancellation.current();
              for (parts[0].run(); control(frame, flag).getLong(0) != 0; parts[0].run()) {
                cancellation.poll();
                parts[1].run();
              }
            });
  }

  /** On a GPU, a loop's kernel takes only some turns in each launch. */
  private Backend.Action untilDone(Step.Repeat step, Backend.Action turns) {
    if (!backend.device().target().hasWorkGroups()) {
      return turns;
    }
    Frame.Reader flag = reader(step.flag());
    return new Composite(
        List.of(turns),
        (frame, parts) ->
            () -> {
              for (parts[0].run(); control(frame, flag).getLong(0) != 0; parts[0].run()) {
                Cancellation.current().poll();
              }
            });
  }
}
