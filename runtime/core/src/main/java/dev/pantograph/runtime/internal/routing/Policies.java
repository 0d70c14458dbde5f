package dev.pantograph.runtime.internal.routing;

import static dev.pantograph.graph.internal.Errors.invalidArgument;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.ir.GraphPrinter;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.runtime.PlacementPolicy;
import dev.pantograph.runtime.internal.placement.Placement;

/** What each placement policy means. */
final class Policies {
  private Policies() {}

  static void enforce(PlacementPolicy policy, Placement.Copy copy) {
    boolean allowed =
        switch (policy) {
          case SILENT -> true;
          case EXPLICIT -> false;
          case SILENT_FOR_INT32 ->
              copy.type() instanceof TensorType type && type.dtype() == DType.INT32;
          case WARN -> {
            System.getLogger("dev.pantograph")
                .log(System.Logger.Level.WARNING, describe(copy) + ", so it is copied.");
            yield true;
          }
        };
    if (!allowed) {
      throw invalidArgument(
          "%s, which the placement policy %s forbids. Copy it with to().", describe(copy), policy);
    }
  }

  private static String describe(Placement.Copy copy) {
    return "%s on %s takes a %s that is on %s"
        .formatted(GraphPrinter.name(copy.op()), copy.to().name(), copy.type(), copy.from().name());
  }
}
