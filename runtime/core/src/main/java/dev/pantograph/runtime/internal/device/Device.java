package dev.pantograph.runtime.internal.device;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.compiler.internal.plan.Target;
import dev.pantograph.compiler.internal.size.Conditions;
import dev.pantograph.graph.internal.Cancellation;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ResourceType;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Something that computes. It is handed only values that it {@link #holds}, and any number of
 * threads may use it at once. Work that can take without end must watch the thread's {@link
 * Cancellation}.
 */
public interface Device extends DeviceRef {
  /** What the device is, for people. */
  String description();

  /**
   * Whether it computes on the Java heap, so that small work is done soonest on the thread that has
   * it.
   */
  boolean isHost();

  /** Throws if it has left its context, as a server's device can. */
  default void checkPresent() {}

  /**
   * Whether it has a kernel for an op. A branch, a loop or a collective that it lacks is driven
   * from the host.
   */
  boolean supports(Op op, List<? extends Operand> inputs);

  /** Whether it can compute with a value where that lies. This holds for all of its own results. */
  boolean holds(Datum value);

  /** Copies a tensor or a list that it does not hold. */
  Datum copyIn(Datum value);

  /** Runs one op. */
  List<Datum> run(Op op, List<Datum> inputs, Site site);

  /**
   * The same op as a program for these inputs, which may be able to tell which of its results are
   * fresh.
   */
  default Program programFor(Op op, List<Datum> inputs, Site site) {
    return arguments -> run(op, arguments, site);
  }

  /** Whether its memory is this process's to manage, so that {@link #recycle} is of use. */
  default boolean reusesMemory() {
    return isHost();
  }

  /** Takes back the memory of a fresh result that nothing refers to any more. */
  default void recycle(Datum result) {}

  /** Compiles a graph of ops that it supports, for exact argument types. */
  Program compile(Graph graph, List<ValueType> argumentTypes);

  /** What it compiles for. */
  default Target target() {
    return Target.ofThreads(1, () -> true);
  }

  /**
   * Compiles a graph whose parameters have unknown sizes, for all calls that meet the conditions
   * that it records.
   *
   * @return null if such calls must be compiled for their exact types
   */
  default @Nullable Program compileGeneric(Graph graph, Conditions conditions) {
    return null;
  }

  /** Waits until the work that it has been given is done. */
  default void finish() {}

  /** The bytes of its own memory that are held by values which have not been collected. */
  default long liveBytes() {
    return 0;
  }

  /** How many programs it keeps for single ops. */
  int kernelCount();

  void clearKernels();

  /** Ends its threads. Work that is still running may finish. */
  void close();

  /** A value in a form that this device holds. */
  default Datum receive(Datum value) {
    if (holds(value)) {
      return value;
    }
    require(
        !(value.type() instanceof ResourceType),
        "%s cannot use a %s that lives on another device, or in another context.",
        name(),
        value.type());
    return copyIn(value);
  }
}
