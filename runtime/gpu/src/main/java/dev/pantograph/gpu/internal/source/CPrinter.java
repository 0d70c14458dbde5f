package dev.pantograph.gpu.internal.source;

import static java.util.Objects.requireNonNull;

import dev.pantograph.compiler.internal.kernel.Array;
import dev.pantograph.compiler.internal.kernel.Kernel;
import dev.pantograph.compiler.internal.kernel.Stmt;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.nest.Launch;
import dev.pantograph.compiler.internal.plan.Target;
import dev.pantograph.graph.DType;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * Prints a kernel in OpenCL C. It takes the launch's buffers, and then, if it can fail, one to
 * report in.
 */
public final class CPrinter implements Stmt.Visitor, Term.Visitor<String> {
  private final Source source;
  private final Expressions expressions;
  private final Launch launch;

  /** The variables that have been declared, or that stand for something else. */
  private final Map<Term.Var, String> names = new HashMap<>(Map.of(Kernel.FIRST_SITE, "0"));

  /** Scalars that have no size come first, and are given names by the caller. */
  private CPrinter(Source source, Launch launch) {
    this.source = source;
    this.expressions = new Expressions(source);
    this.launch = launch;
    Kernel kernel = launch.kernel();
    Set<Array> written = kernel.written();
    for (Array array : kernel.arrays()) {
      if (written.contains(array)) {
        source.output(name(array), array.stored());
      } else {
        source.input(name(array), array.stored());
      }
    }
    if (!launch.failures().isEmpty()) {
      source.output("fault", DType.INT32);
    }
    List<Term.Var> sized =
        kernel
            .scalars()
            .subList(kernel.scalars().size() - launch.sizes().size(), kernel.scalars().size());
    IntStream.range(0, sized.size())
        .forEach(
            i ->
                names.put(
                    sized.get(i),
                    "(int) " + source.integer("size" + i, launch.sizes().get(i).value())));
  }

  public static KernelCode print(Launch launch, Target target) {
    Source source = new Source(target);
    new CPrinter(source, launch).block(launch.kernel().body());
    return source.forEach("launch", launch.items().value());
  }

  /** Prints a product's epilogue within the product's kernel, for one of its points. */
  static void printPoint(Source source, Launch epilogue, String point, String element) {
    CPrinter printer = new CPrinter(source, epilogue);
    Stmt.For items = (Stmt.For) epilogue.kernel().body().get(0);
    printer.names.put(items.index(), "(int) " + point);
    printer.names.put(
        epilogue.kernel().scalars().get(0),
        "(" + printer.type(epilogue.kernel().scalars().get(0)) + ") " + element);
    printer.block(items.body());
  }

  private static String name(Array array) {
    return (array.id() < 0 ? "own" : "memory") + Math.abs(array.id());
  }

  private String type(Term term) {
    return source.type(term.dtype()).name();
  }

  private String show(Term term) {
    return term.accept(this);
  }

  private List<String> operands(Term term) {
    return term.operands().stream().map(this::show).toList();
  }

  private String element(Term.Load element) {
    return name(element.array()) + "[" + show(element.index()) + "]";
  }

  private void block(List<Stmt> body) {
    body.forEach(statement -> statement.accept(this));
  }

  /** The start of an assignment, which declares the variable if it is the first. */
  private String target(Term.Var name) {
    return (names.putIfAbsent(name, "v" + name.id()) == null ? type(name) + " " : "")
        + show(name)
        + " = ";
  }

  @Override
  public void assign(Stmt.Assign statement) {
    source.add(target(statement.name()) + show(statement.value()) + ";");
  }

  @Override
  public void store(Stmt.Store statement) {
    source.add(
        element(statement.element())
            + " = "
            + expressions.narrowed(
                show(statement.value()),
                statement.value().dtype(),
                statement.element().array().stored(),
                false)
            + ";");
  }

  @Override
  public void declare(Stmt.Declare statement) {
    source.add(
        (statement.shared() ? "local " : "")
            + source.type(statement.array().stored()).stored()
            + " "
            + name(statement.array())
            + "["
            + statement.length()
            + "];");
  }

  @Override
  public void count(Stmt.For statement) {
    Runnable body = () -> block(statement.body());
    String start = target(statement.index());
    String index = show(statement.index());
    switch (statement.spread()) {
      case ITEMS ->
          source.block(
              "if (get_global_id(0) < " + source.integer("items", launch.items().value()) + ")",
              () -> {
                source.add(start + "get_global_id(0);");
                body.run();
              });
      case WORK_GROUPS -> {
        source.add(start + "get_global_id(0);");
        body.run();
      }
      case SERIAL, UNROLLED, LANES ->
          source.block(
              (statement.spread() == Stmt.Spread.UNROLLED ? "#pragma unroll\n" : "")
                  + "for ("
                  + start
                  + show(statement.from())
                  + "; "
                  + index
                  + " < "
                  + show(statement.to())
                  + "; "
                  + index
                  + "++)",
              body);
    }
  }

  @Override
  public void branch(Stmt.If statement) {
    source.block("if (" + show(statement.test()) + ")", () -> block(statement.yes()));
    if (!statement.no().isEmpty()) {
      source.block("else", () -> block(statement.no()));
    }
  }

  @Override
  public void repeat(Stmt.While statement) {
    // PoCL miscompiles a loop that work items leave by a break at different times, if a barrier
    // follows.
    block(statement.before());
    source.block(
        "while (" + show(statement.test()) + ")",
        () -> {
          block(statement.body());
          block(statement.before());
        });
  }

  /**
   * The first work item to fail writes a 1, its site, and the lower and the upper half of its
   * detail.
   */
  @Override
  public void fail(Stmt.Fail statement) {
    source.declare(
        """
        void report(global int* fault, int site, long detail) {
          if (atomic_cmpxchg(fault, 0, 1) == 0) fault[1] = site, fault[2] = detail, fault[3] = detail >> 32;
        }
        """);
    source.add("report(fault, " + show(statement.site()) + ", " + show(statement.detail()) + ");");
  }

  @Override
  public void barrier(Stmt.Barrier statement) {
    source.add("barrier(CLK_LOCAL_MEM_FENCE);");
  }

  @Override
  public void accumulate(Stmt.Accumulate statement) {
    throw forThreads();
  }

  @Override
  public void copy(Stmt.Copy statement) {
    throw forThreads();
  }

  @Override
  public void call(Stmt.Call statement) {
    throw forThreads();
  }

  private static IllegalArgumentException forThreads() {
    return new IllegalArgumentException(
        "this kernel was scheduled for threads, not for work-groups");
  }

  @Override
  public String literal(Term.Literal term) {
    Number value = term.value();
    return switch (term.dtype()) {
      case FLOAT32 ->
          "as_float(0x" + Integer.toHexString(Float.floatToIntBits(value.floatValue())) + "U)";
      case FLOAT64 ->
          "as_"
              + type(term)
              + "(0x"
              + Long.toHexString(Double.doubleToLongBits(value.doubleValue()))
              + "UL)";
      case INT64 -> "as_long(0x" + Long.toHexString(value.longValue()) + "UL)";
      default ->
          value.intValue() >= 0
              ? value.toString()
              : "as_int(0x" + Integer.toHexString(value.intValue()) + "U)";
    };
  }

  @Override
  public String variable(Term.Var term) {
    return requireNonNull(names.get(term));
  }

  @Override
  public String apply(Term.Apply term) {
    return "("
        + expressions.apply(
            term.op(),
            term.operands().get(term.operands().size() - 1).dtype(),
            term.dtype(),
            operands(term))
        + ")";
  }

  @Override
  public String machine(Term.Machine term) {
    return expressions.apply(
        term.op(), term.operands().get(0).dtype(), term.dtype(), operands(term));
  }

  @Override
  public String load(Term.Load term) {
    CType stored = source.type(term.array().stored());
    return (stored.dtype() == term.dtype() ? "" : "(" + type(term) + ") ")
        + stored.load(element(term));
  }
}
