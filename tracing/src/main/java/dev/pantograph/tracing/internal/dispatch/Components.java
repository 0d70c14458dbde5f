package dev.pantograph.tracing.internal.dispatch;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.internal.Errors;
import dev.pantograph.graph.internal.interpreter.Interpreter;
import dev.pantograph.graph.internal.ir.Pack;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import java.util.List;
import java.util.function.Supplier;

/**
 * Works on variables that have a value on each of several devices: those that are packed, and those
 * of a parallel device.
 */
public final class Components {
  private Components() {}

  private static TensorHandle real(Variable variable) {
    return (TensorHandle) Aliases.current().identityOf(variable);
  }

  private static boolean isSpread(TensorHandle variable) {
    return variable.pack() != null || variable.replicas() != null;
  }

  /** Places ops in the context that a variable belongs to. */
  private static <R> R on(TensorHandle variable, DeviceName device, Supplier<R> body) {
    Scope scope = Scope.current();
    return scope.using(
        requireNonNull(variable.owner()).entered(scope.dispatcher()),
        () -> scope.onDevice(device, body));
  }

  /** Makes a variable that has the same components as another, if that has several. */
  public static Variable likewise(Variable other, Supplier<Variable> maker) {
    TensorHandle handle = real(other);
    return isSpread(handle) ? on(handle, handle.device(), maker) : maker.get();
  }

  /** Makes a variable that ops on each component of some others can read. */
  public static Variable beside(List<Variable> others, Supplier<Variable> maker) {
    return others.stream()
        .map(Components::real)
        .filter(Components::isSpread)
        .findFirst()
        .map(
            handle -> {
              Pack pack = handle.pack();
              return on(handle, pack == null ? handle.device() : pack.components().get(0), maker);
            })
        .orElseGet(maker);
  }

  /**
   * Runs ops where a variable's components are: on each device of a packed one in turn, and
   * otherwise once.
   */
  public static void onEach(Variable variable, Runnable body) {
    TensorHandle handle = TensorHandle.unread(variable);
    Pack pack = handle.pack();
    // A trace needs no placing, since it takes whatever follows from constants for a literal.
    List<DeviceName> devices =
        pack != null
            ? pack.components()
            : handle.replicas() != null && Scope.current().trace() == null
                ? List.of(handle.device())
                : List.of();
    if (devices.isEmpty()) {
      body.run();
    }
    for (DeviceName device : devices) {
      on(
          handle,
          device,
          () -> {
            body.run();
            return true;
          });
    }
  }

  /**
   * The one value that all the components of a tensor or variable have now. It is fetched when it
   * is asked for.
   *
   * @param name what the error calls it, if they differ
   */
  public static Supplier<HostArray> common(Tensor tensor, String name) {
    List<Tensor> values =
        Scope.current().inside(null, DeviceName.any(), () -> valuesOf(TensorHandle.unread(tensor)));
    return () -> {
      HostArray first = Readers.host(values.get(0));
      for (int i = 1; i < values.size(); i++) {
        if (!Readers.host(values.get(i)).contentEquals(first)) {
          throw SourceLines.locate(
              Errors.failedPrecondition(
                  "%s is stored once, but its components 0 and %d differ. Start them equal, and"
                      + " average their gradients with allReduce.",
                  name, i));
        }
      }
      return first;
    };
  }

  /** The first component of what has several; anything else as it is. */
  public static TensorHandle first(TensorHandle handle) {
    return partsOf(handle).stream().findFirst().map(Components::first).orElse(handle);
  }

  private static List<TensorHandle> partsOf(TensorHandle handle) {
    Replicas replicas = handle.replicas();
    return replicas != null ? replicas.partsOf(handle) : handle.packedParts();
  }

  private static List<Tensor> valuesOf(TensorHandle handle) {
    List<TensorHandle> parts = partsOf(handle);
    return !parts.isEmpty()
        ? parts.stream().flatMap(part -> valuesOf(part).stream()).toList()
        : List.of(handle.asUserSees() instanceof Variable variable ? variable.read() : handle);
  }

  /** Assigns every component, whatever device the thread's ops are placed on. */
  public static void assign(Variable variable, HostArray value) {
    HostArray converted =
        (HostArray) Interpreter.EMITTER.wrap(value).cast(variable.dtype()).operand();
    Scope.current()
        .inside(
            null,
            DeviceName.any(),
            () -> {
              variable.assign(Literals.bare(converted));
              return true;
            });
  }
}
