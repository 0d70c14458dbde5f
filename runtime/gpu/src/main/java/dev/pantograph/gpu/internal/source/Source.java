package dev.pantograph.gpu.internal.source;

import dev.pantograph.compiler.internal.plan.Target;
import dev.pantograph.graph.DType;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * A kernel that is being written. Its text comes from templates and numbers alone, never from a
 * name that a user or a file supplied.
 */
final class Source {
  private final Target target;
  private final Set<String> prelude = new LinkedHashSet<>();
  private final List<String> buffers = new ArrayList<>();
  private final Map<String, Integer> integers = new LinkedHashMap<>();
  private final StringBuilder body = new StringBuilder();
  private int depth = 1;

  Source(Target target) {
    this.target = target;
    // Fusing a multiplication into an addition would make results depend on how a graph was cut.
    declare("#pragma OPENCL FP_CONTRACT OFF\n");
  }

  CType type(DType dtype) {
    CType type = new CType(dtype);
    declare(type.prelude());
    return type;
  }

  /** Adds text before the kernel, once. */
  void declare(String text) {
    prelude.add(text);
  }

  void define(String name, Object value) {
    declare("#define " + name + " " + value + "\n");
  }

  /**
   * Defines {@code T}, the type to compute in, and the macro {@code LOAD}, which converts to it.
   */
  void element(DType dtype) {
    CType type = type(dtype);
    define("T", type.name());
    define("LOAD(x)", "(" + type.load("x") + ")");
  }

  void input(String name, DType dtype) {
    buffers.add("global const " + type(dtype).stored() + "* restrict " + name);
  }

  void output(String name, DType dtype) {
    buffers.add("global " + type(dtype).stored() + "* restrict " + name);
  }

  /** Passes a size as an argument, and gives its name. */
  String integer(String name, long value) {
    integers.put(name, Math.toIntExact(value));
    return name;
  }

  /** Adds lines to the kernel's body. */
  void add(String lines) {
    body.append(lines.indent(2 * depth));
  }

  void block(String header, Runnable contents) {
    add(header.isEmpty() ? "{" : header + " {");
    depth++;
    contents.run();
    depth--;
    add("}");
  }

  /** If the integers would not fit among the kernel's arguments, its text holds them instead. */
  KernelCode finish(String name, long groups, int groupSize) {
    define("GROUP", groupSize);
    boolean passed =
        (long) Long.BYTES * buffers.size() + (long) Integer.BYTES * integers.size()
            <= target.argumentBytes();
    List<String> parameters = new ArrayList<>(buffers);
    StringBuilder constants = new StringBuilder();
    integers.forEach(
        (integer, value) -> {
          if (passed) {
            parameters.add("const int " + integer);
          } else {
            constants.append("  const int " + integer + " = " + value + ";\n");
          }
        });
    String text =
        String.join("", prelude)
            + "\nkernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))\nvoid "
            + name
            + "(\n    "
            + String.join(",\n    ", parameters)
            + ") {\n"
            + constants
            + body
            + "}\n";
    return new KernelCode(
        name, text, passed ? List.copyOf(integers.values()) : List.of(), groups, groupSize);
  }
}
