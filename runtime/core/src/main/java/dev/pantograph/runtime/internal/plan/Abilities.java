package dev.pantograph.runtime.internal.plan;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.build.Simplifier;
import java.util.EnumSet;
import java.util.Set;

/**
 * What a back end's kernels can do, which decides how a graph is cut for it.
 *
 * @param fusable the dtypes that fused kernels take
 * @param packable the dtypes of its matmul
 * @param maxTasks the most tasks in one kernel. Cutting a chain there costs one more pass over
 *     memory
 * @param mixesReductions whether one kernel may reduce along different axes
 * @param fusesTransposes whether a transposing copy may share a kernel
 * @param fusesEpilogues whether a matmul can finish its elements with an elementwise kernel
 * @param multipliesPatches whether its matmul can read an image's patches where they lie, and so
 *     serve for convolutions
 * @param forms rewrites the ops that it has no kernel for
 */
public record Abilities(
    Set<DType> fusable,
    Set<DType> packable,
    int maxTasks,
    boolean mixesReductions,
    boolean fusesTransposes,
    boolean fusesEpilogues,
    boolean multipliesPatches,
    Simplifier.Rule forms) {
  public static final Abilities CPU =
      new Abilities(
          EnumSet.complementOf(EnumSet.of(DType.UINT64, DType.STRING)),
          EnumSet.of(DType.FLOAT32, DType.FLOAT64),
          128,
          true,
          true,
          false,
          true,
          HostForms::rewrite);

  public Abilities {
    fusable = Set.copyOf(fusable);
    packable = Set.copyOf(packable);
  }
}
