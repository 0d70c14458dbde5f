package dev.pantograph.runtime.internal.codegen;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.Cancellation;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.runtime.internal.device.RecentlyUsed;
import dev.pantograph.runtime.internal.kernel.Array;
import dev.pantograph.runtime.internal.kernel.Kernel;
import dev.pantograph.runtime.internal.kernel.Stmt;
import dev.pantograph.runtime.internal.kernel.Term;
import dev.pantograph.runtime.internal.loop.Instruction;
import dev.pantograph.runtime.internal.loop.Loop;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.objectweb.asm.Label;
import org.objectweb.asm.Type;
import org.objectweb.asm.commons.GeneratorAdapter;
import org.objectweb.asm.commons.Method;

/**
 * Prints a {@link Kernel} as one method of plain bytecode. Each term leaves its value on the stack.
 */
public final class KernelEmitter implements Stmt.Visitor, Term.Visitor<Type> {
  /** HotSpot never compiles a longer method. */
  private static final int MAX_BYTES = 8000;

  /** How many turns of a kernel's loops share one look at whether the call is cancelled. */
  private static final int TURNS_PER_POLL = 1 << 12;

  private static final RecentlyUsed<Kernel, Optional<KernelBody>> CACHE = new RecentlyUsed<>(512);

  private final GeneratedClass<KernelBody> generated =
      new GeneratedClass<>("Kernel", KernelBody.class);
  private final GeneratorAdapter code = generated.code;
  private final ScalarSyntax syntax = new ScalarSyntax(code);

  /** The local variable of each array, and of each of the kernel's variables. */
  private final Map<Array, Integer> arrays = new HashMap<>();

  private final Map<Term.Var, Integer> locals = new HashMap<>();
  private final int turnsToPoll;

  private KernelEmitter(Kernel kernel) {
    for (Array array : kernel.arguments()) {
      code.loadArg(0);
      code.push(array.id());
      code.arrayLoad(Type.getType(Object.class));
      code.checkCast(GeneratedClass.arrayOf(array.stored()));
      arrays.put(array, generated.save(GeneratedClass.arrayOf(array.stored())));
    }
    for (int i = 0; i < kernel.sizes().size(); i++) {
      code.loadArg(1);
      code.push(i);
      code.arrayLoad(Type.INT_TYPE);
      code.storeLocal(local(kernel.sizes().get(i)));
    }
    code.loadArg(2);
    code.storeLocal(local(Kernel.FROM));
    code.loadArg(3);
    code.storeLocal(local(Kernel.TO));
    code.push(0);
    turnsToPoll = generated.save(Type.INT_TYPE);
  }

  /**
   * Empty if the kernel is too long to be fast. Recent kernels keep their code, and so stay warm.
   */
  public static Optional<KernelBody> compile(Kernel kernel) {
    return CACHE.get(kernel, key -> new KernelEmitter(key).emit(key));
  }

  private Optional<KernelBody> emit(Kernel kernel) {
    block(kernel.body());
    code.push(true);
    return code.mark().getOffset() < MAX_BYTES
        ? Optional.of(generated.instantiate())
        : Optional.empty();
  }

  private void block(List<Stmt> statements) {
    statements.forEach(statement -> statement.accept(this));
  }

  private int local(Term.Var name) {
    return locals.computeIfAbsent(name, key -> code.newLocal(GeneratedClass.typeOf(key.dtype())));
  }

  /** A local variable that holds a term's value. */
  private int held(Term term) {
    return term instanceof Term.Var name ? local(name) : generated.save(term.accept(this));
  }

  private void pushAddress(Array array, Term index) {
    code.loadLocal(requireNonNull(arrays.get(array)));
    index.accept(this);
  }

  @Override
  public void assign(Stmt.Assign statement) {
    statement.value().accept(this);
    code.storeLocal(local(statement.name()));
  }

  @Override
  public void store(Stmt.Store statement) {
    DType stored = statement.array().stored();
    pushAddress(statement.array(), statement.index());
    statement.value().accept(this);
    syntax.convert(statement.value().dtype(), stored == DType.UINT64 ? DType.INT64 : stored);
    code.arrayStore(GeneratedClass.typeOf(stored));
  }

  @Override
  public void copy(Stmt.Copy statement) {
    if (statement.count().equals(Term.of(1))) {
      Type element = GeneratedClass.typeOf(statement.to().stored());
      pushAddress(statement.to(), statement.target());
      pushAddress(statement.from(), statement.start());
      code.arrayLoad(element);
      code.arrayStore(element);
    } else {
      pushAddress(statement.from(), statement.start());
      pushAddress(statement.to(), statement.target());
      statement.count().accept(this);
      code.invokeStatic(
          Type.getType(System.class),
          Method.getMethod("void arraycopy(Object, int, Object, int, int)"));
    }
  }

  @Override
  public void allocate(Stmt.Allocate statement) {
    statement.length().accept(this);
    code.newArray(GeneratedClass.typeOf(statement.array().stored()));
    arrays.put(
        statement.array(), generated.save(GeneratedClass.arrayOf(statement.array().stored())));
  }

  @Override
  public void count(Stmt.For statement) {
    int limit = generated.save(statement.to().accept(this));
    assign(new Stmt.Assign(statement.index(), statement.from()));
    generated.loop(
        local(statement.index()), () -> code.loadLocal(limit), 1, () -> block(statement.body()));
  }

  @Override
  public void branch(Stmt.If statement) {
    Label otherwise = code.newLabel();
    Label end = code.newLabel();
    jump(statement.test(), false, otherwise);
    block(statement.yes());
    code.goTo(end);
    code.mark(otherwise);
    block(statement.no());
    code.mark(end);
  }

  /** Jumps if a boolean term has this value, and makes no boolean of a comparison on the way. */
  private void jump(Term test, boolean value, Label target) {
    if (test instanceof Term.Apply apply && apply.op() == Unary.NOT) {
      jump(apply.operands().get(0), !value, target);
    } else if (test instanceof Term.Apply apply && apply.op() instanceof Compare compare) {
      Label past = code.newLabel();
      apply.operands().forEach(operand -> operand.accept(this));
      syntax.jumpIf(compare, apply.operands().get(0).dtype(), value ? target : past);
      if (!value) {
        code.goTo(target);
      }
      code.mark(past);
    } else {
      test.accept(this);
      code.ifZCmp(value ? GeneratorAdapter.NE : GeneratorAdapter.EQ, target);
    }
  }

  @Override
  public void repeat(Stmt.While statement) {
    Label start = code.mark();
    Label end = code.newLabel();
    block(statement.before());
    jump(statement.test(), false, end);
    block(statement.body());
    code.iinc(turnsToPoll, -1);
    code.loadLocal(turnsToPoll);
    code.ifZCmp(GeneratorAdapter.GE, start);
    Type cancellation = Type.getType(Cancellation.class);
    code.invokeStatic(cancellation, new Method("current", cancellation, new Type[0]));
    code.invokeVirtual(cancellation, Method.getMethod("void poll()"));
    code.push(TURNS_PER_POLL);
    code.storeLocal(turnsToPoll);
    code.goTo(start);
    code.mark(end);
  }

  @Override
  public void fail(Stmt.Fail statement) {
    code.push(false);
    code.returnValue();
  }

  @Override
  public Type literal(Term.Literal term) {
    syntax.push(term.dtype(), term.value());
    return GeneratedClass.typeOf(term.dtype());
  }

  @Override
  public Type variable(Term.Var term) {
    code.loadLocal(local(term));
    return GeneratedClass.typeOf(term.dtype());
  }

  @Override
  public Type apply(Term.Apply term) {
    List<Term> operands = term.operands();
    DType operand = operands.get(operands.size() - 1).dtype();
    Loop formula = Expansion.of(term.op(), operand);
    Runnable direct = syntax.onStack(term.op(), operand, true);
    if (formula != null) {
      pushResult(formula, held(operands.get(0)));
    } else if (direct != null) {
      operands.forEach(each -> each.accept(this));
      direct.run();
    } else {
      syntax.apply(term.op(), operand, operands.stream().map(this::held).toList());
    }
    return GeneratedClass.typeOf(term.dtype());
  }

  /** Computes a formula of one operand. */
  private void pushResult(Loop formula, int operand) {
    List<Integer> values = new ArrayList<>(List.of(operand));
    for (Instruction instruction : formula.body().subList(1, formula.body().size())) {
      List<Integer> arguments = instruction.arguments().stream().map(values::get).toList();
      if (instruction instanceof Instruction.Store) {
        code.loadLocal(arguments.get(0));
        return;
      }
      if (instruction instanceof Instruction.Literal literal) {
        syntax.push(literal.dtype(), literal.value());
      } else {
        syntax.compute(formula.body(), instruction, arguments);
      }
      values.add(generated.save(GeneratedClass.typeOf(instruction.dtype())));
    }
  }

  @Override
  public Type shift(Term.Shift term) {
    Type type = term.value().accept(this);
    code.push(Math.abs(term.count()));
    code.math(term.count() < 0 ? GeneratorAdapter.USHR : GeneratorAdapter.SHL, type);
    return type;
  }

  @Override
  public Type load(Term.Load term) {
    DType stored = term.array().stored();
    pushAddress(term.array(), term.index());
    code.arrayLoad(GeneratedClass.typeOf(stored));
    syntax.convert(stored == DType.UINT64 ? DType.INT64 : stored, term.dtype());
    return GeneratedClass.typeOf(term.dtype());
  }
}
