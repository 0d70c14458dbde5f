package dev.pantograph.runtime.internal.routing;

import static dev.pantograph.graph.internal.Errors.failedPrecondition;
import static dev.pantograph.graph.internal.Errors.require;
import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.internal.Errors;
import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.graph.internal.importing.Library;
import dev.pantograph.graph.internal.ir.GraphPrinter;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.runtime.CustomDevice;
import dev.pantograph.runtime.internal.device.Device;
import dev.pantograph.runtime.internal.device.DeviceRef;
import dev.pantograph.runtime.internal.device.Options;
import dev.pantograph.runtime.internal.device.RecentlyUsed;
import dev.pantograph.runtime.internal.execution.SharedServices;
import dev.pantograph.runtime.internal.placement.DeviceSet;
import dev.pantograph.tracing.internal.classfile.Throwables;
import dev.pantograph.tracing.internal.dispatch.Dispatcher;
import dev.pantograph.tracing.internal.dispatch.HostHandle;
import dev.pantograph.tracing.internal.dispatch.Scope;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * All that a context needs to take work to a device: its devices, real and custom, its threads, and
 * its executors.
 */
public final class Router {
  private static final int OPS_AS_FUNCTIONS = 256;

  private final Options options;
  private final Library.Source functions;
  private final DeviceSet devices;
  private final SharedServices services;
  private final Binding unbound;
  private final List<CustomDeviceAdapter<?>> customs = new CopyOnWriteArrayList<>();
  private final RecentlyUsed<Op, CompiledFunction> singleOps = new RecentlyUsed<>(OPS_AS_FUNCTIONS);

  /** The executors that have work or an error. */
  private final Set<OpQueue> unsettled = ConcurrentHashMap.newKeySet();

  /** Each thread's executor in an asynchronous context. */
  private final Map<Thread, OpQueue> queues = Collections.synchronizedMap(new WeakHashMap<>());

  private volatile boolean closed;

  public Router(DeviceSet devices, Options options, Library.Source functions) {
    this.options = options;
    this.functions = functions;
    this.devices = devices;
    this.services = SharedServices.of(devices, options.collectiveTimeout());
    this.unbound = new Binding(this, this::defaultQueue, options.policy(), null, false);
  }

  private @Nullable OpQueue defaultQueue() {
    return options.async() && !closed
        ? queues.computeIfAbsent(Thread.currentThread(), thread -> new OpQueue(this, 0))
        : null;
  }

  Options options() {
    return options;
  }

  public Library.Source functions() {
    return functions;
  }

  Set<OpQueue> unsettled() {
    return unsettled;
  }

  public DeviceSet devices() {
    return devices;
  }

  public SharedServices services() {
    return services;
  }

  /** The binding of a thread that has changed nothing. */
  public Binding unbound() {
    return unbound;
  }

  /** This thread's binding to the context. */
  public Binding binding() {
    return entered(Scope.current().dispatcher());
  }

  public Binding entered(Dispatcher bound) {
    return bound instanceof Binding binding && binding.router() == this ? binding : unbound;
  }

  /**
   * Where an operand is; null for a constant that is nowhere in particular. A value from another
   * context counts as on the device of the same name, or else on the default one.
   */
  @Nullable DeviceRef locate(TensorHandle operand) {
    if (operand instanceof HostHandle && devices.host().name().equals(operand.location())) {
      return devices.host();
    }
    TensorHandle handle = operand.actual();
    if (handle instanceof ContextHandle known
        && (known.router == this || known.location instanceof CustomDeviceAdapter<?>)) {
      if (known.location instanceof Device device) {
        device.checkPresent();
      }
      return known.location;
    }
    if (handle.pack() != null) {
      return Packing.compositeOf(this, ((PackedHandle) Handles.settle(handle)).components);
    }
    if (handle.location() == null) {
      return null;
    }
    Device named = devices.named(handle.device());
    return named != null ? named : devices.host();
  }

  List<@Nullable DeviceRef> locate(List<TensorHandle> operands) {
    List<@Nullable DeviceRef> locations = new ArrayList<>(operands.size());
    for (TensorHandle operand : operands) {
      locations.add(locate(operand));
    }
    return locations;
  }

  CompiledFunction compiledFor(Op op) {
    return singleOps.get(
        op,
        key ->
            new CompiledFunction(
                GraphPrinter.name(op),
                () -> GraphPrinter.name(op),
                this,
                types -> Region.of(op, types),
                List.of(),
                new AtomicInteger()));
  }

  public synchronized <P> CustomDevice.Registration<P> add(
      DeviceName name, CustomDevice<P> device) {
    require(
        name.isFull(),
        "a custom device needs a full name, such as"
            + " /job:localhost/replica:0/task:0/device:CUSTOM:0, not %s.",
        name);
    boolean reserved =
        DeviceName.parse("COMPOSITE:*").matches(name)
            || (!DeviceName.parse("CUSTOM:*").matches(name) && !devices.matching(name).isEmpty());
    if (reserved || customFor(name) != null) {
      throw Errors.of(Code.ALREADY_EXISTS, "the device name %s is in use.", name);
    }
    CustomDeviceAdapter<P> custom = new CustomDeviceAdapter<>(this, name, requireNonNull(device));
    customs.add(custom);
    return custom;
  }

  public Optional<CustomDevice.Registration<?>> findCustom(DeviceName request) {
    return Optional.ofNullable(customFor(request));
  }

  @Nullable CustomDeviceAdapter<?> customFor(DeviceName request) {
    return request.equals(DeviceName.any()) ? null : devices.select(customs, request);
  }

  /**
   * Waits for every executor, clears their errors, and throws one of them with the others
   * suppressed.
   */
  public void awaitAll() {
    List<OpQueue> all = List.copyOf(unsettled);
    all.forEach(OpQueue::await);
    List<Throwable> errors =
        all.stream().map(OpQueue::takeError).filter(Objects::nonNull).distinct().toList();
    if (!errors.isEmpty()) {
      errors.stream().skip(1).forEach(errors.get(0)::addSuppressed);
      throw Throwables.unchecked(errors.get(0));
    }
  }

  /** How many programs there are for single ops. */
  public int kernelCount() {
    return singleOps.values().stream().mapToInt(CompiledFunction::size).sum()
        + devices.opened().stream().mapToInt(Device::kernelCount).sum();
  }

  public void clearCaches() {
    singleOps.clear();
    devices.clearCaches();
  }

  public boolean isClosed() {
    return closed;
  }

  public void checkOpen() {
    if (closed) {
      throw failedPrecondition("this context is closed.");
    }
  }

  public void close() {
    closed = true;
    services.collectives().close();
    services.helpers().close();
    unsettled.forEach(OpQueue::logError);
    devices.opened().forEach(Device::close);
    devices.adoptCluster(() -> {});
  }
}
