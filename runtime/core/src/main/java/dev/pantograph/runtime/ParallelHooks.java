package dev.pantograph.runtime;

import static java.util.stream.Collectors.joining;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.Shape;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;

/**
 * The parallel device's side of the custom device interface. It uses nothing that is not public.
 */
record ParallelHooks(ParallelDevice owner) implements CustomDevice<ParallelHooks.Parts> {
  /** A tensor or a variable on each component. */
  record Parts(List<Tensor> tensors) {
    @Override
    public String toString() {
      return tensors.stream().map(Tensor::toString).collect(joining(", ", "{", "}"));
    }
  }

  @Override
  public Parts copyOn(Tensor tensor) {
    throw new PantographException(
        Code.UNIMPLEMENTED,
        "cannot copy a tensor onto "
            + owner.name()
            + ". Use the parallel device's pack, replicate or shard.");
  }

  @Override
  public Tensor copyOff(Parts parts) {
    if (parts.tensors().size() > 1) {
      throw new PantographException(
          Code.UNIMPLEMENTED,
          "a tensor on "
              + owner.name()
              + " has "
              + parts.tensors().size()
              + " values. Use the parallel device's unpack.");
    }
    return parts.tensors().get(0);
  }

  @Override
  public List<Parts> execute(Operation<Parts> operation) {
    List<List<Tensor>> inputs =
        IntStream.range(0, operation.inputs().size())
            .mapToObj(input -> spread(operation, input))
            .toList();
    List<List<Tensor>> results =
        operation.runOnAll(owner.components(), transpose(inputs, owner.components().size()));
    return transpose(results, results.get(0).size()).stream().map(Parts::new).toList();
  }

  private List<Tensor> spread(Operation<Parts> operation, int input) {
    Tensor tensor = operation.inputs().get(input);
    if (operation.isConstant(input)) {
      return Collections.nCopies(owner.components().size(), tensor);
    }
    return operation
        .payload(input)
        .orElseThrow(
            () ->
                invalid(
                    "%s on %s has an input on %s. Pack, replicate or shard it, or if it is a variable, make it inside run."
                        .formatted(operation.type(), owner.name(), tensor.device())))
        .tensors();
  }

  private static List<List<Tensor>> transpose(List<List<Tensor>> rows, int columns) {
    return IntStream.range(0, columns)
        .mapToObj(column -> rows.stream().map(row -> row.get(column)).toList())
        .toList();
  }

  /** The sizes that the components agree on. */
  @Override
  public Shape shape(Parts parts) {
    return parts.tensors().stream()
        .map(Tensor::shape)
        .reduce(
            (a, b) ->
                !a.hasRank() || !b.hasRank() || a.rank() != b.rank()
                    ? Shape.unknown()
                    : Shape.of(
                        IntStream.range(0, a.rank())
                            .mapToLong(
                                axis ->
                                    a.toArray()[axis] == b.toArray()[axis]
                                        ? a.toArray()[axis]
                                        : Shape.UNKNOWN_SIZE)
                            .toArray()))
        .orElseThrow();
  }

  @Override
  public Parts pack(List<Tensor> parts) {
    List<DeviceName> components = owner.components();
    if (parts.size() != components.size()) {
      throw invalid(
          "%s has %d components, but was given %d tensors to pack."
              .formatted(owner.name(), components.size(), parts.size()));
    }
    return new Parts(
        IntStream.range(0, parts.size())
            .mapToObj(i -> placed(parts.get(i), components.get(i)))
            .toList());
  }

  private Tensor placed(Tensor part, DeviceName component) {
    if (part.device().equals(owner.name())) {
      throw invalid("cannot pack a tensor that is on " + owner.name() + " already.");
    }
    if (part instanceof Variable && !part.device().equals(component)) {
      throw invalid(
          "the variable for %s is on %s, and cannot be moved.".formatted(component, part.device()));
    }
    return part instanceof Variable ? part : part.to(component.toString());
  }

  @Override
  public List<DeviceName> components() {
    return owner.components();
  }

  @Override
  public List<Tensor> unpack(Parts parts) {
    return parts.tensors();
  }

  private static PantographException invalid(String message) {
    return new PantographException(Code.INVALID_ARGUMENT, message);
  }
}
