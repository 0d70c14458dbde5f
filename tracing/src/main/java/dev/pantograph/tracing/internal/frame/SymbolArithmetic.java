package dev.pantograph.tracing.internal.frame;

import static org.objectweb.asm.Opcodes.I2B;
import static org.objectweb.asm.Opcodes.I2C;
import static org.objectweb.asm.Opcodes.IADD;
import static org.objectweb.asm.Opcodes.IAND;
import static org.objectweb.asm.Opcodes.IDIV;
import static org.objectweb.asm.Opcodes.IFEQ;
import static org.objectweb.asm.Opcodes.IFGT;
import static org.objectweb.asm.Opcodes.IFLE;
import static org.objectweb.asm.Opcodes.IFLT;
import static org.objectweb.asm.Opcodes.IFNE;
import static org.objectweb.asm.Opcodes.IMUL;
import static org.objectweb.asm.Opcodes.IOR;
import static org.objectweb.asm.Opcodes.IREM;
import static org.objectweb.asm.Opcodes.ISHL;
import static org.objectweb.asm.Opcodes.ISHR;
import static org.objectweb.asm.Opcodes.ISUB;
import static org.objectweb.asm.Opcodes.IUSHR;
import static org.objectweb.asm.Opcodes.IXOR;

import dev.pantograph.graph.DType;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Tensor;

/**
 * The JVM's arithmetic and comparisons as ops, for operands of which at least one is a {@link
 * Symbol}.
 */
public final class SymbolArithmetic {
  /**
   * What a comparison of longs or floats leaves for the jump that follows it. {@code unordered} is
   * its result for NaN.
   */
  record Ordering(Tensor x, Tensor y, int unordered) {}

  private SymbolArithmetic() {}

  /** {@code operation} is the opcode of the instruction's form for ints. */
  public static Symbol apply(int operation, Object left, Object right) {
    boolean logical =
        operation >= IAND
            && left instanceof Symbol a
            && a.isBoolean()
            && right instanceof Symbol b
            && b.isBoolean();
    Tensor x = logical ? Symbol.truth(left) : Symbol.number(left);
    Tensor y = logical ? Symbol.truth(right) : Symbol.number(right);
    return new Symbol(
        switch (operation) {
          case IADD -> x.add(y);
          case ISUB -> x.sub(y);
          case IMUL -> x.mul(y);
          case IDIV -> x.dtype().isFloating() ? x.div(y) : Ops.truncateDiv(x, y);
          case IREM -> Ops.truncateMod(x, y);
          case IAND -> x.and(y);
          case IOR -> x.or(y);
          case IXOR -> x.xor(y);
          case ISHL, ISHR, IUSHR -> shift(operation, x, y);
          default -> x.neg();
        });
  }

  /**
   * A shift is a multiplication or a division by a power of two. Only 2^63 is no int64, which
   * halving first avoids.
   */
  private static Tensor shift(int operation, Tensor value, Tensor distance) {
    boolean wide = value.dtype() == DType.INT64;
    Tensor x = value.cast(DType.INT64);
    Tensor bits = distance.floorMod(wide ? 64 : 32).cast(DType.INT64);
    Tensor two = Tensor.scalar(2L);
    if (operation == ISHL) {
      return x.mul(two.pow(bits)).cast(value.dtype());
    }
    Tensor halved =
        operation == ISHR
            ? x.floorDiv(2)
            : x.floorDiv(2).and(Tensor.scalar(wide ? Long.MAX_VALUE : Integer.MAX_VALUE));
    return Ops.where(bits.eq(0), x, halved.floorDiv(two.pow(Ops.maximum(bits.sub(1), 0))))
        .cast(value.dtype());
  }

  /** I2B, I2C or I2S. */
  static Symbol narrow(int opcode, Symbol value) {
    int range = opcode == I2B ? 1 << Byte.SIZE : 1 << Short.SIZE;
    int least = opcode == I2C ? 0 : -range / 2;
    return new Symbol(Symbol.number(value).sub(least).floorMod(range).add(least));
  }

  /** Whether a jump is taken. {@code test} is one of IFEQ to IFLE. */
  static Tensor holds(int test, Object left, Object right) {
    if (left instanceof Symbol flag && flag.isBoolean() && right.equals(0) && test <= IFNE) {
      return test == IFNE ? flag.tensor() : flag.tensor().not();
    }
    Ordering pair =
        left instanceof Ordering given
            ? given
            : new Ordering(Symbol.number(left), Symbol.number(right), 0);
    Tensor x = pair.x();
    Tensor y = pair.y();
    // A test that NaN passes is the negation of one that it fails.
    return switch (test) {
      case IFEQ -> x.eq(y);
      case IFNE -> x.ne(y);
      case IFLT -> pair.unordered() < 0 ? x.ge(y).not() : x.lt(y);
      case IFLE -> pair.unordered() < 0 ? x.gt(y).not() : x.le(y);
      case IFGT -> pair.unordered() > 0 ? x.le(y).not() : x.gt(y);
      default -> pair.unordered() > 0 ? x.lt(y).not() : x.ge(y);
    };
  }
}
