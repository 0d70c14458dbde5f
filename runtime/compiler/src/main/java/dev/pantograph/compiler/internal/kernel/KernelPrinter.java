package dev.pantograph.compiler.internal.kernel;

import static java.util.stream.Collectors.joining;

import dev.pantograph.graph.internal.ir.GraphPrinter;
import dev.pantograph.graph.internal.op.Cast;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/** A kernel as text, for people to read. */
final class KernelPrinter implements Stmt.Visitor, Term.Visitor<String> {
  private static final List<String> BUILT_IN = List.of("from", "to", "thread", "site");
  private final StringBuilder text = new StringBuilder();
  private int depth;

  private KernelPrinter() {}

  static String print(Kernel kernel) {
    KernelPrinter printer = new KernelPrinter();
    printer.block(
        Stream.concat(
                kernel.arrays().stream().map(array -> name(array) + ": " + array.stored()),
                kernel.scalars().stream().map(printer::variable))
            .collect(joining(", ", "kernel(", ")")),
        kernel.body());
    return printer.text.toString();
  }

  private static String name(Array array) {
    return (array.id() < 0 ? "own" : "a") + Math.abs(array.id());
  }

  private static String name(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT);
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

  private String show(Term term) {
    return term.accept(this);
  }

  private String list(List<Term> terms) {
    return terms.stream().map(this::show).collect(joining(", ", "(", ")"));
  }

  @Override
  public void assign(Stmt.Assign statement) {
    line(show(statement.name()) + " = " + show(statement.value()));
  }

  @Override
  public void store(Stmt.Store statement) {
    line(show(statement.element()) + " = " + show(statement.value()));
  }

  @Override
  public void accumulate(Stmt.Accumulate statement) {
    line(show(statement.total()) + " " + name(statement.kind()) + "= " + show(statement.value()));
  }

  @Override
  public void copy(Stmt.Copy statement) {
    line("copy" + list(statement.terms()));
  }

  @Override
  public void loadRun(Stmt.LoadRun statement) {
    line(list(List.copyOf(statement.names())) + " = run at " + show(statement.first()));
  }

  @Override
  public void storeRun(Stmt.StoreRun statement) {
    line("run at " + show(statement.first()) + " = " + list(statement.values()));
  }

  @Override
  public void declare(Stmt.Declare statement) {
    line(
        "%s %s[%d]: %s"
            .formatted(
                statement.shared() ? "shared" : "private",
                name(statement.array()),
                statement.length(),
                statement.array().stored()));
  }

  @Override
  public void count(Stmt.For statement) {
    block(
        "for %s from %s to %s%s"
            .formatted(
                show(statement.index()),
                show(statement.from()),
                show(statement.to()),
                statement.spread() == Stmt.Spread.SERIAL ? "" : " as " + name(statement.spread())),
        statement.body());
  }

  @Override
  public void branch(Stmt.If statement) {
    block("if " + show(statement.test()), statement.yes());
    if (!statement.no().isEmpty()) {
      block("else", statement.no());
    }
  }

  @Override
  public void repeat(Stmt.While statement) {
    block("repeat", statement.before());
    block("while " + show(statement.test()), statement.body());
  }

  @Override
  public void call(Stmt.Call statement) {
    line("call" + list(statement.terms()) + " of " + statement.loop());
  }

  @Override
  public void fail(Stmt.Fail statement) {
    line("fail" + list(statement.terms()));
  }

  @Override
  public void barrier(Stmt.Barrier statement) {
    line("barrier");
  }

  @Override
  public String literal(Term.Literal term) {
    return term.value().toString();
  }

  @Override
  public String variable(Term.Var term) {
    return term.id() < BUILT_IN.size() ? BUILT_IN.get(term.id()) : "v" + term.id();
  }

  @Override
  public String apply(Term.Apply term) {
    return (term.op() instanceof Cast ? term.dtype() : GraphPrinter.name(term.op()))
        + list(term.operands());
  }

  @Override
  public String machine(Term.Machine term) {
    return name(term.op()) + list(term.operands());
  }

  @Override
  public String load(Term.Load term) {
    return name(term.array()) + "[" + show(term.index()) + "]";
  }
}
