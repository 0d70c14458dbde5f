package dev.pantograph.compiler.internal.kernel;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/**
 * Writes statements into another kernel, with new variables, and with other terms for their
 * arguments and elements.
 */
public final class Transcriber implements Stmt.Visitor {
  private final KernelWriter code;
  private final Map<Term.Var, Term> variables;
  private final Function<Term.Load, Term> elements;

  /**
   * @param arguments what stands for each variable that the statements do not assign
   * @param elements what stands for an element whose index has been transcribed. For one that is
   *     written, that is an element or a variable
   */
  public Transcriber(
      KernelWriter code, Map<Term.Var, Term> arguments, Function<Term.Load, Term> elements) {
    this.code = code;
    this.variables = new HashMap<>(arguments);
    this.elements = elements;
  }

  public void write(List<Stmt> block) {
    block.forEach(statement -> statement.accept(this));
  }

  private List<Stmt> nested(List<Stmt> block) {
    return code.nested(() -> write(block));
  }

  private Term term(Term term) {
    if (term instanceof Term.Var name) {
      return variables.computeIfAbsent(name, key -> code.variable(key.dtype()));
    }
    Term rebuilt = term.with(term.operands().stream().map(this::term).toList());
    return rebuilt instanceof Term.Load load && term instanceof Term.Load
        ? elements.apply(load)
        : rebuilt;
  }

  private Term.Load element(Term.Load element) {
    return (Term.Load) term(element);
  }

  @Override
  public void assign(Stmt.Assign statement) {
    Term value = term(statement.value());
    code.assign((Term.Var) term(statement.name()), value);
  }

  @Override
  public void store(Stmt.Store statement) {
    Term target = term(statement.element());
    if (target instanceof Term.Var name) {
      code.assign(name, term(statement.value()).cast(name.dtype()));
    } else {
      code.store((Term.Load) target, term(statement.value()));
    }
  }

  @Override
  public void accumulate(Stmt.Accumulate statement) {
    code.add(
        new Stmt.Accumulate(
            element(statement.total()),
            statement.kind(),
            term(statement.value()),
            element(statement.room())));
  }

  @Override
  public void copy(Stmt.Copy statement) {
    code.add(
        new Stmt.Copy(element(statement.from()), element(statement.to()), term(statement.count())));
  }

  /** Its elements may not be aligned where they go, so they are moved one by one. */
  @Override
  public void loadRun(Stmt.LoadRun statement) {
    for (int i = 0; i < statement.names().size(); i++) {
      assign(new Stmt.Assign(statement.names().get(i), statement.first().next(i)));
    }
  }

  @Override
  public void storeRun(Stmt.StoreRun statement) {
    for (int i = 0; i < statement.values().size(); i++) {
      store(new Stmt.Store(statement.first().next(i), statement.values().get(i)));
    }
  }

  @Override
  public void declare(Stmt.Declare statement) {
    code.add(statement);
  }

  @Override
  public void count(Stmt.For statement) {
    Term from = term(statement.from());
    Term to = term(statement.to());
    code.forEach(
        from,
        to,
        statement.spread() == Stmt.Spread.ITEMS ? Stmt.Spread.SERIAL : statement.spread(),
        index -> {
          variables.put(statement.index(), index);
          write(statement.body());
        });
  }

  @Override
  public void branch(Stmt.If statement) {
    code.add(new Stmt.If(term(statement.test()), nested(statement.yes()), nested(statement.no())));
  }

  @Override
  public void repeat(Stmt.While statement) {
    code.add(
        new Stmt.While(
            nested(statement.before()),
            term(statement.test()),
            nested(statement.body()),
            statement.cancellable()));
  }

  @Override
  public void call(Stmt.Call statement) {
    code.add(
        new Stmt.Call(
            statement.loop(),
            statement.arrays().stream().map(this::element).toList(),
            statement.scalars().stream().map(this::term).toList(),
            term(statement.lanes()),
            statement.width()));
  }

  @Override
  public void fail(Stmt.Fail statement) {
    code.add(new Stmt.Fail(term(statement.site()), term(statement.detail())));
  }

  @Override
  public void barrier(Stmt.Barrier statement) {
    code.add(statement);
  }
}
