package dev.pantograph.runtime.internal.context;

import static dev.pantograph.graph.internal.Errors.invalidArgument;
import static dev.pantograph.graph.internal.Errors.require;
import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.TensorSpec;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.internal.dispatch.Literals;
import dev.pantograph.tracing.internal.dispatch.SourceLines;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import java.util.Collections;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.IntFunction;
import java.util.stream.Stream;

/**
 * A model's function, which takes and gives tensors by name.
 *
 * @param subject what messages call it
 * @param inputs in the order in which the function takes them
 * @param state what it takes after those
 */
public record NamedFunction(
    String subject,
    RegisteredFunction function,
    Map<String, TensorSpec> inputs,
    List<Tensor> state) {
  /** The spec for each name, in that order. {@code types} takes the position of a name. */
  public static Map<String, TensorSpec> specs(List<String> names, IntFunction<TensorType> types) {
    Map<String, TensorSpec> specs = new LinkedHashMap<>();
    for (String name : names) {
      TensorType type = types.apply(specs.size());
      specs.put(name, TensorSpec.of(type.dtype(), type.shape()).named(name));
    }
    return Collections.unmodifiableMap(specs);
  }

  public Map<String, Tensor> call(Map<String, ? extends Tensor> arguments) {
    requireInputs(arguments.keySet());
    Iterator<Tensor> results =
        function
            .apply(
                Stream.concat(
                        inputs.keySet().stream().map(key -> requireNonNull(arguments.get(key))),
                        state.stream())
                    .toList())
            .iterator();
    Map<String, Tensor> named = new LinkedHashMap<>();
    function.signature().outputNames().forEach(key -> named.put(key, results.next()));
    return named;
  }

  /** An input that {@code specs} leaves out is as it is declared. */
  public void warmUp(Map<String, TensorSpec> specs) {
    Map<String, TensorSpec> all = new LinkedHashMap<>(inputs);
    all.putAll(specs);
    requireInputs(all.keySet());
    all.forEach(
        (key, spec) ->
            require(
                spec.shape().hasRank(),
                "%s cannot be warmed up without the rank of '%s'. Give its shape.",
                subject,
                key));
    // Only the place of an input matters, and a scalar has the place that a caller's tensor would.
    function.warmUp(
        typesOf(all),
        Stream.concat(
                all.values().stream()
                    .map(spec -> Literals.of(HostArray.zeros(TensorType.of(spec.dtype())))),
                state.stream())
            .map(TensorHandle::unread)
            .toList());
  }

  /** The function for its declared inputs. */
  public Graph lower() {
    return function.lower(typesOf(inputs));
  }

  private List<ValueType> typesOf(Map<String, TensorSpec> specs) {
    return Stream.concat(
            specs.values().stream().map(TensorType::of),
            state.stream().map(each -> TensorHandle.unread(each).type()))
        .toList();
  }

  private void requireInputs(Set<String> given) {
    if (!given.equals(inputs.keySet())) {
      throw SourceLines.locate(
          invalidArgument(
              "%s takes %s, but was given %s.", subject, inputs.values(), new TreeSet<>(given)));
    }
  }
}
