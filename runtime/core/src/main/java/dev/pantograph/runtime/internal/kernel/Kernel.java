package dev.pantograph.runtime.internal.kernel;

import dev.pantograph.graph.DType;
import java.util.List;

/**
 * Code that does a range of numbered work items. It holds no size, and its variables are numbered
 * in the order of their making, so equal work gives equal kernels, which share their machine code.
 *
 * @param sizes the variables that a launch gives values to
 */
public record Kernel(List<Array> arguments, List<Term.Var> sizes, List<Stmt> body) {
  /** The first work item. */
  public static final Term.Var FROM = new Term.Var(0, DType.INT32);

  /** One past the last. */
  public static final Term.Var TO = new Term.Var(1, DType.INT32);

  public Kernel {
    arguments = List.copyOf(arguments);
    sizes = List.copyOf(sizes);
    body = List.copyOf(body);
  }

  @Override
  public String toString() {
    return KernelPrinter.print(this);
  }
}
