/** The kernel IR: scalar code over flat arrays, which every back end prints. */
@NullMarked
package dev.pantograph.compiler.internal.kernel;

import org.jspecify.annotations.NullMarked;
