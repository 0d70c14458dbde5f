/** Writes kernels in OpenCL C 1.2. Nothing here calls the driver. */
@NullMarked
package dev.pantograph.gpu.internal.source;

import org.jspecify.annotations.NullMarked;
