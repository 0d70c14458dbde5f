package dev.pantograph.runtime.internal.codegen;

import static java.util.Objects.requireNonNull;

import dev.pantograph.compiler.internal.kernel.Instruction;
import dev.pantograph.compiler.internal.kernel.Pairing;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.graph.DType;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Emits a product's arithmetic, in the same way for both tiers. */
record PairingWriter(GeneratedClass<?> generated, Syntax syntax, Pairing pairing) {
  /** What the sums start from. */
  Number identity() {
    return ((Term.Literal) Term.of(pairing.kind().identity(pairing.dtype()), 0)).value();
  }

  /** Takes a pair of elements into a sum. All are local variables. */
  void accumulate(int a, int b, int sum) {
    DType dtype = pairing.dtype();
    Map<Term, Integer> locals =
        new HashMap<>(Map.of(Pairing.left(dtype), a, Pairing.right(dtype), b));
    Term.Apply last = pairing.summedProduct();
    if (last != null && Hardware.hasFma()) {
      syntax.apply(
          Instruction.MULTIPLY_ADD,
          dtype,
          List.of(
              compute(last.operands().get(0), locals),
              compute(last.operands().get(1), locals),
              sum),
          0);
      generated.code.storeLocal(sum);
    } else {
      combine(compute(pairing.term(), locals), sum);
    }
  }

  /** Takes a value into a sum. */
  void combine(int value, int sum) {
    syntax.apply(pairing.kind().combiner(), pairing.dtype(), List.of(value, sum));
    generated.code.storeLocal(sum);
  }

  /** The local variable with a term's value. */
  private int compute(Term term, Map<Term, Integer> locals) {
    if (!locals.containsKey(term)) {
      if (term instanceof Term.Literal literal) {
        syntax.push(term.dtype(), literal.value());
      } else {
        syntax.apply(
            ((Term.Apply) term).op(),
            term.dtype(),
            term.operands().stream().map(operand -> compute(operand, locals)).toList());
      }
      locals.put(term, generated.save(syntax.valueType(term.dtype())));
    }
    return requireNonNull(locals.get(term));
  }
}
