package dev.pantograph.runtime.internal.kernel;

import static java.util.stream.Collectors.joining;

import dev.pantograph.graph.internal.ir.GraphPrinter;
import dev.pantograph.graph.internal.op.Cast;
import java.util.List;
import java.util.stream.Stream;

/** A kernel as text, for people to read. */
final class KernelPrinter implements Stmt.Visitor, Term.Visitor<String> {
  private final StringBuilder text = new StringBuilder();
  private int depth;

  private KernelPrinter() {}

  static String print(Kernel kernel) {
    KernelPrinter printer = new KernelPrinter();
    printer.block(
        Stream.concat(
                kernel.arguments().stream().map(array -> name(array) + ": " + array.stored()),
                Stream.concat(Stream.of(Kernel.FROM, Kernel.TO), kernel.sizes().stream())
                    .map(printer::variable))
            .collect(joining(", ", "kernel(", ")")),
        kernel.body());
    return printer.text.toString();
  }

  private static String name(Array array) {
    return "a" + array.id();
  }

  private void line(String line) {
    text.append(line.indent(2 * depth));
  }

  private void block(String header, List<Stmt> body) {
    line(header + ":");
    depth++;
    body.forEach(statement -> statement.accept(this));
    depth--;
  }

  private String element(Array array, Term index) {
    return name(array) + "[" + index.accept(this) + "]";
  }

  @Override
  public void assign(Stmt.Assign statement) {
    line(variable(statement.name()) + " = " + statement.value().accept(this));
  }

  @Override
  public void store(Stmt.Store statement) {
    line(element(statement.array(), statement.index()) + " = " + statement.value().accept(this));
  }

  @Override
  public void copy(Stmt.Copy statement) {
    line(
        "copy %s from %s to %s"
            .formatted(
                statement.count().accept(this),
                element(statement.from(), statement.start()),
                element(statement.to(), statement.target())));
  }

  @Override
  public void allocate(Stmt.Allocate statement) {
    line(
        "scratch "
            + element(statement.array(), statement.length())
            + ": "
            + statement.array().stored());
  }

  @Override
  public void count(Stmt.For statement) {
    block(
        "for %s from %s to %s"
            .formatted(
                variable(statement.index()),
                statement.from().accept(this),
                statement.to().accept(this)),
        statement.body());
  }

  @Override
  public void branch(Stmt.If statement) {
    block("if " + statement.test().accept(this), statement.yes());
    if (!statement.no().isEmpty()) {
      block("else", statement.no());
    }
  }

  @Override
  public void repeat(Stmt.While statement) {
    block("repeat", statement.before());
    block("while " + statement.test().accept(this), statement.body());
  }

  @Override
  public void fail(Stmt.Fail statement) {
    line("fail");
  }

  @Override
  public String literal(Term.Literal term) {
    return term.value().toString();
  }

  @Override
  public String variable(Term.Var term) {
    return term.equals(Kernel.FROM) ? "from" : term.equals(Kernel.TO) ? "to" : "v" + term.id();
  }

  @Override
  public String apply(Term.Apply term) {
    return term.operands().stream()
        .map(operand -> operand.accept(this))
        .collect(
            joining(
                ", ",
                (term.op() instanceof Cast ? term.dtype() : GraphPrinter.name(term.op())) + "(",
                ")"));
  }

  @Override
  public String shift(Term.Shift term) {
    return "shift(" + term.value().accept(this) + ", " + term.count() + ")";
  }

  @Override
  public String load(Term.Load term) {
    return element(term.array(), term.index());
  }
}
