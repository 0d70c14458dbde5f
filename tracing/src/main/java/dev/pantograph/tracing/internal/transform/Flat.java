package dev.pantograph.tracing.internal.transform;

import static dev.pantograph.graph.internal.Errors.invalidArgument;

import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.internal.dispatch.SourceLines;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import dev.pantograph.tracing.internal.structure.Flattener;
import dev.pantograph.tracing.internal.structure.Structure;
import java.util.List;
import java.util.stream.IntStream;

/** A value as its tensors, with variables read, and the means to make others like it. */
record Flat<T>(Structure structure, List<Tensor> tensors) {
  static <T> Flat<T> of(T value) {
    Flattener flattener = new Flattener();
    return new Flat<>(flattener.flatten(value), flattener.values());
  }

  /**
   * The same for a value that a derivative is taken of or by. The derivative has its structure, so
   * any number that is no tensor would come back as it is.
   */
  static <T> Flat<T> differentiable(T value, String what) {
    Flattener flattener = new Flattener();
    Structure structure = flattener.flatten(value);
    String obstacle = Differentiability.obstacle(structure, !flattener.tensors().isEmpty());
    if (obstacle != null) {
      throw SourceLines.locate(
          invalidArgument(
              "%s %s. Derivatives are of tensors, alone or in records, lists, maps and arrays; let"
                  + " the function capture anything else.",
              what, obstacle));
    }
    return new Flat<>(structure, flattener.values());
  }

  T with(List<Tensor> others) {
    return Flattener.rebuild(structure, others);
  }

  List<ValueType> types() {
    return tensors.stream().map(tensor -> TensorHandle.unread(tensor).exactType()).toList();
  }

  /** The tensors of another value, which must be like this one. */
  List<Tensor> match(T value, String what) {
    Flat<T> other = of(value);
    if (!other.structure.equals(structure)
        || IntStream.range(0, tensors.size())
            .anyMatch(i -> !types().get(i).isCompatibleWith(other.types().get(i)))) {
      throw SourceLines.locate(
          invalidArgument(
              "%s must be %s of %s, but is %s of %s.",
              what, structure, types(), other.structure, other.types()));
    }
    return other.tensors;
  }
}
