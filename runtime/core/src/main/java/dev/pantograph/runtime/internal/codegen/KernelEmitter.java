package dev.pantograph.runtime.internal.codegen;

import static java.util.Objects.requireNonNull;

import dev.pantograph.compiler.internal.kernel.Array;
import dev.pantograph.compiler.internal.kernel.Kernel;
import dev.pantograph.compiler.internal.kernel.Stmt;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.Cancellation;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Unary;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.objectweb.asm.Label;
import org.objectweb.asm.Type;
import org.objectweb.asm.commons.GeneratorAdapter;
import org.objectweb.asm.commons.Method;

/** Prints a kernel's statements as plain bytecode. Each term leaves its value on the stack. */
sealed class KernelEmitter implements Stmt.Visitor, Term.Visitor<Type> permits StageEmitter {
  /** How many turns of a kernel's loops share one look at whether the call is cancelled. */
  private static final int TURNS_PER_POLL = 1 << 10;

  /**
   * A kernel that calls loops and has more scalars than this reads its integers where it uses them.
   * C2 would otherwise spend seconds on finding registers for them all, and compile nothing else
   * meanwhile.
   */
  private static final int MAX_UNPACKED = 32;

  private static final int ARRAYS = 0;
  private static final int ARGUMENTS = 1;
  private static final int LOOPS = 2;
  private static final List<Term.Var> PARAMETERS = List.of(Kernel.THREAD, Kernel.FROM, Kernel.TO);

  final GeneratedClass<KernelBody> generated;
  final GeneratorAdapter code;
  private final ScalarSyntax syntax;

  /** The local variable of each array, and of each of the kernel's variables. */
  private final Map<Array, Integer> arrays = new HashMap<>();

  private final Map<Term.Var, Integer> locals = new HashMap<>();
  private final List<Stmt.Call> calls = new ArrayList<>();

  /** The position of each scalar that stays among the arguments. */
  private final Map<Term.Var, Integer> packed = new HashMap<>();

  /**
   * The local variables of the arguments for a call, and of the turns that are left until the next
   * poll.
   */
  private int passed;

  private int turnsToPoll;

  /** Emits what unpacks the arguments. */
  KernelEmitter(GeneratedClass<KernelBody> generated, Kernel kernel) {
    this.generated = generated;
    code = generated.code;
    syntax = new ScalarSyntax(code);
    List<Stmt> all = Stmt.within(kernel.body()).toList();
    Set<Array> touched = new HashSet<>();
    int longestCall = 0;
    for (Stmt statement : all) {
      List<Term> terms = statement.terms();
      if (statement instanceof Stmt.Call call) {
        longestCall =
            Math.max(
                longestCall,
                call.arrays().size()
                    + call.scalars().stream()
                        .mapToInt(scalar -> GeneratedClass.typeOf(scalar.dtype()).getSize())
                        .sum());
        terms = terms.subList(call.arrays().size(), terms.size());
      }
      terms.forEach(
          term ->
              term.parts()
                  .forEach(
                      part -> {
                        if (part instanceof Term.Load load) {
                          touched.add(load.array());
                        }
                      }));
    }
    kernel.arrays().stream().filter(touched::contains).forEach(this::unpack);
    int position = kernel.arrays().size();
    boolean crowded = longestCall > 0 && kernel.scalars().size() > MAX_UNPACKED;
    for (Term.Var scalar : kernel.scalars()) {
      if (crowded && scalar.dtype() == DType.INT32) {
        packed.put(scalar, position++);
      } else {
        position = unpack(scalar, position);
      }
    }
    if (longestCall > 0) {
      code.push(longestCall);
      code.invokeStatic(Type.getType(CallArguments.class), Method.getMethod("int[] get(int)"));
      passed = generated.save(Type.getType(int[].class));
    }
    if (all.stream().anyMatch(Stmt.While.class::isInstance)) {
      code.push(0);
      turnsToPoll = generated.save(Type.INT_TYPE);
    }
  }

  /** For a method whose parameters are these arrays, and then these variables. */
  KernelEmitter(GeneratedClass<KernelBody> part, List<Array> used, List<Term.Var> free) {
    generated = part;
    code = part.code;
    syntax = new ScalarSyntax(code);
    int position = 0;
    for (Array array : used) {
      code.loadArg(position++);
      popArray(array);
    }
    for (Term.Var name : free) {
      code.loadArg(position++);
      code.storeLocal(local(name));
    }
  }

  private void pushArgument(int position) {
    code.loadArg(ARGUMENTS);
    code.push(position);
    code.arrayLoad(Type.INT_TYPE);
  }

  private void unpack(Array array) {
    code.loadArg(ARRAYS);
    pushArgument(array.id());
    code.arrayLoad(Type.getType(Object.class));
    popArray(array);
  }

  /** Makes the object on the stack an array's storage. */
  final void popArray(Array array) {
    code.checkCast(GeneratedClass.arrayOf(array.stored()));
    arrays.put(array, generated.save(GeneratedClass.arrayOf(array.stored())));
  }

  /** Gives the next position. */
  private int unpack(Term.Var scalar, int position) {
    int size = GeneratedClass.typeOf(scalar.dtype()).getSize();
    pushArgument(position);
    if (size == 2) {
      code.invokeStatic(Type.getType(Integer.class), Method.getMethod("long toUnsignedLong(int)"));
      pushArgument(position + 1);
      code.cast(Type.INT_TYPE, Type.LONG_TYPE);
      code.push(Integer.SIZE);
      code.math(GeneratorAdapter.SHL, Type.LONG_TYPE);
      code.math(GeneratorAdapter.OR, Type.LONG_TYPE);
    }
    if (scalar.dtype().isFloating()) {
      syntax.reinterpret(size == 2 ? DType.INT64 : DType.INT32);
    }
    code.storeLocal(local(scalar));
    return position + size;
  }

  /** In the order of the loops that the code expects. */
  List<Stmt.Call> calls() {
    return calls;
  }

  void block(List<Stmt> statements) {
    statements.forEach(statement -> statement.accept(this));
  }

  final int local(Term.Var name) {
    return locals.computeIfAbsent(name, key -> code.newLocal(GeneratedClass.typeOf(key.dtype())));
  }

  /** A local variable that holds a term's value. */
  int held(Term term) {
    return term instanceof Term.Var name && locals.containsKey(name)
        ? local(name)
        : generated.save(term.accept(this));
  }

  void pushArray(Array array) {
    code.loadLocal(requireNonNull(arrays.get(array)));
  }

  void pushAddress(Term.Load element) {
    pushArray(element.array());
    element.index().accept(this);
  }

  /** Emits a loop's control around what {@code body} emits. */
  void count(Stmt.For loop, int step, Runnable body) {
    int limit = generated.save(loop.to().accept(this));
    assign(new Stmt.Assign(loop.index(), loop.from()));
    generated.loop(local(loop.index()), () -> code.loadLocal(limit), step, body);
  }

  @Override
  public void count(Stmt.For statement) {
    count(statement, 1, () -> block(statement.body()));
  }

  @Override
  public void assign(Stmt.Assign statement) {
    statement.value().accept(this);
    code.storeLocal(local(statement.name()));
  }

  @Override
  public void store(Stmt.Store statement) {
    DType stored = statement.element().array().stored();
    pushAddress(statement.element());
    statement.value().accept(this);
    syntax.convert(statement.value().dtype(), stored == DType.UINT64 ? DType.INT64 : stored);
    code.arrayStore(GeneratedClass.typeOf(stored));
  }

  @Override
  public void copy(Stmt.Copy statement) {
    pushAddress(statement.from());
    pushAddress(statement.to());
    statement.count().accept(this);
    code.invokeStatic(
        Type.getType(System.class),
        Method.getMethod("void arraycopy(Object, int, Object, int, int)"));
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
    if (statement.cancellable()) {
      code.iinc(turnsToPoll, -1);
      code.loadLocal(turnsToPoll);
      code.ifZCmp(GeneratorAdapter.GE, start);
      Type cancellation = Type.getType(Cancellation.class);
      code.invokeStatic(cancellation, new Method("current", cancellation, new Type[0]));
      code.invokeVirtual(cancellation, Method.getMethod("void poll()"));
      code.push(TURNS_PER_POLL);
      code.storeLocal(turnsToPoll);
    }
    code.goTo(start);
    code.mark(end);
  }

  @Override
  public void call(Stmt.Call statement) {
    int position = 0;
    for (Term.Load start : statement.arrays()) {
      pass(position++, () -> pushArgument(start.array().id()));
    }
    for (Term scalar : statement.scalars()) {
      Term bits = scalar.dtype().isFloating() ? scalar.reinterpret() : scalar;
      for (Term word :
          bits.dtype() == DType.INT64
              ? List.of(bits.cast(DType.INT32), bits.shift(-Integer.SIZE).cast(DType.INT32))
              : List.of(bits)) {
        pass(position++, () -> word.accept(this));
      }
    }
    Type loop = Type.getType(SharedLoop.class);
    code.loadArg(LOOPS);
    code.push(calls.size());
    code.arrayLoad(loop);
    code.loadArg(ARRAYS);
    code.loadLocal(passed);
    code.loadArg(LOOPS);
    statement.lanes().accept(this);
    code.push(statement.width());
    code.invokeVirtual(
        loop,
        Method.getMethod("void run(Object[], int[], " + loop.getClassName() + "[], int, int)"));
    calls.add(statement);
  }

  private void pass(int position, Runnable value) {
    code.loadLocal(passed);
    code.push(position);
    value.run();
    code.arrayStore(Type.INT_TYPE);
  }

  @Override
  public void fail(Stmt.Fail statement) {
    Type failure = Type.getType(KernelFailure.class);
    code.newInstance(failure);
    code.dup();
    statement.terms().forEach(term -> term.accept(this));
    code.invokeConstructor(failure, Method.getMethod("void <init>(int, long)"));
    code.throwException();
  }

  @Override
  public void accumulate(Stmt.Accumulate statement) {
    throw new IllegalArgumentException("only the lanes of a shared loop accumulate");
  }

  @Override
  public void declare(Stmt.Declare statement) {
    throw new IllegalArgumentException("only the stages of a shared loop have arrays of their own");
  }

  @Override
  public void barrier(Stmt.Barrier statement) {
    throw forWorkGroups();
  }

  @Override
  public void loadRun(Stmt.LoadRun statement) {
    throw forWorkGroups();
  }

  @Override
  public void storeRun(Stmt.StoreRun statement) {
    throw forWorkGroups();
  }

  private static IllegalArgumentException forWorkGroups() {
    return new IllegalArgumentException(
        "this kernel was scheduled for work-groups, not for threads");
  }

  @Override
  public Type literal(Term.Literal term) {
    syntax.push(term.dtype(), term.value());
    return GeneratedClass.typeOf(term.dtype());
  }

  @Override
  public Type variable(Term.Var term) {
    Integer position = packed.get(term);
    if (position != null) {
      pushArgument(position);
      return Type.INT_TYPE;
    }
    if (term.equals(Kernel.FIRST_SITE)) {
      code.push(0);
    } else if (PARAMETERS.contains(term) && !locals.containsKey(term)) {
      code.loadArg(LOOPS + 1 + PARAMETERS.indexOf(term));
    } else {
      code.loadLocal(local(term));
    }
    return GeneratedClass.typeOf(term.dtype());
  }

  @Override
  public Type apply(Term.Apply term) {
    DType operand = term.operands().get(term.operands().size() - 1).dtype();
    return compute(
        term,
        syntax.onStack(term.op(), operand),
        operands -> syntax.apply(term.op(), operand, operands));
  }

  @Override
  public Type machine(Term.Machine term) {
    DType operand = term.operands().get(0).dtype();
    return compute(
        term,
        syntax.onStack(term.op(), operand),
        operands -> syntax.apply(term.op(), term.dtype(), operands, 0));
  }

  /** An op takes its operands from the stack if it can, and otherwise from local variables. */
  private Type compute(
      Term term, @Nullable Runnable fromStack, Consumer<List<Integer>> fromLocals) {
    if (fromStack != null) {
      term.operands().forEach(operand -> operand.accept(this));
      fromStack.run();
    } else {
      fromLocals.accept(term.operands().stream().map(this::held).toList());
    }
    return GeneratedClass.typeOf(term.dtype());
  }

  @Override
  public Type load(Term.Load term) {
    DType stored = term.array().stored();
    pushAddress(term);
    code.arrayLoad(GeneratedClass.typeOf(stored));
    syntax.convert(stored == DType.UINT64 ? DType.INT64 : stored, term.dtype());
    return GeneratedClass.typeOf(term.dtype());
  }
}
