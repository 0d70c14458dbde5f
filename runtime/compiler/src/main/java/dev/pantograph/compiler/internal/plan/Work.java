package dev.pantograph.compiler.internal.plan;

import dev.pantograph.compiler.internal.kernel.Pairing;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.nest.Nest;
import dev.pantograph.compiler.internal.nest.NestWriter;
import dev.pantograph.compiler.internal.nest.Walk;
import dev.pantograph.compiler.internal.view.Layout;
import dev.pantograph.compiler.internal.view.View;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Order;
import dev.pantograph.graph.internal.op.Reduction;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a task does. */
public sealed interface Work {
  /** Those of a branch or a loop. */
  default List<Block> blocks() {
    return List.of();
  }

  /** One element from those of the inputs. */
  interface Formula {
    Term apply(NestWriter nest, List<Term> operands);
  }

  /**
   * Work that fuses. The inputs all have the target's axes.
   *
   * @param target where each point lands in the output. It has stride 0 along the axes that are
   *     reduced, and covers only a part if other tasks write the rest
   * @param counted if set, where it has the point is the formula's last operand
   */
  record Pointwise(
      Formula formula, Layout target, @Nullable Reduction reduction, @Nullable Layout counted)
      implements Work {}

  /** A nest that fuses with nothing. */
  record Nested(Nest nest) implements Work {}

  /** A walk along lines. */
  record Walking(Walk walk) implements Work {}

  /**
   * Changes the outputs, which start as the first inputs, and take their storage if nothing else
   * needs that.
   */
  record Update(Work change) implements Work {}

  /**
   * A matmul, whose inputs have the result's leading axes and are already transposed. For a
   * convolution, the left one's rows and columns each run over three axes.
   */
  record Product(Pairing pairing, boolean ofPatches) implements Work {}

  /** The first positions of an {@link Order}: as many as the output has room for. */
  record Sort() implements Work {}

  /** An op that has no kernel. Its inputs are whole views. */
  record HostCall(Op op) implements Work {}

  /** The groups of a region, which share the plan's buffers, and its results as whole views. */
  record Block(List<Group> groups, List<View> results) {}

  /**
   * The first input chooses the block whose results become the outputs: a boolean as for an if, and
   * otherwise as for a case.
   */
  record Branch(List<Block> blocks) implements Work {}

  /**
   * The outputs are the state. They start as the first inputs, and each turn replaces them by the
   * body's results.
   */
  record Loop(Block test, Block body) implements Work {
    @Override
    public List<Block> blocks() {
      return List.of(test, body);
    }
  }

  /**
   * Runs a block for each portion, in any order and on any thread. Its views have {@link
   * Size#portion} in their offsets.
   */
  record Pipeline(int portions, Block block) implements Work {
    @Override
    public List<Block> blocks() {
      return List.of(block);
    }
  }
}
