/** What Pantograph's own build does to its classes after javac. */
@NullMarked
package dev.pantograph.buildtools.internal;

import org.jspecify.annotations.NullMarked;
