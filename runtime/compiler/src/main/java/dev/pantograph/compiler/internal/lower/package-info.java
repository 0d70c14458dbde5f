/** Each family of ops as tasks. */
@NullMarked
package dev.pantograph.compiler.internal.lower;

import org.jspecify.annotations.NullMarked;
