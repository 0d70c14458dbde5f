package dev.pantograph.runtime.internal.device;

import dev.pantograph.compiler.internal.nest.Launch;
import dev.pantograph.compiler.internal.plan.Task;
import dev.pantograph.compiler.internal.size.SizeTable;
import dev.pantograph.compiler.internal.step.Step;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a {@link PlanRunner} needs of a device. */
public interface Backend {
  /**
   * A step, compiled. It is immutable and shared; what changes during a run lives in its runners.
   */
  interface Action {
    /** Makes a runner over one frame, which one call uses at a time. */
    Runnable bind(Frame frame);

    /** Asks for the fastest tier of the step's code, without running it. */
    default void promote() {}

    static Action sequence(List<Action> actions) {
      return Actions.sequence(actions);
    }
  }

  /**
   * Where one frame's buffers get their storage, which is an array on the host, and otherwise
   * whatever the device uses.
   */
  interface Memory {
    /** Room for at least so many elements, for a value that never leaves the call. */
    Object borrow(DType dtype, int size);

    void giveBack(DType dtype, Object storage);

    /** Whether that also takes what was allocated, and has not left the call after all. */
    default boolean takesAllBack() {
      return false;
    }

    /** Room for exactly so many, for a value that may. */
    Object allocate(DType dtype, int size);

    void copy(Object from, Object to, DType dtype, int size);

    /** Allocates and copies. */
    default Object duplicate(Object from, DType dtype, int size) {
      Object copy = allocate(dtype, size);
      copy(from, copy, dtype, size);
      return copy;
    }

    Object storageOf(Datum tensor);

    Datum wrap(TensorType type, Object storage);

    Datum reshape(Datum tensor, Shape shape);

    /** Throws if a kernel has failed. One on a GPU cannot say so at once. */
    default void checkKernels() {}

    void endCall();
  }

  Device device();

  Memory newMemory();

  /** A constant in the form in which a plan keeps it. */
  Datum constant(HostArray value);

  /** Each of these adds the sizes that it needs to the table. */
  Action launch(Launch launch, SizeTable sizes);

  /** Null if a loop is better run by steps than by this kernel. */
  default @Nullable Action wholeLoop(Launch launch, SizeTable sizes) {
    return null;
  }

  Action product(Step.Product step, BufferKinds buffers, SizeTable sizes);

  /** Runs a pipeline's steps for each of its portions. Only a device with threads is given one. */
  default Action pipeline(Step.Pipeline step, Action portion) {
    throw new IllegalArgumentException("a pipeline needs threads");
  }

  Action sort(Task task, SizeTable sizes);

  Action hostCall(Step.HostCall step, BufferKinds buffers, SizeTable sizes);

  /** Whether its call of an op only reads the inputs' elements, and keeps none of them. */
  boolean onlyReads(Op op);
}
