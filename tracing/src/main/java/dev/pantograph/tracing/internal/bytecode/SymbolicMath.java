package dev.pantograph.tracing.internal.bytecode;

import static java.util.Objects.requireNonNull;

import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.internal.frame.Symbol;
import java.util.List;
import java.util.Map;
import java.util.function.BinaryOperator;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** The functions of {@link Math} and of the classes of numbers, as ops with Java's meaning. */
final class SymbolicMath {
  private static final Map<String, UnaryOperator<Tensor>> UNARY =
      Map.ofEntries(
          Map.entry("abs", Ops::abs),
          Map.entry("floor", Ops::floor),
          Map.entry("ceil", Ops::ceil),
          Map.entry("rint", Ops::round),
          Map.entry("signum", Ops::sign),
          Map.entry("sqrt", Ops::sqrt),
          Map.entry("exp", Ops::exp),
          Map.entry("expm1", Ops::expm1),
          Map.entry("log", Ops::log),
          Map.entry("log1p", Ops::log1p),
          Map.entry("sin", Ops::sin),
          Map.entry("cos", Ops::cos),
          Map.entry("tan", Ops::tan),
          Map.entry("asin", Ops::asin),
          Map.entry("acos", Ops::acos),
          Map.entry("atan", Ops::atan),
          Map.entry("sinh", Ops::sinh),
          Map.entry("cosh", Ops::cosh),
          Map.entry("tanh", Ops::tanh),
          Map.entry("isNaN", Ops::isNan),
          Map.entry("isInfinite", Ops::isInf),
          Map.entry("isFinite", Ops::isFinite),
          Map.entry("log10", x -> Ops.log(x).div(Math.log(10))),
          Map.entry("toRadians", x -> x.mul(Math.toRadians(1))),
          Map.entry("toDegrees", x -> x.mul(Math.toDegrees(1))),
          // Adding a half first could round up. The caller casts to the integer type.
          Map.entry("round", x -> Ops.floor(x).add(x.sub(Ops.floor(x)).ge(0.5).cast(x.dtype()))));

  private static final Map<String, BinaryOperator<Tensor>> BINARY =
      Map.of(
          "max",
          Ops::maximum,
          "min",
          Ops::minimum,
          "sum",
          Tensor::add,
          "pow",
          Ops::pow,
          "atan2",
          Ops::atan2,
          "floorDiv",
          Tensor::floorDiv,
          "floorMod",
          Tensor::floorMod,
          "ceilDiv",
          SymbolicMath::ceilDiv,
          "ceilMod",
          (x, y) -> x.sub(ceilDiv(x, y).mul(y)));

  private SymbolicMath() {}

  /** Null if the callee is none of them. */
  static @Nullable Symbol apply(Callee callee, List<@Nullable Object> arguments) {
    Class<?> owner = callee.owner();
    String name = callee.name();
    boolean numeric =
        owner == Math.class
            || owner == StrictMath.class
            || (Number.class.isAssignableFrom(owner) && callee.type().returnType().isPrimitive());
    if (!numeric
        || !(UNARY.containsKey(name) || BINARY.containsKey(name) || name.equals("clamp"))) {
      return null;
    }
    List<Tensor> given =
        arguments.stream().map(argument -> Symbol.number(requireNonNull(argument))).toList();
    List<Tensor> in = given.stream().map(x -> x.cast(given.get(0).dtype())).toList();
    return new Symbol(
        switch (in.size()) {
          case 1 -> requireNonNull(UNARY.get(name)).apply(in.get(0));
          case 2 -> requireNonNull(BINARY.get(name)).apply(in.get(0), in.get(1));
          default -> clamp(in.get(0), in.get(1), in.get(2));
        });
  }

  private static Tensor ceilDiv(Tensor x, Tensor y) {
    return x.floorDiv(y).add(x.floorMod(y).ne(0).cast(x.dtype()));
  }

  private static Tensor clamp(Tensor x, Tensor low, Tensor high) {
    Ops.check(low.le(high), "Math.clamp needs a minimum that is at most its maximum.");
    return Ops.clip(x, low, high);
  }
}
