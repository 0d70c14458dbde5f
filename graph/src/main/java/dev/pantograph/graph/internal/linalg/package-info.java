/** Linear algebra on the host: factorizations, solvers and their gradients. */
@NullMarked
package dev.pantograph.graph.internal.linalg;

import org.jspecify.annotations.NullMarked;
