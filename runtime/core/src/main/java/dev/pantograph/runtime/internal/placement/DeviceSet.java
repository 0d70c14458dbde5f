package dev.pantograph.runtime.internal.placement;

import static dev.pantograph.graph.internal.Errors.invalidArgument;
import static dev.pantograph.graph.internal.Errors.notFound;
import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.ir.GraphPrinter;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.op.Collective;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ResourceType;
import dev.pantograph.runtime.internal.device.CompositeDevice;
import dev.pantograph.runtime.internal.device.Device;
import dev.pantograph.runtime.internal.device.DeviceProvider;
import dev.pantograph.runtime.internal.device.DeviceRef;
import dev.pantograph.runtime.internal.device.Options;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.ServiceLoader;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/** A context's devices, and the rule by which an op gets one. */
public final class DeviceSet {
  /** Bounds what is remembered in order to log each move only once. */
  private static final int MAX_LOGGED = 1000;

  private static final DeviceName FIRST_CPU = DeviceName.parse("CPU:0");

  private final Options options;
  private final Device host;
  private final Map<DeviceName, Device> byName = new ConcurrentHashMap<>();
  private final Map<DeviceName, List<Device>> matches = new ConcurrentHashMap<>();
  private final List<Device> opened = new CopyOnWriteArrayList<>();
  private final List<CompositeDevice> composites = new CopyOnWriteArrayList<>();
  private final Set<String> logged = ConcurrentHashMap.newKeySet();

  private final AtomicReference<Runnable> closeCluster = new AtomicReference<>(() -> {});
  private volatile List<Device> remote = List.of();

  /** What the back ends said when they were opened; null until then. */
  private volatile @Nullable String remarks;

  public DeviceSet(List<Device> cpus, Options options) {
    this.options = options;
    this.host = cpus.get(0);
    cpus.forEach(this::add);
  }

  private void add(Device device) {
    byName.put(device.name(), device);
    opened.add(device);
  }

  /** Closes the context's cluster, if it has one, and takes the means of closing the next. */
  public void adoptCluster(Runnable close) {
    closeCluster.getAndSet(close).run();
  }

  /** Replaces the devices of the cluster. */
  public synchronized void setRemote(List<Device> devices) {
    for (Device device : remote) {
      if (!devices.contains(device)) {
        byName.remove(device.name());
        opened.remove(device);
      }
    }
    devices.stream().filter(device -> !remote.contains(device)).forEach(this::add);
    remote = List.copyOf(devices);
    matches.clear();
  }

  /** A name with no job or task in it, such as {@code GPU:0}, means a local device. */
  private boolean means(DeviceName request, Device device) {
    return request.matches(device.name())
        && (request.equals(DeviceName.any())
            || !remote.contains(device)
            || !request.overriddenBy(FIRST_CPU).matches(host.name()));
  }

  /** CPU:0, the default device. */
  public Device host() {
    return host;
  }

  /** The devices so far. Listing them opens no back end. */
  public List<Device> opened() {
    return opened;
  }

  public synchronized List<Device> all() {
    if (remarks == null) {
      List<String> said = new ArrayList<>();
      for (DeviceProvider provider :
          ServiceLoader.load(DeviceProvider.class, DeviceProvider.class.getClassLoader())) {
        DeviceProvider.Found found = provider.open(options);
        found.devices().forEach(this::add);
        said.add(found.remark());
      }
      remarks =
          said.isEmpty()
              ? "A GPU needs dev.pantograph:pantograph-opencl on the class path."
              : String.join(" ", said).strip();
      matches.clear();
    }
    return opened;
  }

  /** Why a GPU may be missing; empty if there is nothing to say. */
  public String remarks() {
    all();
    return requireNonNull(remarks);
  }

  /**
   * The device of exactly this name; null if there is none, as for a tensor from another context.
   */
  public @Nullable Device named(@Nullable DeviceName name) {
    return name == null ? null : name.equals(host.name()) ? host : byName.get(name);
  }

  /** The devices that a request matches. Back ends are opened only if nothing else does. */
  public List<Device> matching(DeviceName request) {
    List<Device> found = matches.get(request);
    if (found == null) {
      found = filter(opened, request);
      found = found.isEmpty() ? filter(all(), request) : found;
      matches.put(request, found);
    }
    return found;
  }

  private List<Device> filter(List<Device> devices, DeviceName request) {
    return devices.stream().filter(device -> means(request, device)).toList();
  }

  /** Packs over the same devices in the same order share one. */
  public synchronized CompositeDevice compositeOf(List<Device> devices) {
    return composites.stream()
        .filter(known -> known.devices().equals(devices))
        .findAny()
        .orElseGet(
            () -> {
              CompositeDevice made = new CompositeDevice(composites.size(), devices);
              composites.add(made);
              return made;
            });
  }

  /** The composite device that a request means, if any. */
  public @Nullable CompositeDevice compositeFor(DeviceName request) {
    return select(composites, request);
  }

  /** The first of some other locations that a request matches, unless a device matches it too. */
  public <L extends DeviceRef> @Nullable L select(List<L> others, DeviceName request) {
    if (others.isEmpty() || request.matches(host.name())) {
      return null;
    }
    L found =
        others.stream().filter(other -> request.matches(other.name())).findFirst().orElse(null);
    return found != null && filter(opened, request).isEmpty() ? found : null;
  }

  /**
   * The device for an op. One on a variable runs where that lives. Any other runs on a device that
   * matches its site and has a kernel for it, preferring the site's {@code near}, then the first
   * input that is away from the default device.
   *
   * @param locations of each input; null for a constant that is nowhere in particular
   * @param home stands in for the inputs' devices if none has one
   */
  public Device choose(
      Op op,
      List<? extends Operand> inputs,
      List<? extends @Nullable DeviceRef> locations,
      Site site,
      Device home) {
    boolean drivenByHost = op instanceof Collective || !op.regions().isEmpty();
    Device near = named(site.near());
    Device preferred = near != null ? near : follow(locations, home);
    for (int i = 0; i < inputs.size() && !drivenByHost; i++) {
      if (inputs.get(i).type() instanceof ResourceType
          && locations.get(i) instanceof Device owner) {
        resolve(site.device(), owner);
        return owner;
      }
    }
    Device first = resolve(site.device(), preferred);
    if (drivenByHost || first.supports(op, inputs)) {
      return first;
    }
    return matching(site.device()).stream()
        .filter(device -> device.supports(op, inputs))
        .findFirst()
        .orElseGet(() -> fallBack(noKernel(first, op, inputs), host));
  }

  /** The first location that is a device other than the default one. */
  public Device follow(List<? extends @Nullable DeviceRef> locations, Device home) {
    Device found = home;
    for (DeviceRef location : locations) {
      if (location instanceof Device device) {
        if (device != host) {
          return device;
        }
        found = host;
      }
    }
    return found;
  }

  /** {@code preferred} if the request matches it, or else the first device that it does match. */
  public Device resolve(DeviceName request, Device preferred) {
    if (means(request, preferred)) {
      return preferred;
    }
    List<Device> found = matching(request);
    return !found.isEmpty()
        ? found.get(0)
        : fallBack(
            invalidArgument(
                "no device matches %s. This context has %s.%s",
                request,
                opened.stream().map(Device::name).toList(),
                DeviceName.parse("GPU:*").matches(request)
                    ? (" " + remarks()).stripTrailing()
                    : ""),
            preferred);
  }

  static PantographException noKernel(Device device, Op op, List<? extends Operand> inputs) {
    return notFound(
        "%s has no kernel for %s of %s.",
        device.name(), GraphPrinter.name(op), Operand.typesOf(inputs));
  }

  private Device fallBack(PantographException problem, Device instead) {
    if (!options.softPlacement()) {
      throw problem;
    }
    if (logged.size() >= MAX_LOGGED) {
      logged.clear();
    }
    String message =
        "Soft placement moves an op to " + instead.name() + ": " + problem.getMessage();
    if (logged.add(message)) {
      System.getLogger("dev.pantograph").log(System.Logger.Level.WARNING, message);
    }
    return instead;
  }

  /** How many requests have been resolved and remembered. */
  public int cacheSize() {
    return matches.size();
  }

  public void clearCaches() {
    matches.clear();
    opened.forEach(Device::clearKernels);
  }
}
