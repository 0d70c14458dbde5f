/** The GPU as a Pantograph device: its values, its programs and its ops. */
@NullMarked
package dev.pantograph.gpu.internal.device;

import org.jspecify.annotations.NullMarked;
