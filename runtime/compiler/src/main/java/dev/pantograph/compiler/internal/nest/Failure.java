package dev.pantograph.compiler.internal.nest;

import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.graph.PantographException;
import java.util.function.ToLongFunction;

/** What a kernel's report of a bad operand means. */
public interface Failure {
  /** {@code sizes} gives the value of each size in the call that failed. */
  PantographException explain(long detail, ToLongFunction<Size> sizes);
}
