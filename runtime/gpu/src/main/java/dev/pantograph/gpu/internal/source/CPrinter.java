package dev.pantograph.gpu.internal.source;

import static java.util.Objects.requireNonNull;

import dev.pantograph.compiler.internal.kernel.Array;
import dev.pantograph.compiler.internal.kernel.Kernel;
import dev.pantograph.compiler.internal.kernel.Stmt;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.nest.Launch;
import dev.pantograph.compiler.internal.plan.Target;
import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.ArrayBytes;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Prints a kernel in OpenCL C. It takes the launch's buffers, and then, if it can fail, one to
 * report in.
 */
public final class CPrinter implements Stmt.Visitor, Term.Visitor<String> {
  private static final String LANES = "xyzw";

  private final Source source;
  private final Expressions expressions;
  private final Launch launch;

  /** The variables that are in scope, and those that stand for something else. */
  private Map<Term.Var, String> names = new HashMap<>();

  /** What stands for the one element of each array that is not taken. */
  private final Map<Array, String> numbers = new HashMap<>();

  private CPrinter(Source source, Launch launch, int firstSite) {
    this.source = source;
    this.expressions = new Expressions(source);
    this.launch = launch;
    Kernel kernel = launch.kernel();
    Set<Array> written = kernel.written();
    for (Array array : kernel.arrays()) {
      Buffer buffer = launch.buffers().get(array.id());
      if (!takes(buffer)) {
        numbers.put(
            array, pass(name(array), (Term.Literal) Term.of(requireNonNull(buffer.constant()), 0)));
      } else if (written.contains(array)) {
        source.output(name(array), array.stored());
      } else {
        source.input(name(array), array.stored());
      }
    }
    if (!launch.failures().isEmpty()) {
      source.output("fault", DType.INT32);
      names.put(Kernel.FIRST_SITE, source.integer("site", firstSite));
    }
    for (int i = 0; i < launch.sizes().size(); i++) {
      names.put(kernel.scalars().get(i), source.integer("size" + i, launch.sizes().get(i).value()));
    }
  }

  /**
   * A kernel that does not speak of its work items has just one.
   *
   * @param firstSite the number under which it reports the first of its launch's failures
   */
  public static KernelCode print(Launch launch, int firstSite, Target target) {
    Source source = new Source(target);
    List<Stmt> body = launch.kernel().body();
    new CPrinter(source, launch, firstSite).block(body);
    boolean alone =
        body.stream()
            .noneMatch(
                statement -> statement instanceof Stmt.For loop && loop.to().equals(Kernel.TO));
    int groupSize = alone ? 1 : target.groupSize();
    return source.finish("launch", launch.items().partsOf(Size.of(groupSize)).value(), groupSize);
  }

  /**
   * Whether a kernel takes one of its launch's buffers. A lone constant comes among its integers
   * instead, and so is never loaded.
   */
  public static boolean takes(Buffer buffer) {
    return buffer.constant() == null || !buffer.size().is(1);
  }

  private String pass(String name, Term.Literal number) {
    Number value = number.value();
    if (ArrayBytes.width(number.dtype()) < Long.BYTES) {
      return number.dtype().isFloating()
          ? "as_float(" + source.integer(name, Float.floatToRawIntBits(value.floatValue())) + ")"
          : "(" + type(number) + ") " + source.integer(name, value.intValue());
    }
    long bits =
        number.dtype().isFloating()
            ? Double.doubleToRawLongBits(value.doubleValue())
            : value.longValue();
    return "as_%s((ulong) %s << 32 | (uint) %s)"
        .formatted(
            type(number),
            source.integer(name + "_high", bits >> Integer.SIZE),
            source.integer(name + "_low", bits << Integer.SIZE >> Integer.SIZE));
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
    Map<Term.Var, String> outside = names;
    names = new HashMap<>(outside);
    statements(body);
    names = outside;
  }

  private void statements(List<Stmt> body) {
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
            + stored(statement.value(), statement.element().array())
            + ";");
  }

  private String stored(Term value, Array array) {
    return expressions.narrowed(show(value), value.dtype(), array.stored(), false);
  }

  private String loaded(String element, Array array) {
    CType stored = source.type(array.stored());
    CType loaded = source.type(Array.loaded(array.stored()));
    return (stored.equals(loaded) ? "" : "(" + loaded.name() + ") ") + stored.load(element);
  }

  private String vector(Term.Load first, int length) {
    return source.type(first.array().stored()).stored() + length;
  }

  private String run(Term.Load first, int length, String qualifier) {
    return "*(%s %s%s*) &%s"
        .formatted(
            first.array().id() < 0 ? "local" : "global",
            qualifier,
            vector(first, length),
            element(first));
  }

  @Override
  public void loadRun(Stmt.LoadRun statement) {
    List<Term.Var> lanes = statement.names();
    Term.Load first = statement.first();
    String run = "run" + lanes.get(0).id();
    source.add(
        "const "
            + vector(first, lanes.size())
            + " "
            + run
            + " = "
            + run(first, lanes.size(), "const ")
            + ";");
    for (int i = 0; i < lanes.size(); i++) {
      source.add(target(lanes.get(i)) + loaded(run + "." + LANES.charAt(i), first.array()) + ";");
    }
  }

  @Override
  public void storeRun(Stmt.StoreRun statement) {
    List<Term> values = statement.values();
    Term.Load first = statement.first();
    String lanes =
        values.stream()
            .map(value -> stored(value, first.array()))
            .collect(Collectors.joining(", ", "{", "}"));
    source.block(
        "",
        () -> {
          source.add("const " + vector(first, values.size()) + " run = " + lanes + ";");
          source.add(run(first, values.size(), "") + " = run;");
        });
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
            + (statement.shared() ? "] __attribute__((aligned(16)));" : "];"));
  }

  @Override
  public void count(Stmt.For statement) {
    Runnable body = () -> block(statement.body());
    names.remove(statement.index());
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
        source.add(start + "get_group_id(0);");
        source.add(target(Kernel.THREAD) + "get_local_id(0);");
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
    statements(statement.before());
    source.block(
        "while (" + show(statement.test()) + ")",
        () -> {
          statements(statement.body());
          statements(statement.before());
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
          if (atomic_max(fault, 1) == 0) fault[1] = site, fault[2] = detail, fault[3] = detail >> 32;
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
    String number = numbers.get(term.array());
    return number != null ? number : loaded(element(term), term.array());
  }
}
