/** Writes a graph as a FunctionDef of stock TensorFlow ops. */
@NullMarked
package dev.pantograph.graph.internal.exporting;

import org.jspecify.annotations.NullMarked;
