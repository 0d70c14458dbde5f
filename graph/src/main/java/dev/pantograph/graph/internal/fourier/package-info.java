/** Complex numbers as pairs of tensors, and their Fourier transforms. */
@NullMarked
package dev.pantograph.graph.internal.fourier;

import org.jspecify.annotations.NullMarked;
