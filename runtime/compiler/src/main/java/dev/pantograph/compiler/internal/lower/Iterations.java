package dev.pantograph.compiler.internal.lower;

import static java.util.Objects.requireNonNull;

import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.nest.Nest;
import dev.pantograph.compiler.internal.nest.NestWriter;
import dev.pantograph.compiler.internal.plan.Work;
import dev.pantograph.compiler.internal.rewrite.Iteration;
import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.compiler.internal.view.View;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.Constant;
import dev.pantograph.graph.internal.op.Elementwise;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Lowers an {@link Iteration} to one nest, which repeats on its outputs in place. */
record Iterations(Tasks tasks) {
  Work lower(Iteration iteration, List<View> inputs, List<Buffer> outputs) {
    Graph body = iteration.body();
    List<Size> dims = outputs.get(0).dims();
    NestWriter nest = new NestWriter(dims, false);
    Map<Value, Term> terms = new HashMap<>();
    for (int i = 0; i < body.parameters().size(); i++) {
      terms.put(
          body.parameters().get(i),
          nest.read(
              i < outputs.size() ? View.whole(outputs.get(i)) : inputs.get(i).broadcastTo(dims)));
    }
    for (Node node : body.nodes()) {
      List<Term> operands =
          node.inputs().stream().map(input -> requireNonNull(terms.get(input))).toList();
      terms.put(
          node.result(),
          node.op() instanceof Constant constant
              ? nest.read(
                  View.whole(tasks.shared.buffers().constant(constant.value())).broadcastTo(dims))
              : nest.let(
                  tasks.arithmetic.apply(
                      (Elementwise) node.op(),
                      node.input(operands.size() - 1).tensorType().dtype(),
                      operands)));
    }
    for (int i = 0; i < outputs.size(); i++) {
      nest.write(View.whole(outputs.get(i)), requireNonNull(terms.get(body.results().get(i))));
    }
    return new Work.Update(
        new Work.Nested(
            nest.finish()
                .repeated(
                    new Nest.Turns(inputs.get(inputs.size() - 1).buffer(), iteration.maxTurns()))));
  }
}
