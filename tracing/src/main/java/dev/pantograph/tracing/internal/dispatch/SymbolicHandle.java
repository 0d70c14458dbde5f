package dev.pantograph.tracing.internal.dispatch;

import static dev.pantograph.graph.internal.Errors.failedPrecondition;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.tracing.Tensor;
import org.jspecify.annotations.Nullable;

/** A value of a trace. */
public final class SymbolicHandle extends TensorHandle {
  private final Trace trace;
  private final Operand value;
  private final Site site;

  /** Where traced code last stored it, for the error if it is used from there after the trace. */
  private volatile String place = "";

  SymbolicHandle(Trace trace, Operand value, Site site) {
    this.trace = trace;
    this.value = value;
    this.site = site;
  }

  /** The opposite of a condition, without a second negation. */
  public static Tensor negation(Tensor condition) {
    if (condition instanceof SymbolicHandle symbolic && symbolic.value instanceof Value result) {
      Node node = result.node();
      if (node != null && node.op() == Unary.NOT) {
        return new SymbolicHandle(symbolic.trace, node.input(0), symbolic.site);
      }
    }
    return condition.not();
  }

  /** A tensor with values, if this one depends on no input and no effect; otherwise this one. */
  public Tensor evaluatedIfConstant() {
    return trace.evaluateIfConstant(this);
  }

  public void stored(String where) {
    place = where;
  }

  Trace trace() {
    return trace;
  }

  Operand value() {
    return value;
  }

  @Override
  public Datum fetch() {
    HostArray constant = value.constant();
    if (constant == null) {
      throw failedPrecondition(
          "%s has no value: it stands for what the traced function will compute. Return it from the"
              + " function to read it. Traced code can use isTrue() and the readers of one number,"
              + " except in a constructor, or in a lambda from outside that is no Fn.",
          this);
    }
    return constant;
  }

  @Override
  public ValueType type() {
    return value.type();
  }

  @Override
  public @Nullable HostArray constant() {
    return value.constant();
  }

  @Override
  public long @Nullable [] integers() {
    return value.integers();
  }

  @Override
  public DeviceName device() {
    return site.device();
  }

  @Override
  public String toString() {
    return "the traced "
        + type()
        + (site.origin().isEmpty() ? "" : " made at " + site.origin())
        + (place.isEmpty() ? "" : ", which was " + place + ",");
  }

  @Override
  public @Nullable DeviceName location() {
    return null;
  }

  @Override
  public boolean isReady() {
    return value.constant() != null;
  }
}
