package dev.pantograph.compiler.internal.kernel;

import dev.pantograph.graph.internal.op.Reduction;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * One statement of a kernel. An element that is written is named by the load that would read it.
 */
public sealed interface Stmt {
  void accept(Visitor visitor);

  /** The elements that it writes, or where it starts to. */
  default List<Term.Load> targets() {
    return List.of();
  }

  /** The terms that stand in the statement itself. */
  default List<Term> terms() {
    return List.of();
  }

  default List<List<Stmt>> blocks() {
    return List.of();
  }

  /** These statements and all that are nested in them. */
  static Stream<Stmt> within(List<Stmt> block) {
    List<Stmt> all = new ArrayList<>(block);
    for (int i = 0; i < all.size(); i++) {
      all.get(i).blocks().forEach(all::addAll);
    }
    return all.stream();
  }

  /** A pass over statements. */
  interface Visitor {
    void assign(Assign statement);

    void store(Store statement);

    void accumulate(Accumulate statement);

    void copy(Copy statement);

    void loadRun(LoadRun statement);

    void storeRun(StoreRun statement);

    void declare(Declare statement);

    void count(For statement);

    void branch(If statement);

    void repeat(While statement);

    void call(Call statement);

    void fail(Fail statement);

    void barrier(Barrier statement);
  }

  /** How the turns of a loop are run. */
  enum Spread {
    SERIAL,
    /** The count is a literal, and arrays that the index picks from should stay in registers. */
    UNROLLED,
    /** As the lanes of vectors. The body is straight-line code. */
    LANES,
    /** As the kernel's work items, in any order and on any thread. */
    ITEMS,
    /**
     * As work-groups. All work items of one run the body for the same index, and may meet at
     * barriers.
     */
    WORK_GROUPS
  }

  /**
   * Gives a variable a value. Its first assignment comes before every use, in the same block or one
   * around it.
   */
  record Assign(Term.Var name, Term value) implements Stmt {
    @Override
    public void accept(Visitor visitor) {
      visitor.assign(this);
    }

    @Override
    public List<Term> terms() {
      return List.of(value);
    }
  }

  /** Writes an element. A narrow array rounds or wraps the value. */
  record Store(Term.Load element, Term value) implements Stmt {
    @Override
    public void accept(Visitor visitor) {
      visitor.store(this);
    }

    @Override
    public List<Term.Load> targets() {
      return List.of(element);
    }

    @Override
    public List<Term> terms() {
      return List.of(element, value);
    }
  }

  /**
   * Combines the values of all turns of the loop around it, and then those with an element, in the
   * order that {@link Lanes} lays down.
   *
   * @param room where the scratch starts that partial results may use
   */
  record Accumulate(Term.Load total, Reduction kind, Term value, Term.Load room) implements Stmt {
    @Override
    public void accept(Visitor visitor) {
      visitor.accumulate(this);
    }

    @Override
    public List<Term.Load> targets() {
      return List.of(total, room);
    }

    @Override
    public List<Term> terms() {
      return List.of(total, value, room);
    }
  }

  /** Moves a run of elements between arrays of one dtype, and keeps their bits. */
  record Copy(Term.Load from, Term.Load to, Term count) implements Stmt {
    @Override
    public void accept(Visitor visitor) {
      visitor.copy(this);
    }

    @Override
    public List<Term.Load> targets() {
      return List.of(to);
    }

    @Override
    public List<Term> terms() {
      return List.of(from, to, count);
    }
  }

  /**
   * Gives variables neighbouring elements, in one access to memory that is not a work item's own.
   * There are two or four, and the first one's index is a multiple of that.
   */
  record LoadRun(List<Term.Var> names, Term.Load first) implements Stmt {
    @Override
    public void accept(Visitor visitor) {
      visitor.loadRun(this);
    }

    @Override
    public List<Term> terms() {
      return List.of(first);
    }
  }

  /** The reverse of a {@link LoadRun}. A narrow array rounds or wraps the values. */
  record StoreRun(Term.Load first, List<Term> values) implements Stmt {
    @Override
    public void accept(Visitor visitor) {
      visitor.storeRun(this);
    }

    @Override
    public List<Term.Load> targets() {
      return List.of(first);
    }

    @Override
    public List<Term> terms() {
      return Stream.concat(Stream.of(first), values.stream()).toList();
    }
  }

  /** Makes an array of a work item's own, or one that its work-group shares. */
  record Declare(Array array, int length, boolean shared) implements Stmt {
    @Override
    public void accept(Visitor visitor) {
      visitor.declare(this);
    }
  }

  /** Runs the body for each int32 from {@code from} up to {@code to}, which are evaluated once. */
  record For(Term.Var index, Term from, Term to, Spread spread, List<Stmt> body) implements Stmt {
    @Override
    public void accept(Visitor visitor) {
      visitor.count(this);
    }

    @Override
    public List<Term> terms() {
      return List.of(from, to);
    }

    @Override
    public List<List<Stmt>> blocks() {
      return List.of(body);
    }
  }

  /** Runs one of two blocks. */
  record If(Term test, List<Stmt> yes, List<Stmt> no) implements Stmt {
    @Override
    public void accept(Visitor visitor) {
      visitor.branch(this);
    }

    @Override
    public List<Term> terms() {
      return List.of(test);
    }

    @Override
    public List<List<Stmt>> blocks() {
      return List.of(yes, no);
    }
  }

  /**
   * Repeats {@code before}, the test and the body until the test fails.
   *
   * @param cancellable whether it may be endless, and so must watch for the call's cancellation
   */
  record While(List<Stmt> before, Term test, List<Stmt> body, boolean cancellable) implements Stmt {
    @Override
    public void accept(Visitor visitor) {
      visitor.repeat(this);
    }

    @Override
    public List<Term> terms() {
      return List.of(test);
    }

    @Override
    public List<List<Stmt>> blocks() {
      return List.of(before, body);
    }
  }

  /**
   * Runs a loop over rows and lanes that is a kernel of its own, so that all who need that loop
   * share its machine code.
   *
   * @param arrays the start of each array that is passed
   * @param scalars the first of which is the number of rows
   * @param width the number of lanes if that is fixed and there are many rows; otherwise 0
   */
  record Call(Kernel loop, List<Term.Load> arrays, List<Term> scalars, Term lanes, int width)
      implements Stmt {
    @Override
    public void accept(Visitor visitor) {
      visitor.call(this);
    }

    @Override
    public List<Term> terms() {
      return Stream.of(arrays, scalars, List.of(lanes)).<Term>flatMap(List::stream).toList();
    }
  }

  /**
   * Reports a bad operand. The kernel may stop there, or go on to give results that nobody uses.
   *
   * @param site which of its launch's failures this is
   * @param detail an int64 for the message
   */
  record Fail(Term site, Term detail) implements Stmt {
    @Override
    public void accept(Visitor visitor) {
      visitor.fail(this);
    }

    @Override
    public List<Term> terms() {
      return List.of(site, detail);
    }
  }

  /** Waits for the rest of the work-group, and sees what it has written to shared arrays. */
  record Barrier() implements Stmt {
    @Override
    public void accept(Visitor visitor) {
      visitor.barrier(this);
    }
  }
}
