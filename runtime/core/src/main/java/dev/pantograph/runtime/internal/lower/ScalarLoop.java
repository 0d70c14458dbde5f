package dev.pantograph.runtime.internal.lower;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.build.Simplifier;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Broadcast;
import dev.pantograph.graph.internal.op.Check;
import dev.pantograph.graph.internal.op.Concat;
import dev.pantograph.graph.internal.op.Conditional;
import dev.pantograph.graph.internal.op.Constant;
import dev.pantograph.graph.internal.op.Elementwise;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.If;
import dev.pantograph.graph.internal.op.MatMul;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Pad;
import dev.pantograph.graph.internal.op.Reduce;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.op.Reshape;
import dev.pantograph.graph.internal.op.Select;
import dev.pantograph.graph.internal.op.Slice;
import dev.pantograph.graph.internal.op.Transpose;
import dev.pantograph.graph.internal.op.While;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.runtime.internal.kernel.Array;
import dev.pantograph.runtime.internal.kernel.KernelWriter;
import dev.pantograph.runtime.internal.kernel.Launch;
import dev.pantograph.runtime.internal.kernel.Term;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A loop over a few scalars, with its branches and inner loops, as one kernel that keeps them in
 * variables. The kernel takes the loop's inputs and then its results, and has one work item.
 */
public final class ScalarLoop {
  /** The most elements in a tensor that is held in variables. Larger ones are faster in vectors. */
  private static final int MAX_ELEMENTS = 16;

  /** The most elements that one loop may compute in all its code. */
  private static final int MAX_TERMS = 1024;

  private static final Set<DType> DTYPES =
      EnumSet.of(DType.BOOL, DType.INT32, DType.INT64, DType.FLOAT32, DType.FLOAT64);

  /** The loop has something that this cannot write. */
  private static final class Unsuitable extends RuntimeException {
    private static final long serialVersionUID = 1;

    Unsuitable() {
      super(null, null, false, false);
    }
  }

  private final KernelWriter code;
  private int terms;

  private ScalarLoop(List<DType> arguments) {
    code = new KernelWriter(arguments);
  }

  /** Null unless all that the loop computes is small, and it has no effects but checks. */
  public static @Nullable Launch lower(While loop, List<ValueType> types) {
    if (!types.stream().allMatch(ScalarLoop::isPlain)
        || !types.stream().limit(loop.stateSize()).allMatch(ScalarLoop::isSmall)) {
      return null;
    }
    List<TensorType> tensors = types.stream().map(TensorType.class::cast).toList();
    try {
      return new ScalarLoop(
              Stream.concat(tensors.stream(), tensors.stream().limit(loop.stateSize()))
                  .map(TensorType::dtype)
                  .toList())
          .write(loop, tensors);
    } catch (Unsuitable | PantographException e) {
      // An op that is certain to fail may be in a branch that is never taken.
      return null;
    }
  }

  private static boolean isPlain(ValueType type) {
    return type instanceof TensorType tensor
        && tensor.isStatic()
        && DTYPES.contains(tensor.dtype());
  }

  private static boolean isSmall(ValueType type) {
    return isPlain(type) && ((TensorType) type).shape().elementCount() <= MAX_ELEMENTS;
  }

  private static void need(boolean condition) {
    if (!condition) {
      throw new Unsuitable();
    }
  }

  private Launch write(While loop, List<TensorType> types) {
    List<Elements> inputs = new ArrayList<>();
    for (TensorType type : types) {
      Array array = code.argument(inputs.size());
      inputs.add(
          isSmall(type)
              ? each(type, i -> array.at(Term.of(i)))
              : new Elements(type, List.of(), array));
    }
    int position = types.size();
    for (Elements result : repeat(loop, inputs)) {
      Array array = code.argument(position++);
      IntStream.range(0, result.terms().size())
          .forEach(i -> code.store(array, Term.of(i), result.terms().get(i)));
    }
    return code.finish(1, 0);
  }

  /** A tensor in new variables. */
  private Elements each(TensorType type, IntFunction<Term> element) {
    need(isSmall(type));
    terms += HostArray.sizeOf(type);
    need(terms <= MAX_TERMS);
    return new Elements(
        type, IntStream.range(0, HostArray.sizeOf(type)).mapToObj(element).map(code::let).toList());
  }

  private List<Elements> copies(List<Elements> values) {
    return values.stream().map(value -> each(value.type(), value.terms()::get)).toList();
  }

  private void assign(List<Elements> variables, List<Elements> values) {
    for (int i = 0; i < variables.size(); i++) {
      Elements value = values.get(i);
      need(value.type().equals(variables.get(i).type()));
      for (int j = 0; j < value.terms().size(); j++) {
        code.assign((Term.Var) variables.get(i).terms().get(j), value.terms().get(j));
      }
    }
  }

  private List<Elements> repeat(While loop, List<Elements> inputs) {
    List<Elements> state = copies(inputs.subList(0, loop.stateSize()));
    List<Elements> arguments =
        Stream.concat(state.stream(), inputs.stream().skip(state.size())).toList();
    // The copies are for a body that hands one part of the state on as another.
    code.repeat(
        () -> only(inline(loop.condition(), arguments).get(0)),
        () -> assign(state, copies(inline(loop.body(), arguments))));
    return state;
  }

  private static Term only(Elements scalar) {
    need(scalar.terms().size() == 1);
    return scalar.terms().get(0);
  }

  private List<Elements> inline(Graph region, List<Elements> arguments) {
    return Simplifier.simplify(region, arguments.stream().<ValueType>map(Elements::type).toList())
        .<Elements>evaluate(arguments, this::lower);
  }

  private List<Elements> lower(Node node, List<Elements> inputs) {
    Op op = node.op();
    if (op instanceof Constant constant && constant.value().dtype() == DType.STRING) {
      // Only a check can use it, and a kernel says nothing of why it fails.
      return List.of(new Elements(constant.value().type(), List.of()));
    }
    if (op instanceof Check) {
      code.failIf(only(inputs.get(0)).not());
      return List.of();
    }
    need(Operand.typesOf(node.results()).stream().allMatch(ScalarLoop::isSmall));
    if (op instanceof While loop) {
      return repeat(loop, inputs);
    }
    if (op instanceof Conditional) {
      List<Elements> results =
          node.results().stream()
              .map(Value::tensorType)
              .map(type -> each(type, i -> Term.of(type.dtype(), 0)))
              .toList();
      choose(
          op,
          0,
          only(inputs.get(0)),
          branch -> assign(results, inline(branch, inputs.subList(1, inputs.size()))));
      return results;
    }
    need(
        node.results().size() == 1
            && Operand.typesOf(node.inputs()).stream().allMatch(ScalarLoop::isPlain));
    return List.of(compute(node, inputs, node.result().tensorType()));
  }

  /** Runs the region that the selector picks, of those from {@code first} on. */
  private void choose(Op op, int first, Term selector, Consumer<Graph> run) {
    Graph region = op.regions().get(first);
    if (first == op.regions().size() - 1) {
      run.accept(region);
    } else {
      code.when(
          op instanceof If ? selector : selector.eq(selector.like(first)),
          () -> run.accept(region),
          () -> choose(op, first + 1, selector, run));
    }
  }

  private Elements compute(Node node, List<Elements> inputs, TensorType type) {
    Op op = node.op();
    if (op instanceof Constant constant) {
      return new Elements(
          type,
          IntStream.range(0, constant.value().size())
              .mapToObj(i -> Term.of(constant.value(), i))
              .toList());
    }
    if ((op instanceof Slice || op instanceof Gather)
        && (inputs.get(0).stored() != null || node.input(1).constant() == null)) {
      need(inputs.get(1).stored() == null);
      return op instanceof Gather gather
          ? gather(gather, inputs.get(0), inputs.get(1), type)
          : slice(inputs.get(0), inputs.get(1), type);
    }
    need(inputs.stream().allMatch(input -> input.stored() == null));
    if (op instanceof Elementwise elementwise) {
      List<Elements> operands =
          inputs.stream().map(input -> input.broadcastTo(type.shape())).toList();
      return each(
          type,
          i ->
              apply(
                  elementwise, operands.stream().map(operand -> operand.terms().get(i)).toList()));
    }
    if (op instanceof Reduce reduce) {
      List<Term> lines = inputs.get(0).withLast(reduce.axes()).terms();
      int length = lines.size() / Math.max(1, HostArray.sizeOf(type));
      return each(
          type,
          i ->
              fold(
                  reduce.kind(),
                  type.dtype(),
                  lines.subList(i * length, (i + 1) * length).stream()));
    }
    if (op instanceof MatMul product) {
      return multiply(product, inputs.get(0), inputs.get(1), type);
    }
    need(
        op instanceof Reshape
            || op instanceof Broadcast
            || op instanceof Transpose
            || op instanceof Slice
            || op instanceof Gather
            || op instanceof Pad
            || op instanceof Concat);
    int moved = op instanceof Concat ? inputs.size() : op instanceof Pad ? 2 : 1;
    List<HostArray> settings =
        node.inputs().stream().skip(moved).map(Value::constant).filter(Objects::nonNull).toList();
    need(moved + settings.size() == inputs.size());
    return Elements.moved(op, inputs.subList(0, moved), settings);
  }

  private Term apply(Elementwise op, List<Term> operands) {
    Term last = operands.get(operands.size() - 1);
    if (op instanceof Binary binary && binary.mayFail(last.dtype())) {
      code.failIf(binary == Binary.POW ? last.lt(last.like(0)) : last.eq(last.like(0)));
    }
    return operands.get(0).apply(op, operands.stream().skip(1).toArray(Term[]::new));
  }

  private static Term fold(Reduction kind, DType dtype, Stream<Term> line) {
    return line.reduce((total, next) -> total.apply(kind.combiner(), next))
        .orElseGet(() -> Term.of(kind.identity(dtype), 0));
  }

  private Elements multiply(MatMul op, Elements a, Elements b, TensorType type) {
    need(type.shape().rank() == 2);
    List<Term> rows = a.withLast(List.of(op.transposeLeft() ? 0 : 1)).terms();
    List<Term> columns = b.withLast(List.of(op.transposeRight() ? 1 : 0)).terms();
    int width = (int) type.shape().dim(1);
    int depth = (int) a.type().shape().dim(op.transposeLeft() ? 0 : 1);
    return each(
        type,
        i ->
            fold(
                Reduction.SUM,
                type.dtype(),
                IntStream.range(0, depth)
                    .mapToObj(
                        k ->
                            rows.get(i / width * depth + k)
                                .mul(columns.get(i % width * depth + k)))));
  }

  private Elements gather(Gather op, Elements x, Elements indices, TensorType type) {
    need(op.axis() == 0 && op.batchDims() == 0 && type.shape().elementCount() > 0);
    Lines lines = Lines.of(x.type().shape(), 0);
    int run = (int) lines.inner();
    Term last = code.size(lines.length()).add(-1);
    List<Term> rows =
        indices.terms().stream().map(index -> code.checkedIndex(index, last)).toList();
    return each(type, i -> element(x, rows.get(i / run).mul(Term.of(run)).add(i % run)));
  }

  private Elements slice(Elements x, Elements corner, TensorType type) {
    long[] whole = x.type().shape().toArray();
    long[] box = type.shape().toArray();
    List<Term> sizes = Arrays.stream(whole).mapToObj(code::size).toList();
    List<Term> begins =
        IntStream.range(0, box.length)
            .mapToObj(
                axis ->
                    code.checkedIndex(
                        corner.terms().get(axis), sizes.get(axis).add((int) -box[axis])))
            .toList();
    return each(
        type,
        i -> {
          Term offset = Term.of(0);
          for (int axis = 0; axis < box.length; axis++) {
            long within = i / Lines.product(box, axis + 1, box.length) % box[axis];
            offset = offset.mul(sizes.get(axis)).add(begins.get(axis).add((int) within));
          }
          return element(x, offset);
        });
  }

  /** The element at an offset that is known only when the kernel runs, and is then in range. */
  private Term element(Elements x, Term offset) {
    Array stored = x.stored();
    if (stored != null) {
      return stored.at(offset);
    }
    Term at = code.let(offset);
    Term chosen = Term.of(x.type().dtype(), 0);
    for (int i = 0; i < x.terms().size(); i++) {
      chosen = at.eq(Term.of(i)).apply(Select.WHERE, x.terms().get(i), chosen);
    }
    return chosen;
  }
}
