/** Passes over a graph that prepare it for lowering. */
@NullMarked
package dev.pantograph.compiler.internal.rewrite;

import org.jspecify.annotations.NullMarked;
