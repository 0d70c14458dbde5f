package dev.pantograph.runtime.internal.device;

import dev.pantograph.graph.DeviceName;

/**
 * Where a tensor can be: a {@link Device}, a {@link CompositeDevice}, or a user's custom device.
 * Locations compare by identity.
 */
public interface DeviceRef {
  /** A full name. */
  DeviceName name();
}
