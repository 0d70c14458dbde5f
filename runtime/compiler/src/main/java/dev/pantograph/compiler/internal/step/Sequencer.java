package dev.pantograph.compiler.internal.step;

import dev.pantograph.compiler.internal.nest.Nest;
import dev.pantograph.compiler.internal.plan.Group;
import dev.pantograph.compiler.internal.plan.Space;
import dev.pantograph.compiler.internal.plan.Task;
import dev.pantograph.compiler.internal.plan.Work;
import dev.pantograph.compiler.internal.schedule.Schedules;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.compiler.internal.view.View;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** Turns groups into steps, and has their work scheduled. */
record Sequencer(Schedules schedules, boolean inLoop) {
  List<Step> steps(List<Group> groups) {
    List<Step> steps = new ArrayList<>();
    groups.forEach(group -> add(group, group.first().work(), steps));
    return steps;
  }

  private void add(Group group, Work work, List<Step> steps) {
    Task task = group.first();
    if (!group.products().isEmpty()) {
      steps.add(new Step.Product(group, schedules.ofProducts(group)));
    } else if (!group.parts().isEmpty()) {
      steps.add(
          new Step.Launches(
              group, schedules.ofReduction(group.parts().get(0), group.parts().get(1))));
    } else if (work instanceof Work.Pointwise pointwise) {
      Nest nest =
          (group.space() != null
                  ? group
                  : new Group(
                      group.tasks(),
                      new Space(pointwise.target().squeezed().dims(), false),
                      group.outputs()))
              .nest();
      steps.add(new Step.Launches(group, schedules.of(nest, inLoop)));
    } else if (work instanceof Work.Nested nested) {
      steps.add(new Step.Launches(group, schedules.of(nested.nest(), inLoop)));
    } else if (work instanceof Work.Walking walking) {
      steps.add(new Step.Launches(group, schedules.of(walking.walk())));
    } else if (work instanceof Work.Update update) {
      steps.add(move(task.inputs(), task.outputs(), true));
      add(group, update.change(), steps);
    } else if (work instanceof Work.Sort) {
      steps.add(new Step.Sort(group));
    } else if (work instanceof Work.HostCall call) {
      steps.add(new Step.HostCall(group, call.op()));
    } else if (work instanceof Work.Pipeline pipeline) {
      steps.add(new Step.Pipeline(group, pipeline.portions(), steps(pipeline.block().groups())));
    } else if (work instanceof Work.Branch branch) {
      steps.add(
          new Step.Branch(
              group,
              branch.blocks().stream().map(block -> ending(block, task.outputs())).toList()));
    } else {
      Work.Loop loop = (Work.Loop) work;
      Sequencer turn = new Sequencer(schedules, true);
      steps.add(move(task.inputs(), task.outputs(), false));
      steps.add(
          new Step.Repeat(
              group,
              turn.steps(loop.test().groups()),
              loop.test().results().get(0).buffer(),
              turn.ending(loop.body(), task.outputs()),
              null));
    }
  }

  private List<Step> ending(Work.Block block, List<Buffer> outputs) {
    List<Step> steps = steps(block.groups());
    steps.add(move(block.results(), outputs, false));
    return steps;
  }

  private static Step move(List<View> from, List<Buffer> to, boolean writable) {
    return new Step.Move(
        IntStream.range(0, to.size())
            .mapToObj(i -> new Step.Transfer(from.get(i).buffer(), to.get(i), false))
            .toList(),
        writable);
  }
}
