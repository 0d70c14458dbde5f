package dev.pantograph.runtime.internal.codegen;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Cast;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Elementwise;
import dev.pantograph.graph.internal.op.Select;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.value.ArrayBytes;
import dev.pantograph.runtime.internal.loop.Instruction;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import org.objectweb.asm.Label;
import org.objectweb.asm.Type;
import org.objectweb.asm.commons.GeneratorAdapter;
import org.objectweb.asm.commons.Method;

/**
 * A vector of elements at a time, with booleans as masks. The Vector API is only named here, never
 * linked against, so Pantograph loads without it.
 */
final class VectorSyntax implements Syntax {
  private static final Type VECTOR = api("Vector");
  private static final Type MASK = api("VectorMask");
  private static final Type SPECIES = api("VectorSpecies");
  private static final Type CLASS = Type.getType(Class.class);

  private final GeneratedClass<?> owner;
  private final GeneratorAdapter code;
  private final int bits = Hardware.vectorBits();

  /** The dtype whose lanes the masks have. */
  private final DType masked;

  VectorSyntax(GeneratedClass<?> owner, DType masked) {
    this.owner = owner;
    this.code = owner.code;
    this.masked = masked;
  }

  private static Type api(String name) {
    return Type.getObjectType("jdk/incubator/vector/" + name);
  }

  /** Narrow dtypes are only moved and cast, one element at a time. */
  static boolean hasLanes(DType dtype) {
    return ArrayBytes.width(dtype) >= Integer.BYTES;
  }

  /** Whether an op on operands of a dtype is one that C2 turns into instructions on JDK 17. */
  static boolean supports(Elementwise op, DType dtype) {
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
    return !(op instanceof Cast);
  }

  @Override
  public int lanes(DType dtype) {
    return bits / Byte.SIZE / ArrayBytes.width(dtype);
  }

  @Override
  public Type valueType(DType dtype) {
    return dtype == DType.BOOL ? MASK : api(elementName(dtype) + "Vector");
  }

  private static String elementName(DType dtype) {
    String name = GeneratedClass.typeOf(dtype).getClassName();
    return Character.toUpperCase(name.charAt(0)) + name.substring(1);
  }

  private void pushSpecies(GeneratorAdapter method, DType dtype) {
    method.getStatic(valueType(dtype == DType.BOOL ? masked : dtype), "SPECIES_" + bits, SPECIES);
  }

  @Override
  public void load(DType dtype, Runnable address) {
    pushSpecies(code, dtype);
    address.run();
    code.invokeStatic(
        valueType(dtype),
        new Method(
            "fromArray",
            valueType(dtype),
            new Type[] {SPECIES, GeneratedClass.arrayOf(dtype), Type.INT_TYPE}));
    pin(dtype);
  }

  /**
   * A static constant, since each call of the API uses up some of what C2 will inline into one
   * method.
   */
  @Override
  public void push(DType dtype, Number value) {
    owner.pushConstant(
        dtype + " " + value.toString().replace('.', ','),
        valueType(dtype),
        initializer -> {
          pushSpecies(initializer, dtype);
          new ScalarSyntax(initializer).push(dtype, value);
          initializer.invokeStatic(valueType(dtype), broadcast(dtype));
        });
  }

  private Method broadcast(DType dtype) {
    return new Method(
        "broadcast", valueType(dtype), new Type[] {SPECIES, GeneratedClass.typeOf(dtype)});
  }

  @Override
  public void spread(DType dtype, Runnable element) {
    pushSpecies(code, dtype);
    element.run();
    if (dtype == DType.BOOL) {
      code.invokeInterface(SPECIES, new Method("maskAll", MASK, new Type[] {Type.BOOLEAN_TYPE}));
    } else {
      code.invokeStatic(valueType(dtype), broadcast(dtype));
    }
    pin(dtype);
  }

  @Override
  public void store(DType dtype, int value, Runnable address) {
    code.loadLocal(value);
    address.run();
    call(dtype, "intoArray", Type.VOID_TYPE, GeneratedClass.arrayOf(dtype), Type.INT_TYPE);
  }

  @Override
  public void apply(Elementwise op, DType operand, List<Integer> operands) {
    if (op instanceof Select) {
      code.loadLocal(operands.get(2));
      code.loadLocal(operands.get(1));
      code.loadLocal(operands.get(0));
      call(operand, "blend", valueType(operand), VECTOR, MASK);
      pin(operand);
    } else if (operand == DType.BOOL) {
      operands.forEach(code::loadLocal);
      call(
          operand,
          op.toString().toLowerCase(Locale.ROOT),
          MASK,
          Collections.nCopies(operands.size() - 1, MASK).toArray(Type[]::new));
      pin(operand);
    } else if (op instanceof Compare) {
      withOperator(
          "compare", op.toString(), "Comparison", "Comparison", operand, DType.BOOL, operands);
    } else {
      String kind = op instanceof Unary ? "Unary" : "Binary";
      boolean associative = op instanceof Binary && op != Binary.SUB && op != Binary.DIV;
      withOperator(
          "lanewise",
          op.toString(),
          associative ? "Associative" : kind,
          kind,
          operand,
          operand,
          operands);
    }
  }

  @Override
  public void apply(
      Instruction.Bitwise op, DType operand, DType result, List<Integer> operands, int shift) {
    switch (op) {
      case MULTIPLY_ADD ->
          withOperator("lanewise", "FMA", "Ternary", "Ternary", operand, result, operands);
      case SIN_WHERE -> repair("sin", result, operands);
      case COS_WHERE -> repair("cos", result, operands);
      case REINTERPRET -> {
        code.loadLocal(operands.get(0));
        call(operand, "reinterpretAs" + elementName(result) + "s", valueType(result));
        pin(result);
      }
      case SHIFT_LEFT, SHIFT_RIGHT_UNSIGNED -> {
        code.loadLocal(operands.get(0));
        code.getStatic(
            api("VectorOperators"),
            op == Instruction.Bitwise.SHIFT_LEFT ? "LSHL" : "LSHR",
            api("VectorOperators$Binary"));
        code.push((long) shift);
        call(operand, "lanewise", valueType(result), api("VectorOperators$Binary"), Type.LONG_TYPE);
        pin(result);
      }
    }
  }

  /**
   * Pushes the third operand. If the first has a lane set, the lanes go through arrays to a method
   * of {@link LargeAngles}. C2 leaves that path out until it is taken.
   */
  private void repair(String function, DType dtype, List<Integer> operands) {
    Type array = GeneratedClass.arrayOf(dtype);
    Label done = code.newLabel();
    code.loadLocal(operands.get(2));
    int result = owner.save(valueType(dtype));
    code.loadLocal(operands.get(0));
    call(DType.BOOL, "anyTrue", Type.BOOLEAN_TYPE);
    code.ifZCmp(GeneratorAdapter.EQ, done);
    load(
        dtype,
        () -> {
          for (int vector : operands.subList(1, 3)) {
            code.push(lanes(dtype));
            code.newArray(GeneratedClass.typeOf(dtype));
            int lanes = owner.save(array);
            store(
                dtype,
                vector,
                () -> {
                  code.loadLocal(lanes);
                  code.push(0);
                });
            code.loadLocal(lanes);
          }
          code.invokeStatic(
              Type.getType(LargeAngles.class),
              new Method(function, array, new Type[] {array, array}));
          code.push(0);
        });
    code.storeLocal(result);
    code.mark(done);
    code.loadLocal(result);
  }

  /**
   * {@code first.method(VectorOperators.operator, rest...)}. The operator's field and the parameter
   * have different types.
   */
  private void withOperator(
      String method,
      String operator,
      String fieldKind,
      String parameterKind,
      DType operand,
      DType result,
      List<Integer> operands) {
    code.loadLocal(operands.get(0));
    code.getStatic(api("VectorOperators"), operator, api("VectorOperators$" + fieldKind));
    List<Type> parameters = new ArrayList<>(List.of(api("VectorOperators$" + parameterKind)));
    for (int other : operands.subList(1, operands.size())) {
      code.loadLocal(other);
      parameters.add(VECTOR);
    }
    call(operand, method, valueType(result), parameters.toArray(Type[]::new));
    pin(result);
  }

  private void call(DType receiver, String name, Type result, Type... parameters) {
    code.invokeVirtual(valueType(receiver), new Method(name, result, parameters));
  }

  /**
   * {@code (FloatVector) species.vectorType().cast(v)}. Without the exact class, C2 goes by
   * profiles that it shares with all other users of the API, and boxes every vector once one of
   * them has used another width.
   */
  private void pin(DType dtype) {
    owner.pushConstant(
        dtype.name(),
        CLASS,
        initializer -> {
          pushSpecies(initializer, dtype);
          initializer.invokeInterface(
              SPECIES,
              new Method(dtype == DType.BOOL ? "maskType" : "vectorType", CLASS, new Type[0]));
        });
    code.swap();
    code.invokeVirtual(CLASS, Method.getMethod("Object cast(Object)"));
    code.checkCast(valueType(dtype));
    if (dtype == DType.BOOL) {
      // Nothing in the API tests a mask for null. Late in a long method C2 cannot rule that out
      // itself, and gives up on the op that takes it.
      code.dup();
      code.invokeVirtual(Type.getType(Object.class), Method.getMethod("Class getClass()"));
      code.pop();
    }
  }
}
