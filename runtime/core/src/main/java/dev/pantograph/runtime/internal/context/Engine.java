package dev.pantograph.runtime.internal.context;

import dev.pantograph.graph.internal.importing.Definition;
import dev.pantograph.graph.internal.importing.ImportRule;
import dev.pantograph.graph.internal.importing.Library;
import dev.pantograph.runtime.CacheStats;
import dev.pantograph.runtime.internal.cpu.CpuDevice;
import dev.pantograph.runtime.internal.device.Device;
import dev.pantograph.runtime.internal.device.Options;
import dev.pantograph.runtime.internal.execution.SharedServices;
import dev.pantograph.runtime.internal.placement.DeviceSet;
import dev.pantograph.runtime.internal.routing.Binding;
import dev.pantograph.runtime.internal.routing.Router;
import dev.pantograph.tracing.Tensor;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The working part of a context: its functions, and the router that takes their calls to its
 * devices.
 */
public final class Engine implements Library.Source {
  private final Registry registry;
  private final Router router;

  public Engine(Options options) {
    DeviceSet devices =
        new DeviceSet(
            IntStream.range(0, options.cpuDevices())
                .<Device>mapToObj(index -> new CpuDevice(index, options))
                .toList(),
            options);
    router = new Router(devices, options, this);
    registry = new Registry(router);
  }

  /** That of the context that is bound to the thread, or else of the default one. */
  static Engine current() {
    return (Engine) Binding.current().router().functions();
  }

  @Override
  public @Nullable Definition find(String name) {
    return registry().find(name);
  }

  @Override
  public @Nullable ImportRule findOp(String type) {
    return registry().findOp(type);
  }

  public Router router() {
    return router;
  }

  public Registry registry() {
    checkOpen();
    return registry;
  }

  public void checkOpen() {
    router.checkOpen();
  }

  public List<Tensor> call(String name, List<? extends Tensor> arguments) {
    return registry().get(name).apply(arguments);
  }

  public CacheStats stats() {
    Map<String, Integer> perFunction = registry().kernelCounts();
    SharedServices services = router.services();
    return new CacheStats(
        perFunction.values().stream().mapToInt(count -> count).sum() + router.kernelCount(),
        router.devices().cacheSize(),
        perFunction,
        services.rendezvous().intValue() + services.collectives().waitingCount());
  }

  public void clearCaches() {
    registry.clearKernels();
    router.clearCaches();
  }

  public void close() {
    router.close();
    clearCaches();
  }
}
