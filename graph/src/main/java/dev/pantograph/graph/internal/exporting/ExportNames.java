package dev.pantograph.graph.internal.exporting;

import dev.pantograph.graph.internal.ir.Pack;
import java.util.List;
import java.util.Map;

/**
 * What an export says of a graph's parameters and results. A name that is empty or missing becomes
 * {@code input_0}, {@code output_0} and so on.
 *
 * @param packs the inputs that are packed, by position
 */
public record ExportNames(List<String> inputs, List<String> outputs, Map<Integer, Pack> packs) {
  public ExportNames {
    inputs = List.copyOf(inputs);
    outputs = List.copyOf(outputs);
    packs = Map.copyOf(packs);
  }

  public ExportNames(List<String> inputs, List<String> outputs) {
    this(inputs, outputs, Map.of());
  }
}
