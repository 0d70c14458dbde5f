package dev.pantograph.compiler.internal.kernel;

import dev.pantograph.graph.DType;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Code that does a range of numbered work items. Its sizes are arguments, and its variables are
 * numbered in the order of their making. So equal work gives equal kernels, which share their
 * machine code.
 */
public record Kernel(List<Array> arrays, List<Term.Var> scalars, List<Stmt> body) {
  /** The first work item. */
  public static final Term.Var FROM = new Term.Var(0, DType.INT32);

  /** One past the last. */
  public static final Term.Var TO = new Term.Var(1, DType.INT32);

  /** Which of a launch's threads this is, or on a GPU, which of its group's work items. */
  public static final Term.Var THREAD = new Term.Var(2, DType.INT32);

  /**
   * The number of the first site at which the kernel can fail. It is 0 unless the kernel is a part
   * of another.
   */
  public static final Term.Var FIRST_SITE = new Term.Var(3, DType.INT32);

  public Kernel {
    arrays = List.copyOf(arrays);
    scalars = List.copyOf(scalars);
    body = List.copyOf(body);
  }

  public Set<Array> written() {
    return Stmt.within(body)
        .flatMap(each -> each.targets().stream())
        .map(Term.Load::array)
        .collect(Collectors.toSet());
  }

  @Override
  public String toString() {
    return KernelPrinter.print(this);
  }
}
