package dev.pantograph.tracing.internal.dispatch;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.NewVariable;
import dev.pantograph.graph.internal.op.VariableOp;
import dev.pantograph.graph.internal.value.ResourceType;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A variable: a handle of a resource, which is real or, for a traced method's parameter, symbolic.
 */
public final class VariableHandle implements Variable {
  private final TensorHandle resource;

  private volatile @Nullable Variable trained;

  VariableHandle(TensorHandle resource) {
    this.resource = resource;
  }

  public static Variable create(Tensor initial) {
    Trace trace = Dispatch.traceFor(List.of(initial));
    Tensor value = trace == null ? initial : trace.evaluateState(List.of(initial)).get(0);
    return allocate(new TensorType(value.dtype(), value.shape()), List.of(value));
  }

  public static Variable uninitialized(TensorType type) {
    Stream.ofNullable(Scope.current().trace()).forEach(trace -> trace.evaluateState(List.of()));
    return allocate(type, List.of());
  }

  /** {@code initial} is one value, or none. */
  private static Variable allocate(TensorType type, List<Tensor> initial) {
    Scope scope = Scope.current();
    if (scope.trace() != null) {
      return scope.inside(null, scope.device(), () -> allocate(type, initial));
    }
    Tensor resource =
        Dispatch.applyAll(
                null,
                initial,
                (emitter, values) -> {
                  List<Expr> variable = emitter.apply(new NewVariable(type), List.of());
                  values.forEach(
                      value -> emitter.apply(VariableOp.ASSIGN, List.of(variable.get(0), value)));
                  return variable;
                })
            .get(0);
    return ((TensorHandle) resource).asVariable();
  }

  TensorHandle resource() {
    return resource instanceof SymbolicHandle parameter
        ? parameter.trace().aliases().afterwards(parameter)
        : resource;
  }

  /**
   * Notes that this is an optimizer's state for another variable, which a checkpoint must not
   * mistake.
   */
  public void serve(Variable other) {
    trained = other;
  }

  /** The variable for which this is an optimizer's state, if it is. */
  public @Nullable Variable served() {
    return trained;
  }

  private TensorType valueType() {
    return ((ResourceType) resource().type()).value();
  }

  @Override
  public DType dtype() {
    return valueType().dtype();
  }

  @Override
  public Shape shape() {
    return valueType().shape();
  }

  @Override
  public DeviceName device() {
    return resource().device();
  }

  @Override
  public DeviceName backingDevice() {
    return resource().backingDevice();
  }

  @Override
  public boolean isReady() {
    return resource().isReady();
  }

  @Override
  public Tensor read() {
    return Dispatch.apply(resource(), VariableOp.READ);
  }

  @Override
  public void assign(Tensor value) {
    write(VariableOp.ASSIGN, value);
  }

  @Override
  public void assignAdd(Tensor delta) {
    write(VariableOp.ASSIGN_ADD, delta);
  }

  @Override
  public void assignSub(Tensor delta) {
    write(VariableOp.ASSIGN_SUB, delta);
  }

  /** See {@link VariableOp#READ_AND_SKIP}. */
  public Tensor readAndSkip(long draws) {
    return Dispatch.apply(resource(), x -> x.apply(VariableOp.READ_AND_SKIP, x.index(draws)));
  }

  private void write(VariableOp op, Tensor value) {
    Dispatch.applyAll(List.of(resource(), value), in -> in.get(0).emitter().apply(op, in));
  }

  @Override
  public String toString() {
    resource().awaitUses();
    return resource().toString();
  }

  /** A stand-in equals the variable that was passed for it. */
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof VariableHandle that
        && ((resource() instanceof SymbolicHandle || that.resource() instanceof SymbolicHandle)
            ? Aliases.current().areSame(this, that)
            : resource() == that.resource());
  }

  @Override
  public int hashCode() {
    return System.identityHashCode(
        resource() instanceof SymbolicHandle parameter
            ? TensorHandle.unread(parameter.trace().aliases().pin(this))
            : resource());
  }
}
