/** Formulas that are loops. */
@NullMarked
package dev.pantograph.graph.internal.loops;

import org.jspecify.annotations.NullMarked;
