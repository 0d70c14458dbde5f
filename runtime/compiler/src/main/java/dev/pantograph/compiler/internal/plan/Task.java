package dev.pantograph.compiler.internal.plan;

import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.compiler.internal.view.Layout;
import dev.pantograph.compiler.internal.view.View;
import dev.pantograph.graph.internal.ir.Site;
import java.util.ArrayList;
import java.util.List;

/** One op that does real work, from views to buffers. Tasks compare by identity. */
public final class Task {
  private final String name;
  private final Work work;
  private final Site site;
  private final boolean stateful;
  private final List<View> inputs;
  private final List<Buffer> outputs;

  public Task(
      String name,
      Work work,
      Site site,
      boolean stateful,
      List<View> inputs,
      List<Buffer> outputs) {
    this.name = name;
    this.work = work;
    this.site = site;
    this.stateful = stateful;
    this.inputs = List.copyOf(inputs);
    this.outputs = List.copyOf(outputs);
  }

  public String name() {
    return name;
  }

  public Work work() {
    return work;
  }

  public Site site() {
    return site;
  }

  /** Whether it has an effect or observes one, so that it must run once, in program order. */
  public boolean isStateful() {
    return stateful;
  }

  public List<View> inputs() {
    return inputs;
  }

  public List<Buffer> outputs() {
    return outputs;
  }

  public Buffer output() {
    return outputs.get(0);
  }

  /** The buffers behind its inputs. */
  public List<Buffer> reads() {
    List<Buffer> all = new ArrayList<>();
    inputs.forEach(input -> all.addAll(input.buffers()));
    return all;
  }

  /** Whether it is a copy that reads contiguously along one axis, and writes along another. */
  public boolean transposes() {
    return work instanceof Work.Pointwise pointwise
        && inputs.size() == 1
        && pointwise.target().isDense()
        && transposes(inputs.get(0));
  }

  public static boolean transposes(View view) {
    Layout read = view.layout().squeezed();
    return view.lookups().isEmpty()
        && read.rank() > 1
        && read.skips(-1)
        && read.strides().contains(Size.ONE);
  }
}
