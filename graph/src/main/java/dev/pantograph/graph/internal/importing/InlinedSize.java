package dev.pantograph.graph.internal.importing;

import static dev.pantograph.graph.internal.Errors.unimplemented;

import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.internal.Errors;
import dev.pantograph.graph.internal.Limits;
import dev.pantograph.proto.NodeDef;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/**
 * How far a function reaches when its calls are inlined. It is measured first, because a small file
 * whose functions each call the next one twice would take for ever to inline.
 */
record InlinedSize(long nodes, int depth) {
  /** Throws if any function of the library is recursive, too deep or too large. */
  static void check(Library library) {
    Map<String, InlinedSize> known = new HashMap<>();
    library.names().forEach(name -> of(name, library, known, new HashSet<>()));
  }

  private static InlinedSize of(
      String name, Library library, Map<String, InlinedSize> known, Set<String> callers) {
    InlinedSize extent = known.get(name);
    if (extent == null) {
      if (!callers.add(name)) {
        throw unimplemented("function %s calls itself. Recursion is not supported.", name);
      }
      requireDepth(callers.size(), name);
      extent = new InlinedSize(library.get(name).nodes().size(), 1);
      for (NodeDef node : library.get(name).nodes()) {
        for (String callee : library.calleesOf(node)) {
          InlinedSize inner = of(callee, library, known, callers);
          extent =
              new InlinedSize(extent.nodes + inner.nodes, Math.max(extent.depth, 1 + inner.depth));
        }
      }
      callers.remove(name);
      known.put(name, extent);
    }
    requireDepth(extent.depth, name);
    if (extent.nodes > Limits.MAX_NODES) {
      throw Limits.tooManyNodes("function " + name);
    }
    return extent;
  }

  static void requireDepth(int depth, String function) {
    if (depth > Limits.MAX_DEPTH) {
      throw Errors.of(
          Code.RESOURCE_EXHAUSTED,
          "calls, branches and loops nest more than %d deep at function %s.",
          Limits.MAX_DEPTH,
          function);
    }
  }
}
