package dev.pantograph.tracing.internal.frame;

import static java.util.Objects.requireNonNull;

import java.util.List;
import org.jspecify.annotations.Nullable;
import org.objectweb.asm.Opcodes;

/** The JVM's arithmetic, conversions and comparisons, on a frame. */
public final class Primitives {
  /** Typed instructions come in runs, in this order. */
  private static final List<Class<?>> TYPES =
      List.of(int.class, long.class, float.class, double.class);

  private Primitives() {}

  /** A boxed value as a frame holds it, widened to {@code type} if need be. */
  public static @Nullable Object toSlot(@Nullable Object value, Class<?> type) {
    if (!type.isPrimitive() || type == void.class) {
      return value;
    }
    if (value instanceof Symbol symbol) {
      return symbol.convertedTo(type);
    }
    Number number =
        value instanceof Boolean flag
            ? Integer.valueOf(flag ? 1 : 0)
            : value instanceof Character letter
                ? Integer.valueOf(letter)
                : (Number) requireNonNull(value);
    return convert(number, type);
  }

  public static @Nullable Object fromSlot(@Nullable Object value, Class<?> type) {
    if (!(value instanceof Integer number)) {
      return value;
    }
    if (type == boolean.class) {
      return number != 0;
    }
    if (type == char.class) {
      return (char) number.intValue();
    }
    if (type == byte.class) {
      return number.byteValue();
    }
    if (type == short.class) {
      return number.shortValue();
    }
    return value;
  }

  private static Number convert(Number number, Class<?> type) {
    if (type == long.class) {
      return number.longValue();
    }
    if (type == float.class) {
      return number.floatValue();
    }
    if (type == double.class) {
      return number.doubleValue();
    }
    return number.intValue();
  }

  /** Runs an instruction from IADD to DCMPG, other than IINC. */
  public static void execute(int opcode, Frame frame) {
    if (opcode <= Opcodes.DNEG) {
      Class<?> type = TYPES.get((opcode - Opcodes.IADD) % 4);
      int operation = opcode - TYPES.indexOf(type);
      Object right = frame.popPrimitive(Frame.slots(type));
      Object left = operation == Opcodes.INEG ? right : frame.popPrimitive(Frame.slots(type));
      if (!(left instanceof Number x && right instanceof Number y)) {
        frame.push(SymbolArithmetic.apply(operation, left, right), type);
      } else if (type == int.class || type == long.class) {
        frame.push(integer(operation, x.longValue(), y.longValue()), type);
      } else {
        // Rounding twice is harmless for these.
        frame.push(floating(operation, x.doubleValue(), y.doubleValue()), type);
      }
    } else if (opcode <= Opcodes.LXOR) {
      bitwise(opcode, frame);
    } else if (opcode <= Opcodes.D2F) {
      int from = (opcode - Opcodes.I2L) / 3;
      int to = (opcode - Opcodes.I2L) % 3;
      frame.push(
          frame.popPrimitive(Frame.slots(TYPES.get(from))), TYPES.get(to < from ? to : to + 1));
    } else if (opcode <= Opcodes.I2S) {
      Object value =
          frame.pop(
              opcode == Opcodes.I2B
                  ? byte.class
                  : opcode == Opcodes.I2C ? char.class : short.class);
      frame.push(
          value instanceof Symbol symbol ? SymbolArithmetic.narrow(opcode, symbol) : value,
          int.class);
    } else {
      compare(opcode, frame);
    }
  }

  private static long integer(int operation, long x, long y) {
    return switch (operation) {
      case Opcodes.IADD -> x + y;
      case Opcodes.ISUB -> x - y;
      case Opcodes.IMUL -> x * y;
      case Opcodes.IDIV -> x / y;
      case Opcodes.IREM -> x % y;
      case Opcodes.IAND -> x & y;
      case Opcodes.IOR -> x | y;
      case Opcodes.IXOR -> x ^ y;
      case Opcodes.ISHL -> x << y;
      case Opcodes.ISHR -> x >> y;
      case Opcodes.IUSHR -> x >>> y;
      default -> -x;
    };
  }

  private static double floating(int operation, double x, double y) {
    return switch (operation) {
      case Opcodes.IADD -> x + y;
      case Opcodes.ISUB -> x - y;
      case Opcodes.IMUL -> x * y;
      case Opcodes.IDIV -> x / y;
      case Opcodes.IREM -> x % y;
      default -> -x;
    };
  }

  private static void bitwise(int opcode, Frame frame) {
    int slots = 1 + (opcode - Opcodes.ISHL) % 2;
    int operation = opcode - (slots - 1);
    boolean shifts = operation <= Opcodes.IUSHR;
    Object right = frame.popPrimitive(shifts ? 1 : slots);
    Object left = frame.popPrimitive(slots);
    if (!(left instanceof Number first && right instanceof Number second)) {
      frame.push(SymbolArithmetic.apply(operation, left, right), slots);
      return;
    }
    long x = first.longValue();
    long y = shifts ? second.intValue() & (32 * slots - 1) : second.longValue();
    frame.push(
        integer(operation, opcode == Opcodes.IUSHR ? x & 0xFFFFFFFFL : x, y), TYPES.get(slots - 1));
  }

  private static void compare(int opcode, Frame frame) {
    int slots = opcode == Opcodes.FCMPL || opcode == Opcodes.FCMPG ? 1 : 2;
    Object right = frame.popPrimitive(slots);
    Object left = frame.popPrimitive(slots);
    int unordered =
        opcode == Opcodes.LCMP ? 0 : opcode == Opcodes.FCMPG || opcode == Opcodes.DCMPG ? 1 : -1;
    if (!(left instanceof Number x && right instanceof Number y)) {
      frame.push(
          new SymbolArithmetic.Ordering(Symbol.number(left), Symbol.number(right), unordered));
      return;
    }
    if (opcode == Opcodes.LCMP) {
      frame.push(Long.compare(x.longValue(), y.longValue()));
      return;
    }

    frame.push(
        x.doubleValue() < y.doubleValue()
            ? -1
            : x.doubleValue() > y.doubleValue()
                ? 1
                : x.doubleValue() == y.doubleValue() ? 0 : unordered);
  }

  /**
   * Pops the operands of a jump on ints, and says whether it is taken: as a Boolean, or else as a
   * tensor.
   */
  public static Object jumps(int opcode, Frame frame) {
    Object right = opcode >= Opcodes.IF_ICMPEQ ? frame.popPrimitive(1) : 0;
    Object left = frame.popPrimitive(1);
    int test = Opcodes.IFEQ + (opcode - Opcodes.IFEQ) % 6;
    if (!(left instanceof Integer x && right instanceof Integer y)) {
      return SymbolArithmetic.holds(test, left, right);
    }
    return switch (test) {
      case Opcodes.IFEQ -> x.equals(y);
      case Opcodes.IFNE -> !x.equals(y);
      case Opcodes.IFLT -> x < y;
      case Opcodes.IFGE -> x >= y;
      case Opcodes.IFGT -> x > y;
      default -> x <= y;
    };
  }
}
