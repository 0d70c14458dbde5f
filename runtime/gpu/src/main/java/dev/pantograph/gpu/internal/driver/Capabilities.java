package dev.pantograph.gpu.internal.driver;

/** What a device can do, in any driver's terms. */
public record Capabilities(
    String name,
    String description,
    int computeUnits,
    int maxGroupSize,
    long memoryBytes,
    long maxBufferBytes,
    long maxParameterBytes,
    boolean hasDoubles) {}
