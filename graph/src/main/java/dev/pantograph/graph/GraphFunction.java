package dev.pantograph.graph;

import dev.pantograph.graph.internal.FileAccess;
import dev.pantograph.graph.internal.exporting.ExportedFunction;
import dev.pantograph.proto.FunctionDef;
import dev.pantograph.proto.FunctionDefLibrary;
import java.nio.file.Path;
import java.util.List;

/** A finished trace: an immutable function from tensors to tensors, ready to register or export. */
public sealed interface GraphFunction permits ExportedFunction {
  /** The name under which the function is exported and registered. */
  String name();

  /**
   * The inputs in order: the declared ones, then the tensors and variables that the trace captured.
   */
  List<TensorSpec> inputs();

  /** The results in order, each with its name. */
  List<TensorSpec> outputs();

  /**
   * The function alone. One with branches, loops or callees also needs the rest of {@link
   * #toLibrary}.
   */
  FunctionDef toFunctionDef();

  /** This function first, then the functions that it refers to. */
  FunctionDefLibrary toLibrary();

  /** Writes {@link #toLibrary} in binary form. The file is written whole or not at all. */
  default void writeTo(Path file) {
    FileAccess.write(file, toLibrary()::writeTo);
  }
}
