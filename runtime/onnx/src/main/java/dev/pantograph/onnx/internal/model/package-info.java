/** Reads an ONNX file. */
@NullMarked
package dev.pantograph.onnx.internal.model;

import org.jspecify.annotations.NullMarked;
