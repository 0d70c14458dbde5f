package dev.pantograph.compiler.internal.kernel;

import dev.pantograph.graph.DType;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Builds a kernel in the order in which it reads. Java lambdas stand for its blocks. */
public class KernelWriter {
  private final List<Array> arrays = new ArrayList<>();
  private final List<Term.Var> scalars = new ArrayList<>();
  private List<Stmt> block = new ArrayList<>();
  private int variables = Kernel.FIRST_SITE.id() + 1;
  private int declared;

  /** The next array that the kernel takes. */
  public final Array arrayArgument(DType stored) {
    Array array = new Array(arrays.size(), stored);
    arrays.add(array);
    return array;
  }

  public final Term.Var scalarArgument(DType dtype) {
    Term.Var scalar = variable(dtype);
    scalars.add(scalar);
    return scalar;
  }

  /** A variable that has yet to be assigned. */
  public final Term.Var variable(DType dtype) {
    return new Term.Var(variables++, dtype);
  }

  /** A new variable with this value, which may be assigned again. */
  public final Term.Var variable(Term value) {
    Term.Var name = variable(value.dtype());
    assign(name, value);
    return name;
  }

  /** The value, computed once. */
  public final Term let(Term value) {
    return value.operands().isEmpty() ? value : variable(value);
  }

  public final void add(Stmt statement) {
    block.add(statement);
  }

  public final void assign(Term.Var name, Term value) {
    add(new Stmt.Assign(name, value));
  }

  public final void store(Term.Load element, Term value) {
    add(new Stmt.Store(element, value));
  }

  /** Neighbouring elements. See {@link Stmt.LoadRun}. */
  public final List<Term> loadRun(Term.Load first, int length) {
    if (length == 1) {
      return List.of(let(first));
    }
    List<Term.Var> names = Stream.generate(() -> variable(first.dtype())).limit(length).toList();
    add(new Stmt.LoadRun(names, first));
    return List.copyOf(names);
  }

  public final void storeRun(Term.Load first, List<Term> values) {
    add(
        values.size() == 1
            ? new Stmt.Store(first, values.get(0))
            : new Stmt.StoreRun(first, List.copyOf(values)));
  }

  public final Array declare(DType dtype, int length, boolean shared) {
    Array array = new Array(--declared, dtype);
    add(new Stmt.Declare(array, length, shared));
    return array;
  }

  public final void forEach(Term from, Term to, Stmt.Spread spread, Consumer<Term> body) {
    if (from.is(0) && to.is(1)) {
      body.accept(from);
      return;
    }
    Term.Var index = variable(DType.INT32);
    add(new Stmt.For(index, from, to, spread, nested(() -> body.accept(index))));
  }

  /** Counts from 0, one after another. */
  public final void forEach(Term count, Consumer<Term> body) {
    forEach(Term.of(0), count, Stmt.Spread.SERIAL, body);
  }

  /** Counts from 0, in a loop whose turns are written out. */
  public final void unrolled(int count, Consumer<Term> body) {
    forEach(Term.of(0), Term.of(count), Stmt.Spread.UNROLLED, body);
  }

  public final void barrier() {
    add(new Stmt.Barrier());
  }

  public final void forEachItem(Consumer<Term> body) {
    forEach(Kernel.FROM, Kernel.TO, Stmt.Spread.ITEMS, body);
  }

  /**
   * The same for items that fill work-groups. {@code body} is given a group's number, and an item's
   * place in it.
   */
  public final void forEachInGroups(BiConsumer<Term, Term> body) {
    forEach(
        Kernel.FROM,
        Kernel.TO,
        Stmt.Spread.WORK_GROUPS,
        group -> body.accept(group, Kernel.THREAD));
  }

  public final void when(Term test, Runnable yes) {
    when(test, yes, () -> {});
  }

  public final void when(Term test, Runnable yes, Runnable no) {
    add(new Stmt.If(test, nested(yes), nested(no)));
  }

  /** {@code test} may write statements, which run before each test. */
  public final void repeat(boolean cancellable, Supplier<Term> test, Runnable body) {
    Term.Var holds = variable(DType.BOOL);
    add(new Stmt.While(nested(() -> assign(holds, test.get())), holds, nested(body), cancellable));
  }

  /** The coordinates along some axes of an index that runs over just those. */
  public final List<Term> unravel(Term index, List<Term> sizes) {
    Term[] coordinates = new Term[sizes.size()];
    Term rest = index;
    for (int axis = coordinates.length - 1; axis >= 0; axis--) {
      boolean outermost = sizes.subList(0, axis).stream().allMatch(size -> size.is(1));
      Term outer = outermost || rest.is(0) ? Term.of(0) : let(rest.div(sizes.get(axis)));
      coordinates[axis] =
          sizes.get(axis).is(1) ? Term.of(0) : let(rest.sub(outer.mul(sizes.get(axis))));
      rest = outer;
    }
    return List.of(coordinates);
  }

  /** The statements that {@code body} writes, which are not added. */
  public final List<Stmt> nested(Runnable body) {
    List<Stmt> outer = block;
    block = new ArrayList<>();
    body.run();
    List<Stmt> inner = List.copyOf(block);
    block = outer;
    return inner;
  }

  public final Kernel kernel() {
    return new Kernel(arrays, scalars, block);
  }
}
