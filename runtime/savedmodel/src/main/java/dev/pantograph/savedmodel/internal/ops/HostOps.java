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
    ExampleParser.addTo(rules);
  }
}
