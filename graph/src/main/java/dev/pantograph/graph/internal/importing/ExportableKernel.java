package dev.pantograph.graph.internal.importing;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.internal.op.Opaque;
import dev.pantograph.proto.AttrValue;
import java.util.Map;

/** The kernel of an {@link Opaque} op that can be written to a FunctionDef. */
public interface ExportableKernel extends Opaque.Kernel {
  Map<String, AttrValue> attributes();

  /** How a FunctionDef refers to a result, such as {@code values:0}. */
  default String outputName(String type, int result) {
    return requireNonNull(ImportRules.find(type), type).outputName(result);
  }
}
