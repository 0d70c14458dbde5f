package dev.pantograph.tracing.internal.structure;

import static dev.pantograph.graph.internal.Errors.invalidArgument;
import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.formula.Sizes;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.ListOp;
import dev.pantograph.graph.internal.value.ShapeRules;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Step;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.internal.bytecode.Closure;
import dev.pantograph.tracing.internal.dispatch.Dispatch;
import dev.pantograph.tracing.internal.dispatch.Scope;
import dev.pantograph.tracing.internal.dispatch.SourceLines;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import dev.pantograph.tracing.internal.dispatch.Trace;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One use of {@code scan}. In a trace, rows are popped from one list and outputs pushed on another:
 * indexing the inputs instead would make the gradient scatter a whole tensor on every step.
 */
public final class Scan<C, X, Y> {
  private final Fn<Step<C, X>, Step<C, Y>> body;
  private final Structure carried;
  private final Structure row;
  private final List<Tensor> carry;
  private final List<Tensor> sequences;
  private final Tensor length;

  /** Known once the body has run. */
  private @Nullable Structure output;

  public Scan(Fn<Step<C, X>, Step<C, Y>> body, C initial, X inputs) {
    this.body = body;
    Flattener state = new Flattener();
    this.carried = state.flatten(initial);
    this.carry = state.values();
    Flattener source = new Flattener();
    this.row = source.flatten(inputs);
    this.sequences = source.values();
    this.length = commonLength(sequences);
  }

  public Step<C, Y> run() {
    Trace trace = Dispatch.traceFor(concat(carry, sequences));
    List<Tensor> results;
    if (trace != null) {
      results = Scope.current().bound(trace, () -> traced(outputTypes(trace)));
    } else {
      results =
          length.intValue() > 0
              ? eager()
              : concat(
                  carry,
                  outputTypes(Trace.function(null)).stream()
                      .map(type -> stacked(emptyList(type), type))
                      .toList());
    }
    return new Step<>(
        Flattener.<C>rebuild(carried, results),
        Flattener.<Y>rebuild(
            requireNonNull(output), results.subList(carry.size(), results.size())));
  }

  /**
   * Gives the next carry, then the outputs; the whole scan's results are laid out in the same way.
   */
  private List<Tensor> step(List<Tensor> state, List<Tensor> rows) {
    Step<C, Y> next =
        Closure.apply(
            body,
            new Step<>(Flattener.<C>rebuild(carried, state), Flattener.<X>rebuild(row, rows)));
    Structure expected = output != null ? output : new Flattener().flatten(next.value());
    output = expected;
    return concat(Loops.tensorsOf(next.carry(), carried), Loops.tensorsOf(next.value(), expected));
  }

  private List<Tensor> eager() {
    List<List<Tensor>> rows = sequences.stream().map(sequence -> Ops.unstack(sequence, 0)).toList();
    List<List<Tensor>> steps = new ArrayList<>();
    List<Tensor> last = carry;
    for (int i = 0; i < length.intValue(); i++) {
      last = step(last, column(rows, i));
      steps.add(last);
    }
    return concat(
        last.subList(0, carry.size()),
        IntStream.range(carry.size(), last.size())
            .mapToObj(i -> Ops.stack(column(steps, i), 0))
            .toList());
  }

  /** Traces one step and throws it away, to learn what the outputs are. */
  private List<TensorType> outputTypes(Trace trace) {
    List<ValueType> types =
        Stream.<ValueType>concat(
                carry.stream().map(tensor -> TensorHandle.unread(tensor).type()),
                sequences.stream().map(Scan::rowType))
            .toList();
    Region sample = trace.region(types, in -> step(in, in.subList(carry.size(), in.size())));
    return sample.graph().results().stream().skip(carry.size()).map(Value::tensorType).toList();
  }

  /**
   * The loop's state is the carry, a list for each output, a list for each sequence, and the steps
   * left.
   */
  private List<Tensor> traced(List<TensorType> outputs) {
    int firstSequence = carry.size() + outputs.size();
    List<Tensor> initial = new ArrayList<>(carry);
    outputs.forEach(type -> initial.add(emptyList(type)));
    sequences.forEach(
        sequence ->
            initial.add(
                Dispatch.apply(
                    Ops.flip(sequence, 0), new ListOp(ListOp.Kind.UNSTACK, rowType(sequence)))));
    initial.add(length);
    int left = initial.size() - 1;
    List<Tensor> finals =
        Loops.repeat(
            initial,
            state -> state.get(left).gt(0),
            state -> {
              List<List<Tensor>> popped =
                  IntStream.range(0, sequences.size())
                      .mapToObj(i -> pop(state.get(firstSequence + i), rowType(sequences.get(i))))
                      .toList();
              List<Tensor> next = new ArrayList<>(step(state, column(popped, 1)));
              for (int i = carry.size(); i < firstSequence; i++) {
                next.set(
                    i,
                    Dispatch.apply(
                        state.get(i),
                        next.get(i),
                        new ListOp(ListOp.Kind.PUSH, outputs.get(i - carry.size()))));
              }
              return concat(concat(next, column(popped, 0)), List.of(state.get(left).sub(1)));
            });
    List<Tensor> results = new ArrayList<>(finals.subList(0, carry.size()));
    outputs.forEach(type -> results.add(stacked(finals.get(results.size()), type)));
    return results;
  }

  private Tensor emptyList(TensorType element) {
    return Dispatch.apply(length, count -> Numerics.emptyList(count, element));
  }

  private static List<Tensor> pop(Tensor list, TensorType element) {
    return Dispatch.applyAll(
        List.of(list), in -> in.get(0).emitter().apply(new ListOp(ListOp.Kind.POP, element), in));
  }

  private Tensor stacked(Tensor list, TensorType element) {
    return Dispatch.apply(
        list,
        length,
        (x, count) ->
            Layouts.withLength(
                x.apply(new ListOp(ListOp.Kind.STACK, element)), Sizes.scalar(count)));
  }

  private static Tensor commonLength(List<Tensor> sequences) {
    if (sequences.isEmpty()) {
      throw SourceLines.locate(invalidArgument("scan needs at least one tensor to loop over."));
    }
    Tensor length = sequences.get(0).size(0);
    sequences.stream()
        .skip(1)
        .forEach(
            other ->
                Ops.check(
                    other.size(0).eq(length),
                    "the inputs of scan must have the same number of rows."));
    return length;
  }

  private static TensorType rowType(Tensor sequence) {
    return TensorType.of(sequence.dtype(), ShapeRules.splice(sequence.shape().toArray(), 0, 1));
  }

  private static List<Tensor> column(List<List<Tensor>> table, int index) {
    return table.stream().map(row -> row.get(index)).toList();
  }

  private static List<Tensor> concat(List<Tensor> first, List<Tensor> second) {
    return Stream.concat(first.stream(), second.stream()).toList();
  }
}
