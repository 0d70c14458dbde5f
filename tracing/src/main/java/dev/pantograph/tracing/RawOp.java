package dev.pantograph.tracing;

import static dev.pantograph.graph.internal.Errors.failedPrecondition;
import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.internal.importing.Importer;
import dev.pantograph.graph.internal.importing.Library;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.wire.Protos;
import dev.pantograph.proto.NodeDef;
import dev.pantograph.tracing.internal.dispatch.Dispatch;
import dev.pantograph.tracing.internal.dispatch.Readers;
import dev.pantograph.tracing.internal.dispatch.Scope;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import dev.pantograph.tracing.internal.dispatch.Trace;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An op that is built by its TensorFlow type name, with TensorFlow's attributes. Attributes that
 * give the inputs' dtypes or their number may be left out. The type may also be the name of a
 * registered function.
 */
public final class RawOp {
  /** Null if the op goes wherever its inputs lead, as other ops do. */
  private final @Nullable TracingContext context;

  private final NodeDef.Builder node = NodeDef.newBuilder();
  private final List<Tensor> inputs = new ArrayList<>();

  RawOp(@Nullable TracingContext context) {
    this.context = context;
  }

  /** Sets the type, once. */
  public RawOp type(String type) {
    if (!node.getOp().isEmpty()) {
      throw failedPrecondition("this op already has the type %s.", node.getOp());
    }
    node.setOp(type);
    return this;
  }

  /** The type; empty if it is not set. */
  public String type() {
    return node.getOp();
  }

  /** Names the op's node, once, after its type. A name in use gets a suffix. */
  public RawOp name(String name) {
    if (node.getOp().isEmpty()) {
      throw failedPrecondition("set an op's type before its name.");
    }
    if (!node.getName().isEmpty()) {
      throw failedPrecondition("this op already has the name %s.", node.getName());
    }
    node.setName(name);
    return this;
  }

  /** Places the op, by a full or a partial name. */
  public RawOp device(String device) {
    node.setDevice(DeviceName.parse(device).toString());
    return this;
  }

  /** The device that was asked for, with every field open if none was. */
  public DeviceName device() {
    return DeviceName.parse(node.getDevice());
  }

  /**
   * Appends inputs. A variable is passed as a resource to the ops and functions that take one, and
   * is read for the others.
   */
  public RawOp input(Tensor... tensors) {
    inputs.addAll(List.of(tensors));
    return this;
  }

  /**
   * Sets an attribute to a boolean, number, string, dtype, shape, tensor or {@code AttrValue}, or a
   * list or array of them.
   */
  public RawOp attr(String name, Object value) {
    node.putAttr(
        name, Protos.attribute(value instanceof Tensor tensor ? Readers.host(tensor) : value));
    return this;
  }

  /** Clears the op, so that it can be built anew with this type and device. */
  public RawOp reset(String type, String device) {
    node.clear();
    inputs.clear();
    return type(type).device(device);
  }

  /** Runs the op, or records it if its context is a trace. */
  public List<Tensor> execute() {
    return executeIn(context != null ? context.trace() : Dispatch.traceFor(inputs));
  }

  boolean belongsTo(@Nullable Trace trace) {
    return context == null || context.trace() == trace;
  }

  List<Tensor> executeIn(@Nullable Trace trace) {
    require(!node.getOp().isEmpty(), "an op needs a type before it can run.");
    Library.Source functions = Scope.current().functionsFor(trace);
    List<Tensor> operands = new ArrayList<>();
    for (Tensor input : inputs) {
      operands.add(
          Importer.takesVariable(node.getOp(), operands.size(), functions)
              ? TensorHandle.unread(input)
              : input);
    }
    Site site = new Site(node.getName(), device(), "");
    return Dispatch.applyAll(
        trace,
        operands,
        (emitter, in) -> Importer.apply(emitter.at(site), node.build(), in, functions));
  }
}
