package dev.pantograph.compiler.internal.schedule;

import dev.pantograph.compiler.internal.kernel.Stmt;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.nest.LaunchWriter;
import dev.pantograph.compiler.internal.nest.Line;
import dev.pantograph.compiler.internal.view.Layout;
import dev.pantograph.compiler.internal.view.View;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Writes a nest's lines for one point.
 *
 * @param address where a layout has the point
 * @param values those of earlier lines
 * @param rules null if the device has every op itself
 */
record Point(
    LaunchWriter code,
    Function<Layout, Term> address,
    Function<Term.Var, Term> values,
    @Nullable VectorRules rules) {
  Term value(Term term) {
    return term.substitute(values);
  }

  Term.Load element(View view) {
    return code.element(view, address);
  }

  /**
   * Gives the line's value, or what it writes or tests. For a fold or an accumulation, that is all
   * it does.
   */
  Term write(Line line) {
    if (line instanceof Line.Read read) {
      return code.let(element(read.view()));
    }
    if (line instanceof Line.Count count) {
      return code.let(address.apply(count.layout()));
    }
    Term value = value(line.terms().get(0));
    if (line instanceof Line.Write write) {
      code.store(element(write.view()), value);
    }
    if (line instanceof Line.Refuse refusal) {
      code.when(
          value,
          () -> code.add(new Stmt.Fail(code.site(refusal.failure()), value(refusal.detail()))));
    }
    return code.let(rules == null ? value : rules.expand(code, value));
  }
}
