/** Sizes that may depend on the shapes of a call's arguments. */
@NullMarked
package dev.pantograph.compiler.internal.size;

import org.jspecify.annotations.NullMarked;
