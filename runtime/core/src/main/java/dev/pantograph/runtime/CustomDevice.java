package dev.pantograph.runtime;

import static dev.pantograph.graph.internal.Errors.unimplemented;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.GraphFunction;
import dev.pantograph.graph.Shape;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import java.util.List;
import java.util.Optional;

/**
 * A device that a user implements, and adds with {@link Context#addDevice}. It gets each op and
 * call that is placed on it, and each unplaced one that has an input on it. Its tensors carry a
 * payload of its own.
 *
 * <p>Any thread may call these methods, outside every trace, tape and device scope. Each returns
 * when its work is done; an asynchronous executor calls them in the background. A variable is a
 * payload too.
 *
 * @param <P> the payload
 */
public interface CustomDevice<P> {
  /** Copies a tensor onto the device. */
  P copyOn(Tensor tensor);

  /** Copies a tensor off the device, to any other. */
  Tensor copyOff(P payload);

  /** Gives a payload for each of an op's results, in order. */
  List<P> execute(Operation<P> operation);

  /** The shape of a tensor or variable. It is asked only where inference cannot tell. */
  Shape shape(P payload);

  /** Makes one tensor or variable of several, which all have one dtype. */
  default P pack(List<Tensor> parts) {
    if (parts.size() != 1) {
      throw unimplemented("this custom device cannot pack %d tensors.", parts.size());
    }
    return copyOn(parts.get(0));
  }

  /**
   * The reverse of {@link #pack}. The gradient of a tensor that was copied or broadcast onto the
   * device is the sum of these parts.
   */
  default List<Tensor> unpack(P payload) {
    return List.of(copyOff(payload));
  }

  /**
   * If the device does nothing but run each op on several others, with {@link Operation#runOnAll},
   * their full names. A traced method can then pack, unpack and place ops on it, and becomes one
   * function on those others. If they are all GPUs, the tensors of a payload end with a {@code
   * TensorScope} as others do, so the device must keep none elsewhere.
   */
  default List<DeviceName> components() {
    return List.of();
  }

  /**
   * One op or call. Only Pantograph implements this interface, and later releases may add to it.
   */
  interface Operation<P> {
    /** TensorFlow's name for the op, or the name of the function. */
    String type();

    /** The op as a function of its inputs, which tells its attributes too. */
    GraphFunction toFunction();

    /** They may be on any device. One that is a {@link Variable} stands for the variable itself. */
    List<Tensor> inputs();

    /** The payload of an input that is on this device. */
    Optional<P> payload(int input);

    /**
     * Whether an input was written out in code, as a Java number or with {@code Tensor.of} or
     * {@code Tensor.scalar}.
     */
    boolean isConstant(int input);

    /** Runs the same op on another device and other inputs. */
    List<Tensor> runOn(DeviceName device, List<? extends Tensor> inputs);

    /**
     * Runs it on several devices at once, which form a group for its collectives. If it fails on
     * one, it is cancelled on the others, and that failure is thrown.
     *
     * @param inputs for each device, in which any constants stay as they are
     */
    List<List<Tensor>> runOnAll(List<DeviceName> devices, List<List<Tensor>> inputs);
  }

  /**
   * A custom device on a context. Only Pantograph implements this interface, and later releases may
   * add to it.
   */
  interface Registration<P> {
    /** The full name under which it was added. */
    DeviceName name();

    /** The implementation that was added. */
    CustomDevice<P> device();

    /** The payload of a tensor or variable that is on this device. It waits until that is ready. */
    Optional<P> payload(Tensor tensor);

    /**
     * {@link CustomDevice#pack}, in a way that gradients flow through. Variables give a variable.
     */
    Tensor pack(List<? extends Tensor> parts);

    /** {@link CustomDevice#unpack}, in a way that gradients flow through. */
    List<Tensor> unpack(Tensor tensor);
  }
}
