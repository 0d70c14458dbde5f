package dev.pantograph.savedmodel.internal.ops;

import dev.pantograph.graph.internal.importing.ImportRules;
import dev.pantograph.graph.internal.importing.OpProvider;
import java.util.ServiceLoader;

/** This module's ops, which every context has once it is on the class path. */
public final class HostOps implements OpProvider {
  /** For {@link ServiceLoader}. */
  public HostOps() {}

  @Override
  public void addTo(ImportRules rules) {
    Tables.addTo(rules);
    Strings.addTo(rules);
    Tokens.addTo(rules);
    Unicode.addTo(rules);
    Numerals.addTo(rules);
    Records.addTo(rules);
    Hashes.addTo(rules);
    Crosses.addTo(rules);
    SparseLayouts.addTo(rules);
    SparseArithmetic.addTo(rules);
    Partitions.addTo(rules);
    Ragged.addTo(rules);
    Audio.addTo(rules);

    Detection.addTo(rules);
    Warps.addTo(rules);
    StatefulDraws.addTo(rules);
    // A JDK that has been cut down may lack the decoders.
    if (ModuleLayer.boot().findModule("java.desktop").isPresent()) {
      ImageFiles.addTo(rules);
      WavFiles.addTo(rules);
    }

    ExampleParser.addTo(rules);
  }
}
