package dev.pantograph.runtime.internal.codegen;

import dev.pantograph.compiler.internal.kernel.Instruction;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Cast;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Elementwise;
import dev.pantograph.graph.internal.op.Select;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.value.ArrayBytes;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.function.IntBinaryOperator;
import java.util.function.IntUnaryOperator;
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

  /**
   * Part of the way through a long method, C2 starts to put off inlining. If that point falls
   * inside a call of the API, between a test of the operator and its use, a vector may stay boxed.
   * Where it falls depends on how other code has used the API. So each further {@code draft} of a
   * method moves the point, by starting with one more vector that nothing uses.
   */
  VectorSyntax(GeneratedClass<?> owner, DType masked, int draft) {
    this.owner = owner;
    this.code = owner.code;
    this.masked = masked;
    for (int unused = 0; unused < draft; unused++) {
      spread(DType.INT32, () -> code.push(0));
      code.pop();
    }
  }

  private static Type api(String name) {
    return Type.getObjectType("jdk/incubator/vector/" + name);
  }

  /**
   * False where C2 would box the vectors however long they were warmed. It has no masks of two
   * lanes.
   */
  static boolean compiles(LoopShape loop) {
    return Hardware.vectorBits() / Byte.SIZE > 2 * ArrayBytes.width(loop.dtype())
        || loop.terms().stream().noneMatch(term -> term.dtype() == DType.BOOL);
  }

  /** The same for a {@link MicroKernel}, whose sums C2 boxes if they are pairs of int64s. */
  static boolean multiplies(DType dtype) {
    return dtype != DType.INT64 || Hardware.vectorBits() > 2 * Long.SIZE;
  }

  /** Those of a term's operands that are vectors. */
  static List<Term> operandsOf(Term term) {
    boolean endsInLiteral =
        term instanceof Term.Machine machine
            && (machine.op() == Instruction.SHIFT_LEFT
                || machine.op() == Instruction.SHIFT_RIGHT
                || machine.op() == Instruction.MULTIPLY_HIGH);
    return endsInLiteral || term instanceof Term.Load
        ? term.operands().subList(0, term.operands().size() - 1)
        : term.operands();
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
      castMask(masked, operand);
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
      invoke("compare", op.toString(), "Comparison", "Comparison", operand, DType.BOOL, operands);
      pinMask(operand);
      castMask(operand, masked);
    } else if (op instanceof Cast cast) {
      code.loadLocal(operands.get(0));
      code.getStatic(api("VectorOperators"), "I2F", api("VectorOperators$Conversion"));
      code.push(0);
      call(operand, "convert", VECTOR, api("VectorOperators$Conversion"), Type.INT_TYPE);
      pin(cast.to());
    } else {
      String kind = op instanceof Unary ? "Unary" : "Binary";
      boolean associative = op instanceof Binary && op != Binary.SUB && op != Binary.DIV;
      invoke(
          "lanewise",
          op.toString(),
          associative ? "Associative" : kind,
          kind,
          operand,
          operand,
          operands);
      pin(operand);
    }
  }

  @Override
  public void apply(Instruction op, DType result, List<Integer> operands, int literal) {
    switch (op) {
      case MULTIPLY_ADD -> {
        invoke("lanewise", "FMA", "Ternary", "Ternary", result, result, operands);
        pin(result);
      }
      case MULTIPLY_HIGH -> code.loadLocal(multiplyHigh(operands.get(0), literal));
      case SIN_WHERE -> repair("sin", result, operands);
      case COS_WHERE -> repair("cos", result, operands);
      case REINTERPRET -> {
        code.loadLocal(operands.get(0));
        code.invokeVirtual(
            VECTOR,
            new Method(
                "reinterpretAs" + elementName(result) + "s", valueType(result), new Type[0]));
        pin(result);
      }
      case SHIFT_LEFT, SHIFT_RIGHT ->
          code.loadLocal(
              shifted(
                  operands.get(0),
                  result,
                  op == Instruction.SHIFT_LEFT ? "LSHL" : "LSHR",
                  literal));
      case QUOTIENT, UNSIGNED_DIV, UNSIGNED_MOD, ROUND_FLOAT16, ROUND_BFLOAT16 ->
          throw new IllegalArgumentException(op + " has no vector form");
    }
  }

  private int shifted(int value, DType dtype, String operator, int count) {
    code.loadLocal(value);
    code.getStatic(api("VectorOperators"), operator, api("VectorOperators$Binary"));
    code.push((long) count);
    call(dtype, "lanewise", valueType(dtype), api("VectorOperators$Binary"), Type.LONG_TYPE);
    pin(dtype);
    return owner.save(valueType(dtype));
  }

  /**
   * The API has no widening product, so this is a long multiplication in 16-bit digits. The product
   * of the low digits only carries, and the lower half of the result tells how much. The middle
   * terms must fit 32 bits together; if they would not, those of {@code a * (2^32 - b)} do.
   */
  private int multiplyHigh(int a, int b) {
    IntUnaryOperator upper = value -> shifted(value, DType.INT32, "LSHR", Short.SIZE);
    IntBinaryOperator times = (value, factor) -> integers(Binary.MUL, value, constant(factor));
    boolean fits = (b >>> Short.SIZE) + (b & 0xFFFF) <= 0xFFFF;
    int high = (fits ? b : -b) >>> Short.SIZE;
    int low = (fits ? b : -b) & 0xFFFF;
    int aHigh = upper.applyAsInt(a);
    int middle =
        integers(
            Binary.ADD,
            times.applyAsInt(a, high),
            times.applyAsInt(aHigh, low - (high << Short.SIZE)));
    int aligned =
        integers(fits ? Binary.SUB : Binary.ADD, middle, upper.applyAsInt(times.applyAsInt(a, b)));
    int result =
        integers(
            Binary.ADD,
            times.applyAsInt(aHigh, high),
            upper.applyAsInt(integers(Binary.ADD, aligned, constant(low))));
    return fits ? result : integers(Binary.SUB, a, result);
  }

  /** A local variable with the int32s that count up from what {@code first} pushes. */
  int countFrom(Runnable first) {
    Type ints = valueType(DType.INT32);
    spread(DType.INT32, first);
    int start = owner.save(ints);
    owner.pushConstant(
        "positions",
        ints,
        initializer -> {
          pushSpecies(initializer, DType.INT32);
          initializer.push(0);
          initializer.invokeStatic(ints, broadcast(DType.INT32));
          initializer.push(1);
          initializer.invokeVirtual(ints, new Method("addIndex", ints, new Type[] {Type.INT_TYPE}));
        });
    return integers(Binary.ADD, start, owner.save(ints));
  }

  private int constant(int value) {
    push(DType.INT32, value);
    return owner.save(valueType(DType.INT32));
  }

  private int integers(Binary op, int a, int b) {
    apply(op, DType.INT32, List.of(a, b));
    return owner.save(valueType(DType.INT32));
  }

  /** Turns the mask on the stack into one for the lanes of another dtype of the same width. */
  private void castMask(DType from, DType to) {
    if (from != to) {
      pushSpecies(code, to);
      call(DType.BOOL, "cast", MASK, SPECIES);
      pinMask(to);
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
  private void invoke(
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
    if (dtype == DType.BOOL) {
      pinMask(masked);
    } else {
      pin(dtype, "vectorType", valueType(dtype));
    }
  }

  private void pinMask(DType lanes) {
    pin(lanes, "maskType", MASK);
    // Nothing in the API tests a mask for null. Late in a long method C2 cannot rule that out
    // itself, and gives up on the op that takes it.
    code.dup();
    code.invokeVirtual(Type.getType(Object.class), Method.getMethod("Class getClass()"));
    code.pop();
  }

  private void pin(DType lanes, String query, Type declared) {
    owner.pushConstant(
        query + lanes.name(),
        CLASS,
        initializer -> {
          pushSpecies(initializer, lanes);
          initializer.invokeInterface(SPECIES, new Method(query, CLASS, new Type[0]));
        });
    code.swap();
    code.invokeVirtual(CLASS, Method.getMethod("Object cast(Object)"));
    code.checkCast(declared);
  }
}
