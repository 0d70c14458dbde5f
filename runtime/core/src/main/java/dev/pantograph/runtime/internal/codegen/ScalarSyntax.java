package dev.pantograph.runtime.internal.codegen;

import static java.util.Objects.requireNonNull;

import dev.pantograph.compiler.internal.kernel.Instruction;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.interpreter.ScalarMath;
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Cast;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Elementwise;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.op.Select;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.value.Integers;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;
import org.objectweb.asm.Label;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.commons.GeneratorAdapter;
import org.objectweb.asm.commons.Method;

/**
 * One element at a time, with the JVM's own instructions where it has them and {@link ScalarMath}
 * elsewhere.
 */
final class ScalarSyntax implements Syntax {
  private final GeneratorAdapter code;

  ScalarSyntax(GeneratorAdapter code) {
    this.code = code;
  }

  @Override
  public int lanes(DType dtype) {
    return 1;
  }

  @Override
  public Type valueType(DType dtype) {
    return GeneratedClass.typeOf(dtype);
  }

  @Override
  public void load(DType dtype, Runnable address) {
    address.run();
    code.arrayLoad(valueType(dtype));
  }

  @Override
  public void spread(DType dtype, Runnable element) {
    element.run();
  }

  @Override
  public void store(DType dtype, int value, Runnable address) {
    address.run();
    code.loadLocal(value);
    code.arrayStore(valueType(dtype));
  }

  @Override
  public void push(DType dtype, Number value) {
    switch (dtype) {
      case FLOAT32 -> code.push(value.floatValue());
      case FLOAT64 -> code.push(value.doubleValue());
      case INT64 -> code.push(value.longValue());
      default -> code.push(value.intValue());
    }
  }

  @Override
  public void apply(Elementwise op, DType operand, List<Integer> operands) {
    if (op instanceof Select) {
      select(operand, operands);
    } else {
      Runnable direct = onStack(op, operand);
      if (direct == null) {
        callScalarMath((Enum<?>) op, operand, operands);
      } else {
        operands.forEach(code::loadLocal);
        direct.run();
      }
    }
  }

  /**
   * What turns an op's operands on the stack into its result; null if the op needs them in local
   * variables.
   */
  @Nullable Runnable onStack(Elementwise op, DType operand) {
    if (op instanceof Cast cast) {
      return () -> convert(operand, cast.to());
    }
    if (op instanceof Compare compare) {
      return () -> compare(compare, operand);
    }
    if (op instanceof Binary binary) {
      return binary.mayFail(operand) ? division(binary, operand) : binary(binary, operand);
    }
    return op instanceof Unary unary ? unary(unary, operand) : null;
  }

  private @Nullable Runnable division(Binary op, DType dtype) {
    return switch (op) {
      case TRUNCATE_DIV -> () -> code.math(GeneratorAdapter.DIV, valueType(dtype));
      case TRUNCATE_MOD -> () -> code.math(GeneratorAdapter.REM, valueType(dtype));
      case FLOOR_DIV -> () -> callMath("floorDiv", dtype, 2);
      case FLOOR_MOD -> () -> callMath("floorMod", dtype, 2);
      case ADD, SUB, MUL, DIV, POW, ATAN2, MAX, MIN, AND, OR, XOR -> null;
    };
  }

  /** Casts what is on the stack. A narrow dtype is there as it is stored. */
  void convert(DType from, DType to) {
    if (from == to) {
      return;
    }
    if (Integers.isUnsigned(from)) {
      DType carrier = Integers.carrier(from);
      code.cast(Type.INT_TYPE, valueType(carrier));
      push(carrier, Integers.greatest(from));
      code.math(GeneratorAdapter.AND, valueType(carrier));
      convert(carrier, to);
    } else if (Precision.isNarrow(from)) {
      callNarrowFloats("from", from, Type.SHORT_TYPE, Type.FLOAT_TYPE);
      convert(DType.FLOAT32, to);
    } else if (Precision.isNarrow(to)) {
      Type exact = from == DType.FLOAT32 ? Type.FLOAT_TYPE : Type.DOUBLE_TYPE;
      code.cast(valueType(from), exact);
      callNarrowFloats("to", to, exact, Type.SHORT_TYPE);
    } else if (to == DType.BOOL) {
      push(from, 0);
      compare(Compare.NE, from);
    } else {
      code.cast(valueType(from), valueType(to));
    }
  }

  private void callNarrowFloats(String direction, DType dtype, Type parameter, Type result) {
    code.invokeStatic(
        Type.getType(NarrowFloats.class),
        new Method(
            direction + (dtype == DType.FLOAT16 ? "Float16" : "Bfloat16"),
            result,
            new Type[] {parameter}));
  }

  /** {@code (a, b) -> a op b}. */
  void combine(Reduction kind, DType dtype) {
    requireNonNull(binary(kind.combiner(), dtype)).run();
  }

  private @Nullable Runnable unary(Unary op, DType dtype) {
    return switch (op) {
      case NEG -> () -> code.math(GeneratorAdapter.NEG, valueType(dtype));
      case ABS -> () -> callMath("abs", dtype, 1);
      case NOT ->
          () -> {
            push(dtype, dtype == DType.BOOL ? 1 : -1);
            code.math(GeneratorAdapter.XOR, valueType(dtype));
          };
      case SQRT, FLOOR, CEIL, ROUND ->
          () -> {
            code.cast(valueType(dtype), Type.DOUBLE_TYPE);
            callMath(
                op == Unary.ROUND ? "rint" : op.name().toLowerCase(Locale.ROOT), DType.FLOAT64, 1);
            code.cast(Type.DOUBLE_TYPE, valueType(dtype));
          };
      case SIGN,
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
          null;
    };
  }

  private @Nullable Runnable binary(Binary op, DType dtype) {
    IntFunction<Runnable> instruction = opcode -> () -> code.math(opcode, valueType(dtype));
    return switch (op) {
      case ADD -> instruction.apply(GeneratorAdapter.ADD);
      case SUB -> instruction.apply(GeneratorAdapter.SUB);
      case MUL -> instruction.apply(GeneratorAdapter.MUL);
      case DIV -> instruction.apply(GeneratorAdapter.DIV);
      case AND -> instruction.apply(GeneratorAdapter.AND);
      case OR -> instruction.apply(GeneratorAdapter.OR);
      case XOR -> instruction.apply(GeneratorAdapter.XOR);
      case MAX -> () -> callMath("max", dtype, 2);
      case MIN -> () -> callMath("min", dtype, 2);
      case POW, ATAN2, FLOOR_DIV, FLOOR_MOD, TRUNCATE_DIV, TRUNCATE_MOD -> null;
    };
  }

  /**
   * Floats are chosen as their bits, for which C2 has a conditional move that cannot be
   * mispredicted.
   */
  private void select(DType dtype, List<Integer> operands) {
    Type type = valueType(dtype);
    if (dtype.isFloating()) {
      type = type.getSize() == 1 ? Type.INT_TYPE : Type.LONG_TYPE;
    }
    for (int operand : operands.subList(1, 3)) {
      code.loadLocal(operand);
      if (dtype.isFloating()) {
        reinterpret(dtype);
      }
    }
    Label holds = code.newLabel();
    code.loadLocal(operands.get(0));
    code.ifZCmp(GeneratorAdapter.NE, holds);
    code.swap(type, type);
    code.mark(holds);
    code.visitInsn(type.getSize() == 1 ? Opcodes.POP : Opcodes.POP2);
    if (dtype.isFloating()) {
      reinterpret(type.getSize() == 1 ? DType.INT32 : DType.INT64);
    }
  }

  private void compare(Compare op, DType dtype) {
    choose(label -> jumpIf(op, dtype, label), () -> code.push(true), () -> code.push(false));
  }

  /** Pops two values, and jumps if they compare so. */
  void jumpIf(Compare op, DType dtype, Label target) {
    int mode =
        switch (op) {
          case EQ -> GeneratorAdapter.EQ;
          case NE -> GeneratorAdapter.NE;
          case LT -> GeneratorAdapter.LT;
          case LE -> GeneratorAdapter.LE;
          case GT -> GeneratorAdapter.GT;
          case GE -> GeneratorAdapter.GE;
        };
    code.ifCmp(valueType(dtype), mode, target);
  }

  private void choose(Consumer<Label> jumpIfTrue, Runnable whenTrue, Runnable whenFalse) {
    Label holds = code.newLabel();
    Label end = code.newLabel();
    jumpIfTrue.accept(holds);
    whenFalse.run();
    code.goTo(end);
    code.mark(holds);
    whenTrue.run();
    code.mark(end);
  }

  @Override
  public void apply(Instruction op, DType result, List<Integer> operands, int literal) {
    Runnable direct = onStack(op, result);
    if (direct != null) {
      operands.forEach(code::loadLocal);
      direct.run();
      return;
    }
    code.loadLocal(operands.get(0));
    choose(
        label -> code.ifZCmp(GeneratorAdapter.NE, label),
        () ->
            callScalarMath(
                op == Instruction.SIN_WHERE ? Unary.SIN : Unary.COS,
                result,
                operands.subList(1, 2)),
        () -> code.loadLocal(operands.get(2)));
  }

  /** The same for a machine op, given the dtype of its first operand. */
  @Nullable Runnable onStack(Instruction op, DType operand) {
    return switch (op) {
      case MULTIPLY_ADD -> () -> callMath("fma", operand, 3);
      case MULTIPLY_HIGH ->
          () ->
              code.invokeStatic(
                  Type.getType(ScalarSyntax.class), Method.getMethod("int multiplyHigh(int, int)"));
      case REINTERPRET -> () -> reinterpret(operand);
      case SHIFT_LEFT -> () -> code.math(GeneratorAdapter.SHL, valueType(operand));
      case SHIFT_RIGHT -> () -> code.math(GeneratorAdapter.USHR, valueType(operand));
      case QUOTIENT -> () -> code.math(GeneratorAdapter.DIV, Type.INT_TYPE);
      case UNSIGNED_DIV ->
          () ->
              code.invokeStatic(
                  Type.getType(Long.class), Method.getMethod("long divideUnsigned(long, long)"));
      case UNSIGNED_MOD ->
          () ->
              code.invokeStatic(
                  Type.getType(Long.class), Method.getMethod("long remainderUnsigned(long, long)"));
      case ROUND_FLOAT16, ROUND_BFLOAT16 ->
          () -> {
            DType narrow = op == Instruction.ROUND_FLOAT16 ? DType.FLOAT16 : DType.BFLOAT16;
            convert(operand, narrow);
            convert(narrow, DType.FLOAT32);
          };
      case SIN_WHERE, COS_WHERE -> null;
    };
  }

  /** Generated code calls this. */
  static int multiplyHigh(int a, int b) {
    return (int) ((Integer.toUnsignedLong(a) * Integer.toUnsignedLong(b)) >>> Integer.SIZE);
  }

  /** Turns a float on the stack into the integer of the same bits, or the other way round. */
  void reinterpret(DType from) {
    boolean single = valueType(from).getSize() == 1;
    code.invokeStatic(
        Type.getType(single ? Float.class : Double.class),
        Method.getMethod(
            from.isFloating()
                ? (single ? "int floatToRawIntBits(float)" : "long doubleToRawLongBits(double)")
                : (single ? "float intBitsToFloat(int)" : "double longBitsToDouble(long)")));
  }

  private void callMath(String name, DType dtype, int arity) {
    code.invokeStatic(
        Type.getType(Math.class),
        new Method(
            name,
            valueType(dtype),
            Collections.nCopies(arity, valueType(dtype)).toArray(Type[]::new)));
  }

  /**
   * {@code (float) ScalarMath.apply(op, (double) x)}, or {@code (int) ScalarMath.apply(op, (long)
   * x, dtype)}.
   */
  private void callScalarMath(Enum<?> op, DType dtype, List<Integer> operands) {
    Type wide = dtype.isFloating() ? Type.DOUBLE_TYPE : Type.LONG_TYPE;
    List<Type> parameters = new ArrayList<>(List.of(pushEnum(op)));
    for (int operand : operands) {
      code.loadLocal(operand);
      code.cast(valueType(dtype), wide);
      parameters.add(wide);
    }
    if (!dtype.isFloating()) {
      parameters.add(pushEnum(dtype));
    }
    code.invokeStatic(
        Type.getType(ScalarMath.class), new Method("apply", wide, parameters.toArray(Type[]::new)));
    code.cast(wide, valueType(dtype));
  }

  private Type pushEnum(Enum<?> constant) {
    Type type = Type.getType(constant.getDeclaringClass());
    code.getStatic(type, constant.name(), type);
    return type;
  }
}
