package dev.pantograph.tracing;

import dev.pantograph.tracing.internal.bytecode.Closure;
import dev.pantograph.tracing.internal.dispatch.SourceLines;
import dev.pantograph.tracing.internal.structure.Flattener;
import dev.pantograph.tracing.internal.structure.Structure;
import dev.pantograph.tracing.internal.structure.VariableFinder;
import java.lang.ref.Reference;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BinaryOperator;
import java.util.stream.IntStream;

/**
 * Functions on <em>structures</em>: a tensor, or a record, list, map or array of structures. A
 * record's components go in their declared order, and a map's entries by their keys.
 */
public final class Structures {
  private Structures() {}

  /** The same structure with a function applied to each tensor. Whatever else it holds is kept. */
  public static <T> T map(Fn<Tensor, Tensor> function, T structure) {
    Flattener flat = new Flattener();
    Structure shape = flat.flatten(structure);
    return rebuild(
        shape,
        flat.tensors().stream().map(tensor -> Closure.apply(function, tensor)).toList(),
        structure);
  }

  /**
   * Combines the tensors that stand in the same place. The two structures must differ in nothing
   * but their tensors.
   */
  public static <T> T zip(BinaryOperator<Tensor> function, T first, T second) {
    Flattener left = new Flattener();
    Flattener right = new Flattener();
    Structure shape = left.flatten(first);
    Structure other = right.flatten(second);
    SourceLines.require(
        shape.equals(other),
        "zip needs structures that differ only in their tensors, but got %s and %s.",
        shape,
        other);
    return rebuild(
        shape,
        IntStream.range(0, left.tensors().size())
            .mapToObj(i -> function.apply(left.tensors().get(i), right.tensors().get(i)))
            .toList(),
        first);
  }

  /** A structure holds other objects weakly, and so must not outlive its original. */
  private static <T> T rebuild(Structure shape, List<Tensor> tensors, T original) {
    try {
      return Flattener.rebuild(shape, tensors);
    } finally {
      Reference.reachabilityFence(original);
    }
  }

  /** The tensors of a structure, in order. A variable is listed itself, and is not read. */
  public static List<Tensor> leaves(Object structure) {
    Flattener flat = new Flattener();
    flat.flatten(structure);
    return List.copyOf(flat.tensors());
  }

  /**
   * The variables that an object leads to, each by its shortest path of field names, indices and
   * map keys, such as {@code layers/1/bias}. It finds what a checkpoint would: unlike the other
   * functions here, it looks into any object's fields.
   */
  public static Map<String, Variable> variables(Object root) {
    Map<String, Variable> byPath = new LinkedHashMap<>();
    VariableFinder.find(List.of(root))
        .variables()
        .forEach((path, variable) -> byPath.put(path.replaceFirst("^0/?", ""), variable));
    return Collections.unmodifiableMap(byPath);
  }
}
