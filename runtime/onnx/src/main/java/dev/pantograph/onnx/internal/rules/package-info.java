/** What ONNX's ops mean, as formulas over the primitives. */
@NullMarked
package dev.pantograph.onnx.internal.rules;

import org.jspecify.annotations.NullMarked;
