package dev.pantograph.graph.internal.wire;

import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Collective;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Convolution;
import dev.pantograph.graph.internal.op.RandomDraw;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.op.VariableOp;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** TensorFlow's names for the primitives that match one of its ops, for export and import alike. */
public final class OpTypes {
  private OpTypes() {}

  public static String of(Unary op, boolean logical) {
    return switch (op) {
      case NOT -> logical ? "LogicalNot" : "Invert";
      case NEG,
          ABS,
          SIGN,
          FLOOR,
          CEIL,
          ROUND,
          SQRT,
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
          capitalized(op);
    };
  }

  public static String of(Binary op, boolean logical) {
    return switch (op) {
      case ADD -> "AddV2";
      case DIV -> "RealDiv";
      case MAX -> "Maximum";
      case MIN -> "Minimum";
      case FLOOR_DIV -> "FloorDiv";
      case FLOOR_MOD -> "FloorMod";
      case TRUNCATE_DIV -> "TruncateDiv";
      case TRUNCATE_MOD -> "TruncateMod";
      case AND, OR -> (logical ? "Logical" : "Bitwise") + capitalized(op);
      case XOR -> logical ? of(Compare.NE) : "BitwiseXor";
      case SUB, MUL, POW, ATAN2 -> capitalized(op);
    };
  }

  public static String of(Compare op) {
    return switch (op) {
      case EQ -> "Equal";
      case NE -> "NotEqual";
      case LT -> "Less";
      case LE -> "LessEqual";
      case GT -> "Greater";
      case GE -> "GreaterEqual";
    };
  }

  public static String of(Reduction kind) {
    return capitalized(kind);
  }

  public static String of(VariableOp op) {
    return switch (op) {
      case READ -> "ReadVariableOp";
      case ASSIGN -> "AssignVariableOp";
      case ASSIGN_ADD -> "AssignAddVariableOp";
      case ASSIGN_SUB -> "AssignSubVariableOp";
      case READ_AND_SKIP -> "RngReadAndSkip";
    };
  }

  public static String of(RandomDraw.Distribution distribution) {
    return switch (distribution) {
      case UNIFORM -> "StatelessRandomUniformV2";
      case NORMAL -> "StatelessRandomNormalV2";
      case BITS -> "StatelessRandomUniformFullIntV2";
    };
  }

  public static String of(Convolution.Result result) {
    return switch (result) {
      case RESPONSE -> "Conv2D";
      case IMAGE -> "Conv2DBackpropInput";
      case FILTER -> "Conv2DBackpropFilter";
    };
  }

  /** A broadcast has another type where it is received. */
  public static String of(Collective.Kind kind) {
    return switch (kind) {
      case SUM, PROD, MIN, MAX -> "CollectiveReduceV2";
      case GATHER -> "CollectiveGatherV2";
      case ALL_TO_ALL -> "CollectiveAllToAllV2";
      case BROADCAST -> "CollectiveBcastSendV2";
    };
  }

  public static @Nullable String mergeOp(Collective.Kind kind) {
    return switch (kind) {
      case SUM -> "Add";
      case PROD -> "Mul";
      case MIN, MAX -> capitalized(kind);
      case GATHER, ALL_TO_ALL, BROADCAST -> null;
    };
  }

  private static String capitalized(Enum<?> constant) {
    return constant.name().charAt(0) + constant.name().substring(1).toLowerCase(Locale.ROOT);
  }
}
