/** The kernel IR: structured scalar code with indices, variables, branches and loops. */
@NullMarked
package dev.pantograph.runtime.internal.kernel;

import org.jspecify.annotations.NullMarked;
