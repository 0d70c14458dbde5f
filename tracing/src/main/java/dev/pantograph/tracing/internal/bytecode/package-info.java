/** Runs users' methods instruction by instruction while they are traced. */
@NullMarked
package dev.pantograph.tracing.internal.bytecode;

import org.jspecify.annotations.NullMarked;
