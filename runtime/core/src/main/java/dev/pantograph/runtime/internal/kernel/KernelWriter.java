package dev.pantograph.runtime.internal.kernel;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Binary;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;

/** Builds a kernel in the order in which it reads. Java lambdas stand for its blocks. */
public final class KernelWriter {
  private final List<Array> arguments = new ArrayList<>();
  private final Map<Term.Var, Integer> sizes = new LinkedHashMap<>();
  private List<Stmt> block = new ArrayList<>();
  private int variables = Kernel.TO.id() + 1;
  private int arrays;

  /** Takes the dtypes of the arrays that a launch passes. */
  public KernelWriter(List<DType> dtypes) {
    dtypes.forEach(dtype -> arguments.add(new Array(arrays++, dtype)));
  }

  public Array argument(int position) {
    return arguments.get(position);
  }

  /** The last argument, which is the result of an op that has one. */
  public Array result() {
    return arguments.get(arguments.size() - 1);
  }

  /** A size that the launch passes. Only a 1 is written into the code, where it saves a loop. */
  public Term size(long value) {
    if (value == 1) {
      return Term.of(1);
    }
    Term.Var size = variable(DType.INT32);
    sizes.put(size, Math.toIntExact(value));
    return size;
  }

  /** A variable that has yet to be assigned. */
  public Term.Var variable(DType dtype) {
    return new Term.Var(variables++, dtype);
  }

  /** A new variable with this value. */
  public Term.Var let(Term value) {
    Term.Var name = variable(value.dtype());
    assign(name, value);
    return name;
  }

  public void assign(Term.Var name, Term value) {
    block.add(new Stmt.Assign(name, value));
  }

  public void store(Array array, Term index, Term value) {
    block.add(new Stmt.Store(array, index, value));
  }

  public void copy(Array from, Term start, Array to, Term target, Term count) {
    block.add(new Stmt.Copy(from, start, to, target, count));
  }

  public Array scratch(DType dtype, Term length) {
    Array array = new Array(arrays++, dtype);
    block.add(new Stmt.Allocate(array, length));
    return array;
  }

  public void forEach(Term from, Term to, Consumer<Term> body) {
    Term.Var index = variable(DType.INT32);
    block.add(new Stmt.For(index, from, to, nested(() -> body.accept(index))));
  }

  /** Counts from 0. */
  public void forEach(Term count, Consumer<Term> body) {
    if (count.equals(Term.of(1))) {
      body.accept(Term.of(0));
    } else {
      forEach(Term.of(0), count, body);
    }
  }

  public void forEachItem(Consumer<Term> body) {
    forEach(Kernel.FROM, Kernel.TO, body);
  }

  /**
   * Takes the work items as the cells of a table with so many columns, and divides only once.
   *
   * @param row writes what a row needs, and gives what to write for each of its columns
   */
  public void forEachCell(Term columns, Function<Term, Consumer<Term>> row) {
    forEach(
        Kernel.FROM.div(columns),
        Kernel.TO.add(-1).div(columns).add(1),
        index -> {
          Term first = let(index.mul(columns));
          forEach(
              Kernel.FROM.sub(first).apply(Binary.MAX, Term.of(0)),
              Kernel.TO.sub(first).apply(Binary.MIN, columns),
              row.apply(index));
        });
  }

  public void when(Term test, Runnable yes) {
    when(test, yes, () -> {});
  }

  public void when(Term test, Runnable yes, Runnable no) {
    block.add(new Stmt.If(test, nested(yes), nested(no)));
  }

  /** {@code test} may write statements, which run before each test. */
  public void repeat(Supplier<Term> test, Runnable body) {
    Term.Var holds = variable(DType.BOOL);
    block.add(new Stmt.While(nested(() -> assign(holds, test.get())), holds, nested(body)));
  }

  public void failIf(Term test) {
    when(test, () -> block.add(new Stmt.Fail()));
  }

  /** An integer of any width as an int32. The kernel fails unless it is from 0 to {@code last}. */
  public Term checkedIndex(Term index, Term last) {
    Term given = let(index);
    failIf(given.lt(given.like(0)));
    failIf(last.cast(given.dtype()).lt(given));
    return given.cast(DType.INT32);
  }

  private List<Stmt> nested(Runnable body) {
    List<Stmt> outer = block;
    block = new ArrayList<>();
    body.run();
    List<Stmt> inner = List.copyOf(block);
    block = outer;
    return inner;
  }

  /** See {@link Launch}. */
  public Launch finish(long items, long work) {
    return new Launch(
        new Kernel(arguments, List.copyOf(sizes.keySet()), block),
        List.copyOf(sizes.values()),
        Math.toIntExact(items),
        work);
  }
}
