/** Divides work among tiles, lanes, threads and work-groups. */
@NullMarked
package dev.pantograph.compiler.internal.schedule;

import org.jspecify.annotations.NullMarked;
