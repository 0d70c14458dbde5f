package dev.pantograph.runtime.internal.device;

import dev.pantograph.runtime.PlacementPolicy;
import java.time.Duration;

/** What a context was built with; {@code Context.Builder} explains each. */
public record Options(
    int cpuDevices,
    int threadsPerDevice,
    boolean interpreted,
    boolean softPlacement,
    PlacementPolicy policy,
    boolean async,
    boolean opsAsFunctions,
    Duration collectiveTimeout,
    boolean allOpenClDevices,
    boolean checkNans,
    boolean fastMath) {
  public static final Duration DEFAULT_COLLECTIVE_TIMEOUT = Duration.ofMinutes(5);

  /** The defaults, with so many CPU devices. */
  public static Options of(int cpuDevices, boolean softPlacement) {
    return new Options(
        cpuDevices,
        0,
        false,
        softPlacement,
        PlacementPolicy.SILENT,
        false,
        false,
        DEFAULT_COLLECTIVE_TIMEOUT,
        allOpenClDevicesByDefault(),
        false,
        false);
  }

  public static boolean allOpenClDevicesByDefault() {
    return "all".equals(System.getenv("PANTOGRAPH_OPENCL_DEVICES"));
  }
}
