/** Tasks, and their fusion into groups. */
@NullMarked
package dev.pantograph.compiler.internal.plan;

import org.jspecify.annotations.NullMarked;
