/** What a GPU must offer, and the queue and memory pool on top of that. */
@NullMarked
package dev.pantograph.gpu.internal.driver;

import org.jspecify.annotations.NullMarked;
