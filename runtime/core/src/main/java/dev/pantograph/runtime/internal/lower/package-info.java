/** Each family of indexed ops, and loops over a few scalars, written in the kernel IR. */
@NullMarked
package dev.pantograph.runtime.internal.lower;

import org.jspecify.annotations.NullMarked;
