/** Turns the jumps that tensors decide into branches and loops of the graph. */
@NullMarked
package dev.pantograph.tracing.internal.control;

import org.jspecify.annotations.NullMarked;
