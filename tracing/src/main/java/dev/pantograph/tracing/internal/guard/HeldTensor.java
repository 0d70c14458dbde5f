package dev.pantograph.tracing.internal.guard;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.internal.ir.Pack;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.tracing.internal.dispatch.Dispatcher;
import dev.pantograph.tracing.internal.dispatch.Replicas;
import dev.pantograph.tracing.internal.dispatch.StandIn;
import dev.pantograph.tracing.internal.dispatch.SymbolicHandle;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * A tensor that a trace read from a field or an array. It becomes an input, which each call reads
 * afresh, so another tensor of the same type causes no new trace: unless the trace looked at this
 * one's values.
 */
public final class HeldTensor extends TensorHandle implements Guard, StandIn {
  private final HeapSlot location;
  private final TensorHandle original;
  private final ValueType type;
  private volatile boolean observed;

  HeldTensor(HeapSlot location, TensorHandle original) {
    this.location = location;
    this.original = original;
    this.type = original.exactType();
  }

  /** A value as a tensor that can be held; null if it is none, or belongs to a trace. */
  static @Nullable TensorHandle eager(@Nullable Object value) {
    return value instanceof TensorHandle handle && !(value instanceof SymbolicHandle)
        ? handle
        : null;
  }

  /** The object that the user stored, for a value that may be a stand-in for it. */
  public static @Nullable Object unwrap(@Nullable Object value) {
    return value instanceof HeldTensor held ? held.actual() : value;
  }

  @Override
  public TensorHandle original() {
    return original;
  }

  @Override
  public TensorHandle current() {
    return Objects.requireNonNullElse(eager(location.read(original)), original);
  }

  @Override
  public TensorHandle actual() {
    observed = true;
    return original.actual();
  }

  @Override
  public Datum fetch() {
    return actual().fetch();
  }

  @Override
  public @Nullable HostArray constant() {
    return actual().constant();
  }

  @Override
  public void outliveScopes() {
    original.outliveScopes();
  }

  @Override
  public ValueType type() {
    return type;
  }

  @Override
  public DeviceName device() {
    return original.device();
  }

  @Override
  public @Nullable Pack pack() {
    return original.pack();
  }

  @Override
  public @Nullable Replicas replicas() {
    return original.replicas();
  }

  @Override
  public @Nullable Dispatcher owner() {
    return original.owner();
  }

  @Override
  public boolean holds() {
    TensorHandle now = eager(location.read(original));
    return now != null && (observed ? now == original : now.exactType().equals(type));
  }

  @Override
  public String subject() {
    return location.toString();
  }

  @Override
  public String toString() {
    return actual().toString();
  }
}
