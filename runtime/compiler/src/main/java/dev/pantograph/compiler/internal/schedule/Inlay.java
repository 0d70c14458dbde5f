package dev.pantograph.compiler.internal.schedule;

import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.nest.LaunchWriter;
import dev.pantograph.compiler.internal.nest.Line;
import dev.pantograph.compiler.internal.nest.Nest;
import dev.pantograph.compiler.internal.nest.NestWriter;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.compiler.internal.view.Layout;
import dev.pantograph.compiler.internal.view.View;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * A prologue or an epilogue, within the kernel of a product or a reduction.
 *
 * @param link the buffer that stands between the two. It never reaches memory, but a position in it
 *     says which point of the nest is meant
 */
record Inlay(Nest nest, Buffer link) {
  /** As a prologue it just loads a buffer's elements, and as an epilogue it stores them. */
  static Inlay none(Buffer buffer) {
    NestWriter copy = new NestWriter(buffer.dims(), false);
    copy.write(View.whole(buffer), copy.read(View.whole(buffer)));
    return new Inlay(copy.finish(), buffer);
  }

  int runLength() {
    return Run.lengthDividing(nest);
  }

  /** Gives an epilogue a run of values. The position is a multiple of their number. */
  void take(LaunchWriter code, Term position, List<Term> values) {
    int length = Math.min(values.size(), runLength());
    for (int lane = 0; lane < values.size(); lane += length) {
      Run run = runAt(code, position.add(lane), length);
      for (Line line : nest.lines()) {
        if (line instanceof Line.Read read && isLink(read)) {
          run.values().put(read.name(), values.subList(lane, lane + length));
        } else {
          run.write(line);
        }
      }
    }
  }

  /**
   * Loads what a prologue needs for a run. Its arithmetic, which would wait for memory, is written
   * when the values are asked for.
   */
  Supplier<List<Term>> fetch(LaunchWriter code, Term position, int length) {
    Run run = runAt(code, position, length);
    nest.lines(Line.Read.class).forEach(run::write);
    return () -> {
      nest.lines().stream().filter(line -> line.view() == null).forEach(run::write);
      return run.lanesOf(nest.lines(Line.Write.class).get(0).value());
    };
  }

  private boolean isLink(Line line) {
    View view = line.view();
    return view != null && view.buffer() == link;
  }

  private Run runAt(LaunchWriter code, Term position, int length) {
    List<Integer> order =
        nest.lines().stream()
            .filter(this::isLink)
            .map(line -> line.layouts().get(0))
            .findFirst()
            .orElse(Layout.dense(nest.dims()))
            .memoryOrder();
    List<Term> ordered =
        code.unravel(code.let(position), code.sizes(order.stream().map(nest.dims()::get).toList()));
    return new Run(
        code,
        IntStream.range(0, order.size())
            .mapToObj(axis -> ordered.get(order.indexOf(axis)))
            .toList(),
        length);
  }
}
