package dev.pantograph.compiler.internal.schedule;

import dev.pantograph.compiler.internal.kernel.Instruction;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.nest.Line;
import dev.pantograph.compiler.internal.nest.Nest;
import dev.pantograph.graph.internal.op.Binary;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Joins a multiplication of floats to the addition that alone uses it, so that the two are rounded
 * once.
 */
final class Contraction {
  private Contraction() {}

  static Nest apply(Nest nest) {
    Extents extents = new Extents(nest);
    Map<Term, Integer> uses = new HashMap<>();
    nest.lines()
        .forEach(
            line ->
                extents
                    .sources(line)
                    .forEach(source -> uses.merge(source.name(), 1, Integer::sum)));
    Set<Term> joined = new HashSet<>();
    List<Line> lines = new ArrayList<>(nest.lines());
    lines.replaceAll(
        line -> {
          if (line instanceof Line.Compute sum && is(sum, Binary.ADD)) {
            for (int side = 0; side < 2; side++) {

              if (sum.value().operands().get(side) instanceof Term.Var name
                  && uses.getOrDefault(name, 0) == 1
                  && extents.definition(name) instanceof Line.Compute product
                  && is(product, Binary.MUL)) {
                joined.add(name);
                List<Term> factors = product.value().operands();
                return new Line.Compute(
                    sum.name(),
                    factors
                        .get(0)
                        .apply(
                            Instruction.MULTIPLY_ADD,
                            name.dtype(),
                            factors.get(1),
                            sum.value().operands().get(1 - side)));
              }
            }
          }
          return line;
        });
    lines.removeIf(line -> joined.contains(line.name()));
    return new Nest(nest.dims(), nest.byRow(), lines, nest.turns());
  }

  private static boolean is(Line.Compute line, Binary op) {
    return line.value() instanceof Term.Apply apply
        && apply.op() == op
        && apply.dtype().isFloating();
  }
}
