/** The state of an interpreted method, in which a primitive may stand for a tensor. */
@NullMarked
package dev.pantograph.tracing.internal.frame;

import org.jspecify.annotations.NullMarked;
