/** Runs ONNX models. */
@NullMarked
package dev.pantograph.onnx;

import org.jspecify.annotations.NullMarked;
