package dev.pantograph.tracing.internal.dispatch;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.Cancellation;
import dev.pantograph.graph.internal.ir.Pack;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ResourceType;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import dev.pantograph.tracing.internal.gradient.Located;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A tensor as ops see it: a type, and a value that may be here, elsewhere, or yet to be computed.
 * Inside the implementation a handle may also stand for a variable or a list.
 */
public abstract non-sealed class TensorHandle implements Tensor, Operand, Located {
  /** For a variable, the end of the last op on it that an asynchronous executor took. */
  private volatile @Nullable CompletableFuture<?> lastUse;

  private @Nullable Variable variable;

  /** A tensor's handle. For a variable it is that of the resource, and nothing is read. */
  public static TensorHandle unread(Tensor tensor) {
    return requireNonNull(tensor, "a tensor is null") instanceof VariableHandle variable
        ? variable.resource()
        : (TensorHandle) tensor;
  }

  /** The reverse of {@link #unread}. */
  public Tensor asUserSees() {
    return type() instanceof ResourceType ? asVariable() : this;
  }

  /** The one variable whose resource this is. */
  public synchronized Variable asVariable() {
    if (variable == null) {
      variable = new VariableHandle(this);
    }
    return variable;
  }

  /** The value, on the host. It waits if need be, and throws if the value is not to be had. */
  public abstract Datum fetch();

  /** Like {@link #type}, but it waits for any size that the value alone can tell. */
  public ValueType exactType() {
    return type();
  }

  /** The handle that this one merely refers to, or else itself. */
  public TensorHandle actual() {
    return this;
  }

  /** Whether the value was written out in code, so that any device may take it for a constant. */
  public boolean isLiteral() {
    return false;
  }

  /** Null unless it is one value for each of several devices. */
  public @Nullable Pack pack() {
    return null;
  }

  /** The components, if it is packed. */
  public List<TensorHandle> packedParts() {
    return List.of();
  }

  /** Null unless it is on a device that has components. */
  public @Nullable Replicas replicas() {
    return null;
  }

  /**
   * The packs of those operands that have one, by their positions, which start at {@code first}.
   */
  public static Map<Integer, Pack> packsAmong(List<? extends Operand> operands, int first) {
    Map<Integer, Pack> packs = new HashMap<>();
    for (int i = 0; i < operands.size(); i++) {
      Pack pack = operands.get(i) instanceof TensorHandle handle ? handle.pack() : null;
      if (pack != null) {
        packs.put(first + i, pack);
      }
    }
    return packs;
  }

  /** The context that alone can compute with the value; null if any can. */
  public @Nullable Dispatcher owner() {
    return null;
  }

  /** Whether it is one value that is there already, on some real device. */
  public boolean hasValue() {
    return scoped() != null;
  }

  /** Null unless a tensor scope owns the value. */
  public @Nullable ScopedValue scoped() {
    return null;
  }

  /** Visits the values in it that tensor scopes own: its own, or those of its components. */
  public void forEachScoped(Consumer<ScopedValue> action) {
    ScopedValue value = scoped();
    if (value != null) {
      action.accept(value);
    }
  }

  /**
   * Takes it out of any tensor scope, for something that holds on to it. Throws if that is too
   * late.
   */
  public void outliveScopes() {
    forEachScoped(ScopedValue::outliveScopes);
  }

  /** Notes that a queued op uses this variable. */
  public void usedUntil(CompletableFuture<?> end) {
    lastUse = end;
  }

  /** Waits for the queued ops that use this variable. */
  public void awaitUses() {
    CompletableFuture<?> end = lastUse;
    if (end != null && !end.isDone()) {
      Cancellation.current().await(end);
    }
  }

  @Override
  public boolean isReady() {
    CompletableFuture<?> end = lastUse;
    return end == null || end.isDone();
  }

  @Override
  public @Nullable DeviceName location() {
    return pack() != null ? null : device();
  }

  @Override
  public DeviceName backingDevice() {
    return device();
  }

  @Override
  public DType dtype() {
    return tensorType().dtype();
  }

  @Override
  public Shape shape() {
    TensorType known = tensorType();
    return (known.isStatic() ? known : (TensorType) exactType()).shape();
  }
}
