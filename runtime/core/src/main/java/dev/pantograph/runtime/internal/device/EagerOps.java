package dev.pantograph.runtime.internal.device;

import static dev.pantograph.compiler.internal.shape.ShapeInference.decidesShape;

import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.op.Constant;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.stream.IntStream;

/**
 * A device's programs for single ops. The inputs that decide a result's shape are part of the
 * program.
 */
public final class EagerOps {
  private static final int CAPACITY = 256;

  private record Key(Op op, List<Constant> sizes) {}

  private final Device device;
  private final RecentlyUsed<Object, Executable> programs = new RecentlyUsed<>(CAPACITY);

  public EagerOps(Device device) {
    this.device = device;
  }

  public List<Datum> run(Op op, List<Datum> inputs) {
    return programFor(op, inputs).run(inputs);
  }

  public Program programFor(Op op, List<Datum> inputs) {
    List<Constant> sizes = new ArrayList<>();
    for (int i = 0; i < inputs.size(); i++) {
      if (decidesShape(op, i)) {
        sizes.add(new Constant((HostArray) inputs.get(i).onHost()));
      }
    }
    return programs
        .get(
            sizes.isEmpty() ? op : new Key(op, sizes),
            key -> new Executable(types -> device.compile(graphOf(op, sizes, types), types)))
        .programFor(inputs);
  }

  private static Graph graphOf(Op op, List<Constant> sizes, List<ValueType> types) {
    Iterator<Constant> next = sizes.iterator();
    return Region.build(
            types,
            (emitter, inputs) ->
                emitter.apply(
                    op,
                    IntStream.range(0, inputs.size())
                        .mapToObj(
                            i ->
                                decidesShape(op, i)
                                    ? emitter.wrap(next.next().value())
                                    : inputs.get(i))
                        .toList()))
        .graph();
  }

  public int size() {
    return programs.values().stream().mapToInt(Executable::size).sum();
  }

  public void clear() {
    programs.clear();
  }
}
