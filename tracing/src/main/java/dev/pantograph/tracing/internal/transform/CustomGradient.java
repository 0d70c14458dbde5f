package dev.pantograph.tracing.internal.transform;

import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.op.Call;
import dev.pantograph.graph.internal.op.Identity;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Pullback;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Transforms;
import dev.pantograph.tracing.internal.bytecode.Closure;
import dev.pantograph.tracing.internal.dispatch.Dispatch;
import dev.pantograph.tracing.internal.dispatch.Scope;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import java.util.List;
import java.util.stream.Stream;

/**
 * A function with a gradient of its own. It runs as usual, but cut off from its argument. A call
 * that only passes its results on then carries the rule, which gives the argument its gradient, and
 * lets the upstream one through to whatever else the function used.
 */
public final class CustomGradient {
  private CustomGradient() {}

  public static <A, R> R apply(Fn<A, R> function, Fn<Pullback<A, R>, A> gradient, A argument) {
    Flat<A> input = Flat.differentiable(argument, "the argument");
    Flat<R> output =
        Flat.differentiable(
            Closure.apply(
                function,
                input.with(input.tensors().stream().map(Transforms::stopGradient).toList())),
            "the result");
    List<Tensor> both = Stream.concat(input.tensors().stream(), output.tensors().stream()).toList();
    if (Dispatch.traceFor(both) == null
        && !Scope.current().watchesAny(both.stream().map(TensorHandle::unread).toList())) {
      return output.with(output.tensors());
    }
    int inputs = input.tensors().size();
    int outputs = output.tensors().size();
    Region rule =
        Subtraces.trace(
            both,
            Stream.of(input.types(), output.types(), output.types()).flatMap(List::stream).toList(),
            in ->
                input.match(
                    Closure.apply(
                        gradient,
                        new Pullback<>(
                            input.with(in),
                            output.with(in.subList(inputs, in.size())),
                            output.with(in.subList(both.size(), in.size())))),
                    "a custom gradient"));
    List<Tensor> operands = Subtraces.withCaptures(both, rule);
    List<ValueType> types =
        Stream.of(input.types(), output.types(), Operand.typesOf(rule.captures()))
            .flatMap(List::stream)
            .toList();
    Graph passOn =
        Region.build(
                types,
                (emitter, in) ->
                    in.subList(inputs, both.size()).stream()
                        .map(result -> result.apply(Identity.COPY))
                        .toList())
            .graph();
    Graph pullBack =
        Region.build(
                Stream.of(types, output.types(), output.types()).flatMap(List::stream).toList(),
                (emitter, in) -> {
                  List<Expr> arguments =
                      Stream.of(
                              in.subList(0, inputs),
                              in.subList(types.size(), in.size()),
                              in.subList(both.size(), types.size()))
                          .flatMap(List::stream)
                          .toList();
                  return Stream.concat(
                          emitter.inline(rule.graph(), arguments).stream(),
                          in.stream().skip(types.size() + outputs))
                      .toList();
                })
            .graph();
    return output.with(
        Dispatch.applyAll(
            Dispatch.traceFor(operands),
            operands,
            (emitter, in) -> emitter.apply(new Call(passOn, pullBack), in)));
  }
}
