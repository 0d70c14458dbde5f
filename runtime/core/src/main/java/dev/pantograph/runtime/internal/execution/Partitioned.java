package dev.pantograph.runtime.internal.execution;

import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.runtime.internal.device.Device;
import dev.pantograph.runtime.internal.placement.Part;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A function in several parts. Each value that passes between them has a slot, and each call a
 * {@link Rendezvous} that holds the slots.
 */
final class Partitioned implements Schedule {
  /** A part's schedule, with the values of the whole graph that it takes and gives. */
  record Compiled(Schedule schedule, List<? extends Operand> inputs, List<Value> outputs) {}

  /** One part, in terms of slots. */
  static final class Stage {
    final Schedule schedule;
    final int[] inputs;
    final int[] outputs;
    final int[] successors;
    final int predecessors;

    /**
     * Stages of one lane take turns. A device is a lane; a stage that may wait for others has its
     * own.
     */
    final int lane;

    final boolean light;

    private Stage(
        Schedule schedule, int[] inputs, int[] outputs, int[] successors, Part part, int lane) {
      this.schedule = schedule;
      this.inputs = inputs;
      this.outputs = outputs;
      this.successors = successors;
      this.predecessors = part.after().size();
      this.lane = lane;
      this.light = part.device().isHost() && WorkEstimate.isLight(part.nodes());
    }
  }

  private final SharedServices services;
  private final Stage[] stages;
  private final int[] results;

  /**
   * The slots as a call finds them: those of the parameters, which come first, are empty, and those
   * of constants are filled.
   */
  private final @Nullable Datum[] initial;

  Partitioned(Graph graph, List<Part> parts, List<Compiled> compiled, SharedServices services) {
    this.services = services;
    Map<Operand, Integer> slots = new LinkedHashMap<>();
    Function<List<? extends Operand>, int[]> slotsOf =
        values ->
            values.stream()
                .mapToInt(value -> slots.computeIfAbsent(value, key -> slots.size()))
                .toArray();
    graph.parameters().forEach(parameter -> slots.put(parameter, slots.size()));
    Map<Device, Integer> lanes = new HashMap<>();
    stages =
        IntStream.range(0, parts.size())
            .mapToObj(
                i ->
                    new Stage(
                        compiled.get(i).schedule(),
                        slotsOf.apply(compiled.get(i).inputs()),
                        slotsOf.apply(compiled.get(i).outputs()),
                        IntStream.range(i + 1, parts.size())
                            .filter(later -> parts.get(later).after().contains(i))
                            .toArray(),
                        parts.get(i),
                        parts.get(i).mayWait()
                            ? i
                            : lanes.computeIfAbsent(parts.get(i).device(), device -> i)))
            .toArray(Stage[]::new);
    results = slotsOf.apply(graph.results());
    initial = slots.keySet().stream().map(Operand::constant).toArray(Datum[]::new);
  }

  @Override
  public List<Datum> run(List<Datum> arguments, Run run) {
    @Nullable Datum[] slots = initial.clone();
    for (int i = 0; i < arguments.size(); i++) {
      slots[i] = arguments.get(i);
    }
    services.rendezvous().increment();
    try {
      return new Rendezvous(stages, slots, run, new Fork(services.helpers())).run(results);
    } finally {
      services.rendezvous().decrement();
    }
  }

  @Override
  public void promote() {
    Stream.of(stages).forEach(stage -> stage.schedule.promote());
  }
}
