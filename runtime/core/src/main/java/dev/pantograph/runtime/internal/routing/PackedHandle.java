package dev.pantograph.runtime.internal.routing;

import static dev.pantograph.graph.internal.Errors.invalidArgument;
import static java.util.stream.Collectors.joining;

import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.runtime.internal.device.CompositeDevice;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import java.util.List;
import java.util.concurrent.CompletableFuture;

/** One value of one type on each device of a composite device. */
final class PackedHandle extends ContextHandle {
  final List<TensorHandle> components;

  PackedHandle(Router router, CompositeDevice composite, List<TensorHandle> components) {
    super(router, composite);
    this.components = List.copyOf(components);
    components.forEach(TensorHandle::outliveScopes);
  }

  @Override
  public Datum fetch() {
    throw invalidArgument(
        "a packed tensor has a value on each of %s. Choose one with to().",
        components.stream().map(TensorHandle::device).toList());
  }

  @Override
  public ValueType type() {
    return components.get(0).exactType();
  }

  @Override
  public void usedUntil(CompletableFuture<?> end) {
    components.forEach(component -> component.usedUntil(end));
  }

  @Override
  public void awaitUses() {
    for (int i = 0; i < components.size(); i++) {
      components.get(i).awaitUses();
    }
  }

  @Override
  public boolean isReady() {
    return components.stream().allMatch(TensorHandle::isReady);
  }

  @Override
  public String toString() {
    return components.stream()
        .map(component -> component.device() + ": " + component)
        .collect(joining(", ", "{", "}"));
  }
}
