/** The sizes of the values in a graph, in terms of the sizes of its arguments. */
@NullMarked
package dev.pantograph.compiler.internal.shape;

import org.jspecify.annotations.NullMarked;
