package dev.pantograph.tracing;

/** A value, and something else that was computed on the way to it. */
public record WithAux<V, A>(V value, A aux) {}
