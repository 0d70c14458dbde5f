/** The build step that makes the annotation {@code @Traced} enough. */
@NullMarked
package dev.pantograph.weaver;

import org.jspecify.annotations.NullMarked;
