package dev.pantograph.graph.internal.importing;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.formula.Shifts;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.value.ArrayBytes;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Integers;
import dev.pantograph.graph.internal.value.ShapeRules;
import dev.pantograph.graph.internal.value.TensorType;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.List;

/** Import rules for ops that see a number as its bits. */
final class BitRules {
  private BitRules() {}

  static void addTo(ImportRules rules) {
    rules.binary("LeftShift", "z", Shifts::left);
    rules.binary("RightShift", "z", Shifts::right);
    rules.unary("PopulationCount", "y", Shifts::population);
    rules.single("Bitcast", 1, "output", BitRules::bitcast);
  }

  private static Expr bitcast(ImportedNode node) {
    Expr x = node.input(0);
    DType to = node.dtype("type");
    require(x.dtype() != DType.STRING && to != DType.STRING, "strings have no bits to cast.");
    if (x.dtype() == to
        || (x.dtype().isInteger()
            && to.isInteger()
            && Integers.bits(to) == Integers.bits(x.dtype()))) {
      return x.cast(to);
    }
    return node.onHost(
            List.of(recast(x.operand().tensorType(), to)),
            false,
            in -> {
              HostArray from = (HostArray) in.get(0);
              HostArray out = HostArray.zeros(recast(from.type(), to));
              ArrayBytes.read(
                  ByteBuffer.wrap(ArrayBytes.pack(from, 0, from.size()))
                      .order(ByteOrder.LITTLE_ENDIAN),
                  out,
                  0,
                  out.size());
              return List.of(out);
            })
        .get(0);
  }

  /** The last axis holds the narrow elements that make a wide one. */
  private static TensorType recast(TensorType type, DType to) {
    int before = ArrayBytes.width(type.dtype());
    int after = ArrayBytes.width(to);
    if (before == after || !type.shape().hasRank()) {
      return type.with(to);
    }
    long[] sizes = type.shape().toArray();
    int rank = sizes.length;
    if (before > after) {
      return TensorType.of(to, ShapeRules.splice(sizes, rank, rank, before / after));
    }
    require(
        rank > 0 && !ShapeRules.knownToDiffer(sizes[rank - 1], after / before),
        "a Bitcast of %s to %s needs a last axis of size %d.",
        type,
        to,
        after / before);
    return TensorType.of(to, Arrays.copyOf(sizes, rank - 1));
  }
}
