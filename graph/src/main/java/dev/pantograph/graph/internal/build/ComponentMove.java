package dev.pantograph.graph.internal.build;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.internal.Errors;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Opaque;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Packs one value for each component of a parallel device into a value on that device, or unpacks
 * one. It exists only while a function is traced: {@link Replication} then removes it.
 */
public record ComponentMove(boolean packs, List<DeviceName> components) implements Opaque.Kernel {
  /** The op's site must name the parallel device. */
  public Opaque op() {
    return new Opaque(packs ? "pack" : "unpack", this);
  }

  static @Nullable ComponentMove of(Op op) {
    return op instanceof Opaque opaque && opaque.kernel() instanceof ComponentMove move
        ? move
        : null;
  }

  @Override
  public List<ValueType> infer(List<? extends Operand> inputs) {
    require(
        !packs || inputs.size() == components.size(),
        "the parallel device has %d components, but was given %d tensors to pack.",
        components.size(),
        inputs.size());
    return Collections.nCopies(packs ? 1 : components.size(), Operand.commonType(inputs));
  }

  @Override
  public List<Datum> run(List<Datum> inputs) {
    throw Errors.failedPrecondition(
        "a variable cannot be made once a traced method has packed or unpacked a tensor. Make it"
            + " beforehand.");
  }

  @Override
  public List<Expr> gradient(List<Expr> inputs, List<Expr> results, List<Expr> upstream) {
    Emitter emitter = inputs.get(0).emitter();
    List<Expr> moved = emitter.apply(new ComponentMove(!packs, components).op(), upstream);
    // Whatever is added to a part is added on its component.
    return !packs
        ? moved
        : IntStream.range(0, moved.size())
            .mapToObj(i -> emitter.at(Site.NONE.on(components.get(i))).wrap(moved.get(i).operand()))
            .toList();
  }
}
