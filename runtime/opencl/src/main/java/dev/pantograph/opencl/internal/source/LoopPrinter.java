package dev.pantograph.opencl.internal.source;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.runtime.internal.loop.Instruction;
import dev.pantograph.runtime.internal.loop.TiledKernel;
import dev.pantograph.runtime.internal.plan.Buffer;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntFunction;

/**
 * Prints a kernel's loops for one point. Its inputs and outputs become parameters. Whatever one
 * loop leaves for another, or accumulates, stays in a variable of the work-item, named after its
 * port.
 */
final class LoopPrinter {
  private final Source source;
  private final TiledKernel kernel;
  private final Axes axes;
  private final Expressions expressions;

  /** Inputs that are not in memory, and the variables that stand for them. */
  private final Map<Buffer, String> supplied;

  private int values;

  LoopPrinter(Source source, TiledKernel kernel, boolean checked, Map<Buffer, String> supplied) {
    this.source = source;
    this.kernel = kernel;
    this.supplied = supplied;
    this.axes = new Axes(source, "at", kernel.dims());
    this.expressions = new Expressions(source, checked);
    for (TiledKernel.Port port : parameters(kernel, supplied.keySet())) {
      if (port.role() == TiledKernel.Role.INPUT) {
        source.input(memory(port), port.buffer().dtype());
      } else {
        source.output(memory(port), port.buffer().dtype());
      }
    }
    if (checked) {
      source.output("fault", DType.INT32);
    }
  }

  /** The ports that are in memory, in the order in which a launch passes them. */
  static List<TiledKernel.Port> parameters(TiledKernel kernel, Set<Buffer> supplied) {
    return kernel.ports().stream()
        .filter(
            port -> port.role() != TiledKernel.Role.SCRATCH && !supplied.contains(port.buffer()))
        .toList();
  }

  Axes axes() {
    return axes;
  }

  String memory(TiledKernel.Port port) {
    return "memory" + kernel.ports().indexOf(port);
  }

  String variable(TiledKernel.Port port) {
    return "port" + kernel.ports().indexOf(port);
  }

  /**
   * Whether a work-item has several of a port's elements: those of its share of a row, by {@code
   * item}.
   */
  private boolean isArray(TiledKernel.Port port) {
    return kernel.byRow() && port.layout().strides().get(kernel.dims().size() - 1) != 0;
  }

  void declareVariables() {
    for (TiledKernel.Port port : kernel.ports()) {
      CType type = source.type(port.buffer().dtype());
      Reduction reduction = port.reduction();
      if (port.role() != TiledKernel.Role.INPUT) {
        source.add(
            type.name()
                + " "
                + variable(port)
                + (isArray(port)
                    ? "[ITEMS]"
                    : " = "
                        + (reduction == null
                            ? "0"
                            : type.literal(reduction.identity(type.dtype()))))
                + ";");
      }
    }
  }

  /** The whole kernel at a flat index, if it has no reduction. */
  void printPoint(String index) {
    List<Integer> all = axes.where(axis -> true);
    axes.unravel(index, all);
    declareVariables();
    kernel.passes().forEach(pass -> print(pass, all));
  }

  /** One pass, where the coordinates along {@code known} are declared. */
  void print(TiledKernel.Pass pass, List<Integer> known) {
    List<Instruction> body = pass.loop().body();
    int first = values;
    values += body.size();
    IntFunction<String> name = index -> "v" + (first + index);
    IntFunction<TiledKernel.Port> port = index -> kernel.ports().get(pass.ports().get(index));
    for (int i = 0; i < body.size(); i++) {
      Instruction instruction = body.get(i);
      String declaration =
          "const " + source.type(instruction.dtype()).name() + " " + name.apply(i) + " = ";
      if (instruction instanceof Instruction.Load load) {
        source.add(declaration + read(port.apply(load.port()), known) + ";");
      } else if (instruction instanceof Instruction.Apply apply) {
        DType operand = body.get(apply.arguments().get(apply.arguments().size() - 1)).dtype();
        source.add(
            declaration
                + expressions.apply(
                    apply.op(),
                    operand,
                    apply.dtype(),
                    apply.arguments().stream().map(name::apply).toList())
                + ";");
      } else if (instruction instanceof Instruction.Fold fold) {
        accumulate(port.apply(fold.port()), name.apply(fold.value()));
      } else if (instruction instanceof Instruction.Store store
          && port.apply(store.port()).reduction() != null) {
        // This stores the port combined with a value. Combining anew spares a 16-bit total its
        // rounding.
        accumulate(
            port.apply(store.port()), name.apply(body.get(store.value()).arguments().get(1)));
      } else if (instruction instanceof Instruction.Store store) {
        write(port.apply(store.port()), name.apply(store.value()), known, pass.perRow());
      } else {
        throw new IllegalArgumentException(instruction + " belongs to the CPU's polynomials");
      }
    }
  }

  private String read(TiledKernel.Port port, List<Integer> known) {
    if (port.role() != TiledKernel.Role.INPUT) {
      return variable(port) + (isArray(port) ? "[item]" : "");
    }
    String given = supplied.get(port.buffer());
    return given != null
        ? given
        : source
            .type(port.buffer().dtype())
            .load(memory(port) + "[" + axes.address(port.layout(), known) + "]");
  }

  /** Every lane of a row computes what is per row, and the first stores it. */
  private void write(TiledKernel.Port port, String value, List<Integer> known, boolean perRow) {
    source.add(read(port, known) + " = " + value + ";");
    if (port.role() == TiledKernel.Role.OUTPUT) {
      source.add(
          (perRow ? "if (lane == 0) " : "")
              + memory(port)
              + "["
              + axes.address(port.layout(), known)
              + "] = "
              + source.type(port.buffer().dtype()).store(value)
              + ";");
    }
  }

  private void accumulate(TiledKernel.Port port, String value) {
    source.add(variable(port) + " = " + combine(port, variable(port), value) + ";");
  }

  String combine(TiledKernel.Port port, String a, String b) {
    return expressions.binary(
        requireNonNull(port.reduction()).combiner(), source.type(port.buffer().dtype()), a, b);
  }
}
