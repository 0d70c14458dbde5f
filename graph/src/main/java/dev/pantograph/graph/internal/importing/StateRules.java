package dev.pantograph.graph.internal.importing;

import static dev.pantograph.graph.internal.Errors.require;
import static dev.pantograph.graph.internal.Errors.unimplemented;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.formula.Selections;
import dev.pantograph.graph.internal.formula.Sizes;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Check;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Cumulative;
import dev.pantograph.graph.internal.op.NewVariable;
import dev.pantograph.graph.internal.op.RandomDraw;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.op.Scatter;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.op.VariableOp;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.wire.OpTypes;
import dev.pantograph.graph.internal.wire.Protos;
import dev.pantograph.proto.AttrValue;
import java.util.List;
import java.util.stream.Stream;

/** Import rules for variables, random numbers and assertions. */
public final class StateRules {
  /**
   * TensorFlow's numbers for Philox, and for leaving the choice to the device, which on a CPU is
   * Philox.
   */
  public static final int PHILOX = 1;

  private static final int AUTO_SELECT = 3;

  /**
   * The shared name under which TensorFlow makes a new variable each time, and shares it with
   * nobody.
   */
  public static final String ANONYMOUS = "cd2c89b7-88b7-44c8-ad83-06c2a9158347";

  private StateRules() {}

  static void addTo(ImportRules rules) {
    rules.single("VarHandleOp", 0, "resource", StateRules::newVariable);
    rules.single(OpTypes.of(VariableOp.READ), 1, "value", StateRules::read);
    for (VariableOp op : List.of(VariableOp.ASSIGN, VariableOp.ASSIGN_ADD, VariableOp.ASSIGN_SUB)) {
      rules.effect(OpTypes.of(op), 2, "", node -> node.emitter().apply(op, node.inputs()));
    }
    rules.single(
        "ResourceGather",
        2,
        "output",
        node -> ArrayRules.gather(node, read(node), ArrayRules.batchDims(node)));
    rules.single(
        "VariableShape",
        1,
        "output",
        node -> read(node).sizes().cast(node.dtype("out_type", DType.INT32)));
    rules.effect(
        "Assert",
        ImportRule.atLeast(1),
        "",
        node -> node.emitter().apply(Check.CHECK, node.inputs()));
    rules.multiple("DisableCopyOnRead", 1, "", node -> List.of());
    rules.single(
        "StatelessRandomGetAlg",
        0,
        "alg",
        node -> node.emitter().wrap(HostArray.scalar(DType.INT32, PHILOX)));
    rules.multiple(
        "StatelessRandomGetKeyCounter", 1, "key counter", node -> keyAndCounter(node.sizes(0)));
    rules.single("StatelessMultinomial", 3, "output", StateRules::classes);
    rules.effect(
        "ResourceScatterUpdate",
        3,
        "",
        node -> scatter(node, Scatter.SCATTER_REPLACE, node.input(2)));
    rules.effect(
        "ResourceScatterAdd", 3, "", node -> scatter(node, Scatter.SCATTER_ADD, node.input(2)));
    rules.effect(
        "ResourceScatterSub",
        3,
        "",
        node -> scatter(node, Scatter.SCATTER_ADD, node.input(2).like(0).sub(node.input(2))));
    rules.multiple("NoOp", 0, "", node -> List.of());

    rules.effect(
        OpTypes.of(VariableOp.READ_AND_SKIP),
        3,
        "value",
        node -> {
          requirePhilox(node, 1);
          return List.of(node.input(0).apply(VariableOp.READ_AND_SKIP, node.input(2)));
        });
    for (RandomDraw.Distribution distribution : RandomDraw.Distribution.values()) {
      DType usual = distribution == RandomDraw.Distribution.BITS ? DType.UINT64 : DType.FLOAT32;
      rules.single(
          OpTypes.of(distribution),
          4,
          "output",
          node -> {
            requirePhilox(node, 3);
            return node.sizes(0)
                .apply(
                    new RandomDraw(distribution, node.dtype("dtype", usual)),
                    node.input(1),
                    node.input(2));
          });
    }
    rules.single(
        "StatelessRandomUniformIntV2",
        6,
        "output",
        node -> {
          requirePhilox(node, 3);
          return integersBetween(
              node.sizes(0), node.input(1), node.input(2), node.input(4), node.input(5));
        });
  }

  /**
   * Random integers from {@code low} to before {@code high}, as TensorFlow takes them from Philox.
   */
  public static Expr integersBetween(Expr sizes, Expr key, Expr counter, Expr low, Expr high) {
    Layouts.check(
        low.apply(Compare.LT, high), "random integers need a minimum below their maximum.");
    DType unsigned = low.dtype() == DType.INT32 ? DType.UINT32 : DType.UINT64;
    Expr bits =
        sizes.apply(new RandomDraw(RandomDraw.Distribution.BITS, low.dtype()), key, counter);
    return low.add(
        bits.cast(unsigned)
            .apply(Binary.FLOOR_MOD, high.sub(low).cast(unsigned))
            .cast(low.dtype()));
  }

  static boolean takesVariable(String type) {
    return type.matches("Resource(Gather|Scatter(Update|Add|Sub))")
        || type.equals("VariableShape")
        || Stream.of(VariableOp.values()).anyMatch(op -> OpTypes.of(op).equals(type));
  }

  /** TensorFlow scrambles a seed by one block of Philox under a fixed key. */
  private static List<Expr> keyAndCounter(Expr seed) {
    Expr mixed =
        seed.indices(2)
            .apply(
                new RandomDraw(RandomDraw.Distribution.BITS, DType.UINT64),
                seed.indices(0x02461e293ec8f720L).cast(DType.UINT64),
                seed.cast(DType.UINT64));
    return List.of(
        Layouts.slice(mixed, 0, seed.index(0), seed.index(1)),
        mixed.mul(seed.indices(0, 1).cast(DType.UINT64)));
  }

  /** Each draw is the class at which a uniform number meets the running sum of the weights. */
  private static Expr classes(ImportedNode node) {
    Expr given = node.input(0).cast(DType.FLOAT64);
    Expr logits = Numerics.isFinite(given).select(given, given.like(Double.NEGATIVE_INFINITY));
    Expr weights = logits.sub(logits.reduceLast(Reduction.MAX)).apply(Unary.EXP);
    List<Expr> stream = keyAndCounter(node.sizes(2));
    Expr draws =
        Sizes.vector(node.emitter(), List.of(logits.size(0), Sizes.scalar(node.input(1))))
            .apply(
                new RandomDraw(RandomDraw.Distribution.UNIFORM, DType.FLOAT64),
                stream.get(0),
                stream.get(1));
    Expr totals = weights.apply(new Cumulative(false, 1, false, false));
    return Layouts.expandDims(totals, 1)
        .apply(Compare.LE, Layouts.expandDims(draws.mul(totals.reduceLast(Reduction.MAX)), 2))
        .cast(DType.INT32)
        .reduce(Reduction.SUM, List.of(2), false)
        .cast(node.dtype("output_dtype", DType.INT64));
  }

  /** A scalar update stands for every element of its rows. */
  private static List<Expr> scatter(ImportedNode node, Scatter op, Expr updates) {
    Expr table = node.input(0).apply(VariableOp.READ);
    Expr sizes =
        Sizes.vector(
            node.emitter(),
            Stream.concat(Sizes.of(node.input(1)).stream(), Sizes.of(table).stream().skip(1))
                .toList());
    return node.emitter()
        .apply(
            VariableOp.ASSIGN,
            List.of(
                node.input(0),
                Selections.scatterRows(op, table, 1, node.input(1), updates.broadcastTo(sizes))));
  }

  private static Expr newVariable(ImportedNode node) {
    if (!node.text("shared_name", "").equals(ANONYMOUS)) {
      throw unimplemented(
          "a variable that is shared by name is not supported. Pass it as an input of the"
              + " function.");
    }
    Shape shape = Protos.decode(node.attribute("shape", AttrValue.ValueCase.SHAPE).getShape());
    return node.emitter()
        .apply(new NewVariable(new TensorType(node.dtype("dtype"), shape)), List.of())
        .get(0);
  }

  private static Expr read(ImportedNode node) {
    Expr value = node.input(0).apply(VariableOp.READ);
    require(
        node.dtype("dtype", value.dtype()) == value.dtype(),
        "a %s cannot be read as %s.",
        node.input(0).type(),
        node.dtype("dtype", value.dtype()));
    return value;
  }

  private static void requirePhilox(ImportedNode node, int input) {
    if (node.constant(input) != PHILOX && node.constant(input) != AUTO_SELECT) {
      throw unimplemented("%s is supported only with the Philox algorithm.", node.type());
    }
  }
}
