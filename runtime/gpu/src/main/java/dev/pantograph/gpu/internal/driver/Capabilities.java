package dev.pantograph.gpu.internal.driver;

/**
 * What a device can do, in any driver's terms.
 *
 * @param identity of the device and its driver, which is all that a built kernel depends on besides
 *     its source
 */
public record Capabilities(
    String name,
    String description,
    String identity,
    int computeUnits,
    int maxGroupSize,
    long memoryBytes,
    long maxBufferBytes,
    long maxParameterBytes,
    boolean hasDoubles) {}
