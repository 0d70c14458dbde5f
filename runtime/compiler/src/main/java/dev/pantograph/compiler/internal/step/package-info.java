/** A whole function as steps that a device runs. */
@NullMarked
package dev.pantograph.compiler.internal.step;

import org.jspecify.annotations.NullMarked;
