package dev.pantograph.onnx.internal.rules;

import static dev.pantograph.graph.internal.Errors.invalidArgument;
import static dev.pantograph.graph.internal.Errors.unimplemented;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.formula.Shifts;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Integers;
import dev.pantograph.onnx.internal.model.TensorReader;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;

/** Rules for constants, casts, and elementwise arithmetic and logic. */
final class ArithmeticRules {
  private ArithmeticRules() {}

  static void addTo(OnnxRules rules) {
    rules.single(
        "Constant",
        node ->
            node.emitter()
                .wrap(
                    node.attributes().keySet().stream()
                        .flatMap(name -> node.literal(name).stream())
                        .findAny()
                        .orElseThrow(() -> invalidArgument("it has no value."))));
    rules.unary("Identity", x -> x);
    rules.single("Cast", node -> cast(node, TensorReader.dtype(node.integer("to"))));
    rules.single("CastLike", node -> cast(node, node.input(1).dtype()));
    for (String type :
        "Neg Floor Ceil Round Sqrt Exp Log Sin Cos Tan Asin Acos Atan Sinh Cosh Erf Not"
            .split(" ", -1)) {
      Unary op = Unary.valueOf(type.toUpperCase(Locale.ROOT));
      rules.unary(type, x -> x.apply(op));
    }
    rules.unary("BitwiseNot", x -> x.apply(Unary.NOT));
    rules.unary("Abs", x -> Integers.isUnsigned(x.dtype()) ? x : x.apply(Unary.ABS));
    rules.unary(
        "Sign", x -> Integers.isUnsigned(x.dtype()) ? x.min(x.like(1)) : x.apply(Unary.SIGN));
    rules.unary("Reciprocal", x -> x.like(1).div(x));
    rules.singleWide("Asinh", node -> Numerics.asinh(node.input(0)));
    rules.singleWide("Acosh", node -> Numerics.acosh(node.input(0)));
    rules.singleWide("Atanh", node -> Numerics.atanh(node.input(0)));
    rules.unary("IsNaN", Numerics::isNan);
    rules.single(
        "IsInf",
        node -> {
          Expr x = node.input(0);
          Function<String, Expr> detects =
              side -> x.index(node.integer("detect_" + side, 1)).cast(DType.BOOL);
          return Numerics.isInf(x)
              .apply(
                  Binary.AND, x.gt(0).select(detects.apply("positive"), detects.apply("negative")));
        });
    Map.of(
            "Add Sum",
            Binary.ADD,
            "Sub",
            Binary.SUB,
            "Mul",
            Binary.MUL,
            "Max",
            Binary.MAX,
            "Min",
            Binary.MIN,
            "And BitwiseAnd",
            Binary.AND,
            "Or BitwiseOr",
            Binary.OR,
            "Xor BitwiseXor",
            Binary.XOR)
        .forEach((types, op) -> rules.single(types, node -> combined(node, op)));
    Map.of(
            "Equal",
            Compare.EQ,
            "Less",
            Compare.LT,
            "LessOrEqual",
            Compare.LE,
            "Greater",
            Compare.GT,
            "GreaterOrEqual",
            Compare.GE)
        .forEach((type, op) -> rules.binary(type, (x, y) -> x.apply(op, y)));
    rules.singleWide(
        "Mean", node -> combined(node, Binary.ADD).div(node.input(0).like(node.inputs().size())));
    rules.binary("Div", Numerics::divide);
    rules.binary("Pow", ArithmeticRules::power);
    rules.single(
        "Mod",
        node ->
            node.input(0)
                .apply(
                    node.flag("fmod", false) ? Binary.TRUNCATE_MOD : Binary.FLOOR_MOD,
                    node.input(1)));
    rules.single(
        "BitShift",
        node -> {
          Expr x = node.input(0);
          Expr count = node.input(1);
          Expr shifted =
              node.choice("direction", "LEFT", "RIGHT").equals("LEFT")
                  ? Shifts.left(x, count)
                  : Shifts.right(x, count);
          return count.lt(Integers.bits(x.dtype())).select(shifted, x.like(0));
        });
    rules.single("Where", node -> node.input(0).select(node.input(1), node.input(2)));
    rules.single(
        "Clip",
        node -> {
          Expr x = node.input(0);
          Expr raised = node.operand(1, "min").map(low -> x.max(low.cast(x.dtype()))).orElse(x);
          return node.operand(2, "max")
              .map(high -> raised.min(high.cast(x.dtype())))
              .orElse(raised);
        });
  }

  private static Expr combined(OnnxNode node, Binary op) {
    return node.inputs().stream().reduce((x, y) -> x.apply(op, y)).orElseThrow();
  }

  private static Expr cast(OnnxNode node, DType to) {
    Expr x = node.input(0);
    if (x.dtype() != to && (x.dtype() == DType.STRING || to == DType.STRING)) {
      throw unimplemented("%s to or from strings is not supported.", node.type());
    }
    return node.once(List.of(x), in -> in.get(0).cast(to));
  }

  /** The exponent may have another dtype. A cube is two products, as in ONNX Runtime. */
  private static Expr power(Expr x, Expr y) {
    HostArray known = y.operand().constant();
    if (known != null && y.rank() == 0 && y.dtype().isFloating() && known.getDouble(0) == 3) {
      return Precision.roundedOnce(x, wide -> wide.square().mul(wide));
    }
    DType common = x.dtype().isInteger() && y.dtype().isFloating() ? DType.FLOAT64 : x.dtype();
    return x.cast(common).apply(Binary.POW, y.cast(common)).cast(x.dtype());
  }
}
