/** What a trace has read from older objects, and so depends on. */
@NullMarked
package dev.pantograph.tracing.internal.guard;

import org.jspecify.annotations.NullMarked;
