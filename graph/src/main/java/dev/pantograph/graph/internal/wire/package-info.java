/** TensorFlow's messages, names and op types, which import and export share. */
@NullMarked
package dev.pantograph.graph.internal.wire;

import org.jspecify.annotations.NullMarked;
