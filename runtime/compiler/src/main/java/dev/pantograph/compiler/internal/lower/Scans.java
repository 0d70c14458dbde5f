package dev.pantograph.compiler.internal.lower;

import dev.pantograph.compiler.internal.kernel.Array;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.nest.Walk;
import dev.pantograph.compiler.internal.plan.Work;
import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.compiler.internal.view.View;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Cumulative;
import java.util.List;
import java.util.function.UnaryOperator;

/** Running sums and products. Floats accumulate as doubles where the device has those. */
record Scans(Tasks tasks) {
  private static final int STEP_COST = 4;

  /** Each step waits for the last, so a thread takes this many lines as the lanes of one. */
  private static final int LINES_ABREAST = 4;

  View cumulative(Cumulative op, View input) {
    View x = tasks.whole(input);
    List<Size> dims = x.dims();
    Size lanes = Size.product(dims.subList(op.axis() + 1, dims.size()));
    Buffer output = tasks.buffer(x.dtype(), dims);
    DType wide = x.dtype().isFloating() ? tasks.arithmetic.widest() : Array.loaded(x.dtype());
    Size lines = Size.product(dims.subList(0, op.axis()));
    boolean abreast =
        lanes.is(1)
            && !tasks.target.hasWorkGroups()
            && lines.isKnown()
            && lines.value() >= (long) LINES_ABREAST * tasks.target.threads();
    Walk walk =
        new Walk(
            abreast ? lines.partsOf(Size.of(LINES_ABREAST)) : lines,
            abreast ? Size.of(LINES_ABREAST) : lanes,
            output.size().times(STEP_COST),
            (code, line, walker) -> {
              Term length = code.size(dims.get(op.axis()));
              Term inner = code.size(lanes);
              Term first = op.reverse() ? length.add(-1) : Term.of(0);
              Term lastLine = abreast ? code.size(lines.plus(-1)) : line;
              // Where too few lines are left, the last is done again.
              UnaryOperator<Term> startOf =
                  abreast
                      ? lane ->
                          line.mul(Term.of(LINES_ABREAST))
                              .add(lane)
                              .min(lastLine)
                              .mul(length)
                              .add(first)
                      : code.let(line.mul(length).add(first).mul(inner))::add;
              walker.advance(
                  Term.of(0),
                  length,
                  new Walk.Steps() {
                    @Override
                    public List<Term> start(Term lane) {
                      return List.of(Term.of(wide, op.product() ? 1 : 0));
                    }

                    @Override
                    public List<Term> step(List<Term> state, Term position, Term lane) {
                      Term at =
                          startOf
                              .apply(lane)
                              .add(position.mul(op.reverse() ? Term.of(0).sub(inner) : inner));
                      Term before = code.let(state.get(0));
                      Term after =
                          code.let(
                              before.apply(
                                  op.product() ? Binary.MUL : Binary.ADD,
                                  code.array(x.buffer()).at(at).cast(wide)));
                      Term result = op.exclusive() ? before : after;
                      code.store(
                          code.array(output).at(at),
                          Precision.isNarrow(x.dtype())
                              ? result
                              : result.cast(Array.loaded(x.dtype())));
                      return List.of(after);
                    }
                  });
            });
    return tasks.add("cumulative", new Work.Walking(walk), List.of(x), output);
  }
}
