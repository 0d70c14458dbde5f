package dev.pantograph.runtime.internal.execution;

import dev.pantograph.runtime.internal.placement.DeviceSet;
import java.time.Duration;
import java.util.concurrent.atomic.LongAdder;

/**
 * What all the calls of one context share. {@code rendezvous} counts the calls whose parts are
 * exchanging tensors.
 */
public record SharedServices(
    DeviceSet devices, HelperThreads helpers, Collectives collectives, LongAdder rendezvous) {
  public static SharedServices of(DeviceSet devices, Duration collectiveTimeout) {
    return new SharedServices(
        devices,
        new HelperThreads(),
        new Collectives(devices.host(), collectiveTimeout),
        new LongAdder());
  }
}
