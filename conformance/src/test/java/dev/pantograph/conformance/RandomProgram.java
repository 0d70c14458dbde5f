package dev.pantograph.conformance;

import static dev.pantograph.tracing.Ops.concat;
import static dev.pantograph.tracing.Ops.cond;
import static dev.pantograph.tracing.Ops.flip;
import static dev.pantograph.tracing.Ops.gather;
import static dev.pantograph.tracing.Ops.onDevice;
import static dev.pantograph.tracing.Ops.onesLike;
import static dev.pantograph.tracing.Ops.runOnDevice;
import static dev.pantograph.tracing.Ops.scatter;
import static dev.pantograph.tracing.Ops.scatterAdd;
import static dev.pantograph.tracing.Ops.stack;
import static dev.pantograph.tracing.Ops.switchCase;
import static dev.pantograph.tracing.Ops.whileLoop;
import static dev.pantograph.tracing.Ops.zeros;

import dev.pantograph.graph.DType;
import dev.pantograph.runtime.Context;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.GradientTape;
import dev.pantograph.tracing.Gradients;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Sgd;
import dev.pantograph.tracing.Step;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Transforms;
import dev.pantograph.tracing.Variable;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Random;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * A program that is drawn from a seed, over variables that may alias, a pack, views, scatters,
 * effects, gradients and control flow. Its values are small whole numbers, so every way of running
 * it must give the same bits.
 */
final class RandomProgram {
  /** Variables 0 to 2 are plain, and 3 and 4 are the components of the pack. */
  static final int VARIABLES = 5;

  static final int PLAIN = 3;
  private static final int PASSED = 2;

  /** Of every vector. A write of one or two elements is few enough to be done in place. */
  private static final int LENGTH = 8;

  record Call(Tensor x, List<Variable> passed) {}

  private enum Kind {
    READ,
    ASSIGN,
    ADD,
    IDENTICAL,
    LOOK_UP,
    VIEW,
    SCATTER,
    WRITE_ROWS,
    SPARSE_STEP,
    GRADIENT,
    TRAIN,
    JAVA_IF,
    COND,
    CASE,
    JAVA_LOOP,
    WHILE,
    WHILE_VARIABLE,
    ESCAPED_READ,
    FILL,
    SCAN,
    READ_COMPONENT,
    WRITE_COMPONENT,
    WRITE_PACK;

    boolean nests() {
      return compareTo(GRADIENT) >= 0 && compareTo(SCAN) <= 0;
    }
  }

  /** {@code a} and {@code b} number the passed variables, and then the captured ones. */
  private record Statement(Kind kind, int a, int b, List<Statement> first, List<Statement> second) {
    @Override
    public String toString() {
      return kind + "(" + a + "," + b + ")" + (kind.nests() ? first + "" + second : "");
    }
  }

  private record Counted(Tensor turns, Tensor x) {}

  final List<Variable> variables = new ArrayList<>();
  final Variable pack;
  private final IdentityHashMap<Variable, Integer> weights = new IdentityHashMap<>();
  private final Sgd optimizer;
  private final List<Statement> statements;

  /** The context needs two CPU devices. */
  RandomProgram(Context context, int seed, boolean usesPack) {
    for (int i = 0; i < VARIABLES; i++) {
      variables.add(onCpu(context, deviceOf(i)));
    }
    pack = context.pack(variables.get(PLAIN), variables.get(PLAIN + 1));
    weights.put(variables.get(0), 2);
    weights.put(variables.get(1), 3);
    optimizer = new Sgd(variables.subList(0, PLAIN), 1);
    statements = draw(new Random(seed), usesPack, 3, 5);
  }

  static int deviceOf(int variable) {
    return variable == VARIABLES - 1 ? 1 : 0;
  }

  private static Variable onCpu(Context context, int device) {
    return context.call(() -> onDevice("CPU:" + device, () -> Variable.of(zeros(LENGTH))));
  }

  private static List<Statement> draw(Random random, boolean usesPack, int depth, int length) {
    List<Kind> kinds =
        Stream.of(Kind.values())
            .filter(
                kind ->
                    (depth > 0 || !kind.nests())
                        && (usesPack || kind.compareTo(Kind.READ_COMPONENT) < 0))
            .toList();
    List<Statement> block = new ArrayList<>();
    for (int left = 1 + random.nextInt(length); left > 0; left--) {
      Kind kind = kinds.get(random.nextInt(kinds.size()));
      // A pack has no gradient.
      boolean inner = usesPack && kind != Kind.GRADIENT && kind != Kind.TRAIN;
      Supplier<List<Statement>> nested =
          () ->
              kind.nests() ? draw(random, inner, depth - 1 - random.nextInt(depth), 2) : List.of();
      block.add(
          new Statement(
              kind,
              random.nextInt(PASSED + PLAIN),
              random.nextInt(PASSED + PLAIN),
              nested.get(),
              nested.get()));
    }
    return block;
  }

  /** Resets the variables, and gives arguments that alias in some way. */
  Call prepare(Random random) {
    variables.forEach(variable -> variable.assign(small(random)));
    return new Call(small(random), random.ints(PASSED, 0, PLAIN).mapToObj(variables::get).toList());
  }

  private static Tensor small(Random random) {
    return Tensor.of(random.ints(LENGTH, 0, 7).toArray()).cast(DType.FLOAT32);
  }

  /** The result, and then each variable, one to a row. */
  Tensor outcome(Tensor result) {
    return stack(Stream.concat(Stream.of(result), variables.stream()).toList(), 0);
  }

  Tensor run(Call call) {
    List<Variable> all = new ArrayList<>(call.passed());
    all.addAll(variables.subList(0, PLAIN));
    return run(statements, List.copyOf(all), call.x());
  }

  private Tensor run(List<Statement> block, List<Variable> all, Tensor input) {
    Tensor x = input;
    for (Statement statement : block) {
      x = run(statement, all, x).floorMod(11);
    }
    return x;
  }

  private Tensor run(Statement statement, List<Variable> all, Tensor x) {
    Variable a = all.get(statement.a());
    Variable b = all.get(statement.b());
    String device = "CPU:" + statement.a() % 2;
    Fn<Tensor, Tensor> first = y -> run(statement.first(), all, y);
    Fn<Tensor, Tensor> second = y -> run(statement.second(), all, y);
    return switch (statement.kind()) {
      case READ -> x.add(a.mul(b));
      case ASSIGN -> after(() -> a.assign(x.add(b).floorMod(5)), x);
      case ADD -> after(() -> a.assignAdd(x.floorMod(2)), x);
      case IDENTICAL -> x.add(a == b ? 1 : 2).add(a.equals(all.get(0)) ? 3 : 0);
      case LOOK_UP -> x.mul(weights.getOrDefault(a, 5).intValue()).add(all.indexOf(b));
      case VIEW -> flip(a, 0).add(concat(x.get("1::2"), b.get("::-2"))).add(x.get(picks(x).get(0)));
      case SCATTER ->
          scatterAdd(x, picks(x), x.get("3:5")).add(statement.a() % 2 == 0 ? flip(x, 0) : b);
      case WRITE_ROWS -> after(() -> a.assign(scatter(a, picks(x), b.get(":2"))), x);
      case SPARSE_STEP ->
          after(
              () ->
                  a.assignSub(
                      Transforms.gradAt(table -> gather(table, picks(x)).sum().neg(), b.read())),
              x);
      case ESCAPED_READ -> {
        Tensor before = a.get("::-1");
        a.assign(scatterAdd(a, picks(x), x.get(":2").floorMod(2)));
        yield first.apply(x).add(before).add(a);
      }
      case FILL ->
          whileLoop(
                  state -> state.turns().gt(0),
                  state ->
                      new Counted(
                          state.turns().sub(1),
                          scatter(
                              state.x(),
                              picks(state.turns().add(x)),
                              first.apply(state.x()).get("2:4"))),
                  new Counted(x.get(0).floorMod(3), x))
              .x()
              .add(x);
      case GRADIENT -> gradients(first, x, a, b).get(a);
      case TRAIN ->
          after(
              () ->
                  optimizer.apply(gradients(first, x, a, b).map(gradient -> gradient.floorMod(2))),
              x);
      case JAVA_IF -> x.sum().gt(b.sum()).isTrue() ? first.apply(x) : second.apply(x);
      case COND -> cond(x.get(0).gt(5), first, second, x);
      case CASE ->
          switchCase(
              x.get(1).cast(DType.INT32).floorMod(3),
              List.of(() -> first.apply(x), () -> x, () -> second.apply(x)));
      case JAVA_LOOP -> repeat(first, x);
      case WHILE ->
          whileLoop(
                  state -> state.turns().gt(0),
                  state -> new Counted(state.turns().sub(1), first.apply(state.x())),
                  new Counted(x.get(0).floorMod(3), x))
              .x();
      case WHILE_VARIABLE ->
          whileLoop(
              y -> a.get(0).floorMod(4).gt(0),
              y -> after(() -> a.assignAdd(onesLike(y)), y.add(b)),
              x);
      case SCAN ->
          Ops.<Tensor, Tensor, Tensor>scan(
                  step ->
                      new Step<>(first.apply(step.carry().add(step.value())), step.carry().get(0)),
                  x,
                  x)
              .value();
      case READ_COMPONENT -> x.add(onDevice(device, pack::read));
      case WRITE_COMPONENT -> after(() -> runOnDevice(device, () -> pack.assignAdd(x)), x);
      case WRITE_PACK -> after(() -> pack.assign(x), x);
    };
  }

  /** Two positions, which may be the same one. */
  private static Tensor picks(Tensor x) {
    return x.get("5:7").cast(DType.INT32).floorMod(LENGTH);
  }

  private static Tensor after(Runnable effect, Tensor result) {
    effect.run();
    return result;
  }

  /**
   * The block may write the variables while the tape is open, and its gradient is cut, to stay
   * small.
   */
  private static Gradients gradients(Fn<Tensor, Tensor> block, Tensor x, Variable a, Variable b) {
    try (GradientTape tape = GradientTape.open()) {
      Tensor product = a.mul(b);
      Tensor later = Transforms.stopGradient(block.apply(x));
      return tape.gradients(
          cond(
              later.get(0).gt(4), () -> product.add(a.mul(later)), () -> product.mul(later).add(b)),
          a,
          b);
    }
  }

  private static Tensor repeat(Fn<Tensor, Tensor> body, Tensor start) {
    Tensor x = start;
    for (int turn = 0; turn < start.get(1).floatValue() % 3; turn++) {
      x = body.apply(x);
    }
    return x;
  }

  @Override
  public String toString() {
    return statements.toString();
  }
}
