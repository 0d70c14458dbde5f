/** Work as lowering describes it, before a schedule has divided it. */
@NullMarked
package dev.pantograph.compiler.internal.nest;

import org.jspecify.annotations.NullMarked;
