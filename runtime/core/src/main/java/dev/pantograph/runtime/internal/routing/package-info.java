/**
 * Takes a thread's ops and calls to their devices: handles, executors, packing and custom devices.
 */
@NullMarked
package dev.pantograph.runtime.internal.routing;

import org.jspecify.annotations.NullMarked;
