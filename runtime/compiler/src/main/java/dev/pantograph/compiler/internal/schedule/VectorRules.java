package dev.pantograph.compiler.internal.schedule;

import static java.util.Objects.requireNonNull;

import dev.pantograph.compiler.internal.kernel.Instruction;
import dev.pantograph.compiler.internal.kernel.KernelWriter;
import dev.pantograph.compiler.internal.kernel.Lanes;
import dev.pantograph.compiler.internal.kernel.Stmt;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.nest.Line;
import dev.pantograph.compiler.internal.nest.Nest;
import dev.pantograph.compiler.internal.plan.Target;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Cast;
import dev.pantograph.graph.internal.op.Elementwise;
import dev.pantograph.graph.internal.op.Select;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.value.ArrayBytes;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * What HotSpot 17 turns into vector instructions, and the formulas in those for ops that have none
 * of their own.
 */
record VectorRules(Target target) {
  /** The {@link #width} of what has no vector form. */
  static final int SCALAR = -1;

  /** The width of what takes only masks, and so suits lanes of any width. */
  static final int ANY = 0;

  private static final Map<List<Object>, Integer> FORMULA_SIZES = new ConcurrentHashMap<>();

  /** The width that serves two pieces of code. */
  static int both(int a, int b) {
    return a == ANY || a == b ? b : b == ANY ? a : SCALAR;
  }

  /** The bytes of a lane that holds an element as it is stored. */
  static int width(DType stored) {
    return stored == DType.BOOL
        ? ANY
        : ArrayBytes.width(stored) >= Integer.BYTES ? ArrayBytes.width(stored) : SCALAR;
  }

  /** Of one op, which may have a formula. */
  int width(Term op) {
    return formulaSize(op) > 0 ? width(op.dtype()) : directWidth(op);
  }

  static int directWidth(Term op) {
    DType operand =
        op instanceof Term.Machine
            ? op.dtype()
            : op.operands().get(op.operands().size() - 1).dtype();
    boolean exists =
        op instanceof Term.Apply apply
            ? hasInstruction(apply.op(), operand)
            : switch (((Term.Machine) op).op()) {
              case MULTIPLY_ADD,
                  MULTIPLY_HIGH,
                  REINTERPRET,
                  SHIFT_LEFT,
                  SHIFT_RIGHT,
                  SIN_WHERE,
                  COS_WHERE ->
                  true;
              case QUOTIENT, UNSIGNED_DIV, UNSIGNED_MOD, ROUND_FLOAT16, ROUND_BFLOAT16 -> false;
            };
    return exists ? width(operand) : SCALAR;
  }

  private static boolean hasInstruction(Elementwise op, DType dtype) {
    if (dtype == DType.BOOL) {
      return op == Binary.AND || op == Binary.OR || op == Unary.NOT;
    }
    if (op instanceof Unary unary) {
      return switch (unary) {
        case NEG, ABS, NOT, SQRT -> true;
        case SIGN,
            FLOOR,
            CEIL,
            ROUND,
            EXP,
            EXPM1,
            LOG,
            LOG1P,
            SIN,
            COS,
            TAN,
            ASIN,
            ACOS,
            ATAN,
            SINH,
            COSH,
            TANH,
            ERF,
            ERFC ->
            false;
      };
    }
    if (op instanceof Binary binary) {
      return switch (binary) {
        case ADD, SUB, MUL, DIV, MAX, MIN, AND, OR, XOR -> true;
        case POW, ATAN2, FLOOR_DIV, FLOOR_MOD, TRUNCATE_DIV, TRUNCATE_MOD -> false;
      };
    }
    return !(op instanceof Cast cast) || (dtype == DType.INT32 && cast.to() == DType.FLOAT32);
  }

  /** Roughly how many instructions one op takes. */
  int cost(Term op) {
    return op instanceof Term.Machine machine && machine.op() == Instruction.MULTIPLY_HIGH
        ? Lanes.MULTIPLY_HIGH_COST
        : Math.max(1, formulaSize(op));
  }

  /** Whether an op is subject to {@link Lanes#DELICATE_BUDGET}. */
  boolean isDelicate(Term op) {
    return formulaSize(op) > 0
        || (op instanceof Term.Apply apply
            ? apply.op() instanceof Select || apply.op() instanceof Cast
            : op instanceof Term.Machine machine && machine.op() == Instruction.REINTERPRET);
  }

  /** Gives a line to each step of any formula that is too long for one loop. */
  Nest withShortLines(Nest nest) {
    List<Line> lines = new ArrayList<>();
    int firstFree =
        nest.lines().stream()
                .map(Line::name)
                .filter(Objects::nonNull)
                .mapToInt(Term.Var::id)
                .max()
                .orElse(0)
            + 1;
    for (Line line : nest.lines()) {
      if (!(line instanceof Line.Compute compute)
          || cost(compute.value()) <= Lanes.DELICATE_BUDGET) {
        lines.add(line);
        continue;
      }
      KernelWriter code = new KernelWriter();
      Term.Var input = code.variable(compute.value().dtype());
      Map<Term.Var, Term> names = new HashMap<>(Map.of(input, compute.value().operands().get(0)));
      List<Stmt> steps = code.nested(() -> expand(code, compute.value().with(List.of(input))));
      for (int i = 0; i < steps.size(); i++) {
        Stmt.Assign step = (Stmt.Assign) steps.get(i);
        Term.Var name =
            i == steps.size() - 1 ? compute.name() : new Term.Var(firstFree++, step.name().dtype());
        lines.add(
            new Line.Compute(name, step.value().substitute(old -> requireNonNull(names.get(old)))));
        names.put(step.name(), name);
      }
    }
    return new Nest(nest.dims(), nest.byRow(), lines, nest.turns());
  }

  private int formulaSize(Term op) {
    return !(op instanceof Term.Apply apply && apply.op() instanceof Unary unary)
        ? 0
        : FORMULA_SIZES.computeIfAbsent(
            List.of(unary, op.dtype(), target.hasFma()),
            key -> {
              KernelWriter code = new KernelWriter();
              return code.nested(
                      () ->
                          formula(
                              unary,
                              new Quantity(code, code.variable(op.dtype()), target.hasFma())))
                  .size();
            });
  }

  /** Writes one op's formula if it has one, and gives what is left to compute. */
  Term expand(KernelWriter code, Term op) {
    Quantity result =
        op instanceof Term.Apply apply && apply.op() instanceof Unary unary
            ? formula(unary, new Quantity(code, code.let(op.operands().get(0)), target.hasFma()))
            : null;
    return result == null ? op : result.term();
  }

  private @Nullable Quantity formula(Unary op, Quantity x) {
    if (x.dtype() == DType.BOOL) {
      return null;
    }
    if (op == Unary.SIGN) {
      return x.gt(0).select(x.like(1), x.lt(0).select(x.like(-1), x));
    }
    if (!x.dtype().isFloating()) {
      // Only AVX-512 has this one.
      return op == Unary.ABS && x.dtype() == DType.INT64
          ? x.lt(0).select(x.apply(Unary.NEG), x)
          : null;
    }
    Polynomials polynomials = new Polynomials(x.dtype());
    boolean single = x.dtype() == DType.FLOAT32;
    return switch (op) {
      case EXP -> polynomials.exp(x);
      case EXPM1 -> polynomials.expm1(x);
      case LOG -> polynomials.log(x);
      case LOG1P -> polynomials.log1p(x);
      case TANH -> polynomials.tanh(x);
      case ATAN -> polynomials.atan(x);
      case ERF -> single ? polynomials.erf(x) : null;
      case ERFC -> single ? polynomials.erfc(x) : null;
      case SIN, COS -> target.hasFma() ? polynomials.wave(x, op == Unary.COS) : null;
      case NEG, ABS, SIGN, NOT, FLOOR, CEIL, ROUND, SQRT, TAN, ASIN, ACOS, SINH, COSH -> null;
    };
  }
}
