package dev.pantograph.gpu.internal.source;

import static java.util.stream.Collectors.joining;

import dev.pantograph.compiler.internal.plan.Target;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Binary;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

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
    define("GROUP", target.groupSize());
  }

  static long ceilDiv(long a, long b) {
    return (a + b - 1) / b;
  }

  Target target() {
    return target;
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
   * Defines {@code T}, the type to compute in, and the macros {@code LOAD} and {@code STORE}, which
   * convert to it and from it.
   */
  CType element(DType dtype) {
    CType type = type(dtype);
    define("T", type.name());
    define("LOAD(x)", "(" + type.load("x") + ")");
    define("STORE(x)", "(" + type.store("x") + ")");
    return type;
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

  /** Finishes a kernel that takes one work-item for each of so many things. */
  KernelCode forEach(String name, long items) {
    return finish(name, Source.ceilDiv(items, target.groupSize()));
  }

  KernelCode finish(String name, long groups) {
    String parameters =
        Stream.concat(
                buffers.stream(),
                integers.keySet().stream().map(integer -> "const uint " + integer))
            .collect(joining(",\n    "));
    String text =
        String.join("", prelude)
            + "\nkernel __attribute__((reqd_work_group_size(GROUP, 1, 1)))\nvoid "
            + name
            + "(\n    "
            + parameters
            + ") {\n"
            + body
            + "}\n";
    return new KernelCode(name, text, List.copyOf(integers.values()), groups, target.groupSize());
  }

  /**
   * Defines {@code CARRY(total, rest)}, which moves as much of {@code rest} into {@code total} as
   * that can hold, and leaves the rounding error in {@code rest}. That is Kahan's summation, whose
   * error does not grow with the number of terms.
   */
  void defineCarry(CType type) {
    String sum = new Expressions(this).binary(Binary.ADD, type, "(total)", "(rest)");

    String error =
        type.dtype().isFloating() ? "isfinite(next) ? (rest) - (next - (total)) : 0" : "0";
    define(
        "CARRY(total, rest)",
        "{ const T next = " + sum + "; rest = " + error + "; total = next; }");
  }
}
