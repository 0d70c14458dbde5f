package dev.pantograph.runtime.internal.routing;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.internal.Cancellation;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.runtime.internal.device.DeviceRef;
import dev.pantograph.runtime.internal.execution.Futures;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One result of an op that an asynchronous executor has taken. If the op fails or is dropped, it
 * keeps that error for good.
 */
final class PendingHandle extends ContextHandle {
  private final ValueType inferred;
  private final CompletableFuture<List<TensorHandle>> results;
  private final int index;

  PendingHandle(
      Router router,
      DeviceRef location,
      ValueType inferred,
      CompletableFuture<List<TensorHandle>> results,
      int index) {
    super(router, location);
    this.inferred = inferred;
    this.results = results;
    this.index = index;
  }

  TensorHandle await() {
    Cancellation.current().await(results);
    return Futures.join(results).get(index);
  }

  @Override
  public TensorHandle actual() {
    return results.isDone() && !results.isCompletedExceptionally() ? await() : this;
  }

  @Override
  public Datum fetch() {
    return await().fetch();
  }

  @Override
  public ValueType type() {
    return inferred;
  }

  @Override
  public ValueType exactType() {
    return inferred.isStatic() ? inferred : await().exactType();
  }

  @Override
  public @Nullable HostArray constant() {
    return actual() == this ? null : actual().constant();
  }

  @Override
  public boolean isReady() {
    return results.isDone() && super.isReady();
  }

  @Override
  public DeviceName backingDevice() {
    return await().backingDevice();
  }

  @Override
  public String toString() {
    return await().toString();
  }
}
