package dev.pantograph.runtime.internal.kernel;

import java.util.List;

/** One statement of a kernel. */
public sealed interface Stmt {
  void accept(Visitor visitor);

  /** A pass over statements. */
  interface Visitor {
    void assign(Assign statement);

    void store(Store statement);

    void copy(Copy statement);

    void allocate(Allocate statement);

    void count(For statement);

    void branch(If statement);

    void repeat(While statement);

    void fail(Fail statement);
  }

  /** Gives a variable a value. Its first assignment comes before every use. */
  record Assign(Term.Var name, Term value) implements Stmt {
    @Override
    public void accept(Visitor visitor) {
      visitor.assign(this);
    }
  }

  /** Writes an element. A narrow array rounds or wraps the value. */
  record Store(Array array, Term index, Term value) implements Stmt {
    @Override
    public void accept(Visitor visitor) {
      visitor.store(this);
    }
  }

  /** Moves a run of elements between arrays of one dtype, and keeps their bits. */
  record Copy(Array from, Term start, Array to, Term target, Term count) implements Stmt {
    @Override
    public void accept(Visitor visitor) {
      visitor.copy(this);
    }
  }

  /** Makes a scratch array, whose elements must be written before they are read. */
  record Allocate(Array array, Term length) implements Stmt {
    @Override
    public void accept(Visitor visitor) {
      visitor.allocate(this);
    }
  }

  /** Runs the body for each int32 from {@code from} up to {@code to}, which are evaluated once. */
  record For(Term.Var index, Term from, Term to, List<Stmt> body) implements Stmt {
    @Override
    public void accept(Visitor visitor) {
      visitor.count(this);
    }
  }

  /** Runs one of two blocks. */
  record If(Term test, List<Stmt> yes, List<Stmt> no) implements Stmt {
    @Override
    public void accept(Visitor visitor) {
      visitor.branch(this);
    }
  }

  /**
   * Repeats {@code before}, the test and the body until the test fails or the call is cancelled.
   */
  record While(List<Stmt> before, Term test, List<Stmt> body) implements Stmt {
    @Override
    public void accept(Visitor visitor) {
      visitor.repeat(this);
    }
  }

  /** Ends the kernel because an operand is bad. Its caller finds out which, and how to say so. */
  record Fail() implements Stmt {
    @Override
    public void accept(Visitor visitor) {
      visitor.fail(this);
    }
  }
}
