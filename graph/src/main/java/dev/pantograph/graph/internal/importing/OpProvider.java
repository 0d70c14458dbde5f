package dev.pantograph.graph.internal.importing;

import java.util.ServiceLoader;

/** Another module's import rules, found through {@link ServiceLoader}. */
public interface OpProvider {
  void addTo(ImportRules rules);
}
