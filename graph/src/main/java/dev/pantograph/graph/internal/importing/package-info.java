/** Links a FunctionDef to its callees, and lowers TensorFlow's ops onto the primitives. */
@NullMarked
package dev.pantograph.graph.internal.importing;

import org.jspecify.annotations.NullMarked;
