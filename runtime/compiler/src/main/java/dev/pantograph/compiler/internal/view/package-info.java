/** Buffers, and the ways of looking at them that cost nothing to make. */
@NullMarked
package dev.pantograph.compiler.internal.view;

import org.jspecify.annotations.NullMarked;
