package dev.pantograph.runtime.internal.device;

import dev.pantograph.compiler.internal.size.Conditions;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A function whose parameters have unknown sizes, with a program for each class of sizes that it
 * has met. Which program serves a call depends on the call's shapes alone, and so do the bits of
 * its results.
 */
public final class GenericFunction {
  private static final int CAPACITY = 32;

  /** {@code program} is null for the calls that must be compiled for their exact types. */
  private record Variant(Conditions conditions, @Nullable Program program) {}

  private final String label;
  private final Graph graph;
  private final Device device;
  private final AtomicInteger compileCount;

  /** The newest first. The list is replaced, never changed. */
  private volatile List<Variant> variants = List.of();

  public GenericFunction(String label, Graph graph, Device device, AtomicInteger compileCount) {
    this.label = label;
    this.graph = graph;
    this.device = device;
    this.compileCount = compileCount;
  }

  /** Null if a call of these exact types needs a program of its own. */
  public @Nullable Program programFor(List<ValueType> types) {
    Variant known = find(types);
    return (known != null ? known : FlightEvents.compiling(label, types, () -> add(types)))
        .program();
  }

  private @Nullable Variant find(List<ValueType> types) {
    for (Variant variant : variants) {
      if (variant.conditions().holdFor(types)) {
        return variant;
      }
    }
    return null;
  }

  private synchronized Variant add(List<ValueType> types) {
    Variant variant = find(types);
    if (variant == null) {
      Conditions conditions = new Conditions(types);
      variant = new Variant(conditions, device.compileGeneric(graph, conditions));
      compileCount.addAndGet(variant.program() == null ? 0 : 1);
      variants = Stream.concat(Stream.of(variant), variants.stream()).limit(CAPACITY).toList();
    }
    return variant;
  }

  /** How many programs it keeps. */
  public int size() {
    return (int) variants.stream().filter(variant -> variant.program() != null).count();
  }
}
