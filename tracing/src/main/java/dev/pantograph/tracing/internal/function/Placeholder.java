package dev.pantograph.tracing.internal.function;

import static dev.pantograph.graph.internal.Errors.failedPrecondition;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.ResourceType;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import org.jspecify.annotations.Nullable;

/** A tensor that is only a spec, with which a function can be traced but not run. */
final class Placeholder extends TensorHandle {
  private final String name;
  private final ValueType type;

  private Placeholder(String name, ValueType type) {
    this.name = name;
    this.type = type;
  }

  static Tensor of(TensorSpec spec, boolean variable) {
    return variable
        ? new Placeholder(spec.name(), new ResourceType(TensorType.of(spec))).asVariable()
        : new Placeholder(spec.name(), TensorType.of(spec));
  }

  String name() {
    return name;
  }

  @Override
  public ValueType type() {
    return type;
  }

  @Override
  public DeviceName device() {
    return DeviceName.any();
  }

  @Override
  public @Nullable DeviceName location() {
    return null;
  }

  @Override
  public Datum fetch() {
    throw failedPrecondition(
        "a spec has no value. If a variable starts from this argument, call the function once"
            + " first.");
  }
}
