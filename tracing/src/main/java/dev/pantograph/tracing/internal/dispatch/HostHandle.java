package dev.pantograph.tracing.internal.dispatch;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.ValueType;
import org.jspecify.annotations.Nullable;

/** A value that is on the Java heap now. */
public class HostHandle extends TensorHandle {
  /** Where tensors are unless they are asked to be elsewhere. */
  public static final DeviceName DEFAULT_DEVICE =
      DeviceName.parse("/job:localhost/replica:0/task:0/device:CPU:0");

  private static final Trace.Token NO_TRACE = new Trace.Token(null);

  private final Datum datum;
  private final DeviceName device;

  /**
   * For a literal, identifies the trace during which it was written, and of which it is therefore a
   * constant.
   */
  private final Trace.@Nullable Token literalOf;

  /** A value that a device computed. */
  public HostHandle(Datum datum, DeviceName device) {
    this.datum = datum;
    this.device = device;
    this.literalOf = null;
  }

  /** A literal. */
  HostHandle(HostArray value, @Nullable Trace trace) {
    this.datum = value;
    this.device = DEFAULT_DEVICE;
    this.literalOf = trace == null ? NO_TRACE : trace.token();
  }

  public boolean isLiteralOf(Trace trace) {
    return literalOf != null && (literalOf == trace.token() || literalOf.root == trace.token());
  }

  @Override
  public boolean isLiteral() {
    return literalOf != null;
  }

  @Override
  public Datum fetch() {
    return datum;
  }

  @Override
  public ValueType type() {
    return datum.type();
  }

  @Override
  public @Nullable HostArray constant() {
    return datum.constant();
  }

  @Override
  public DeviceName device() {
    return device;
  }

  @Override
  public String toString() {
    return datum.toString();
  }

  @Override
  public boolean hasValue() {
    return true;
  }
}
