package dev.pantograph.runtime;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.TracingContext;
import dev.pantograph.tracing.Variable;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * A device made of several, its <em>components</em>. A tensor on it has a value on each, and each
 * op or traced call on it runs on all of them at once. Java numbers and literals are broadcast; any
 * other input must be packed, replicated or sharded first. The components' shapes may differ. It is
 * safe to share between threads, whose calls overlap.
 *
 * <p>There are two ways to compile for it. A traced function that is called on it runs once for
 * each component, and can use {@link Ops#allReduce}. A traced method that uses its methods becomes
 * one function on all the components, whose variables are packed inputs.
 */
public final class ParallelDevice {
  private static final String PREFIX = "/job:localhost/replica:0/task:0/device:CUSTOM:";

  private final Context context;
  private final List<DeviceName> components;
  private final CustomDevice.Registration<ParallelHooks.Parts> registration;

  private ParallelDevice(Context context, String name, List<String> components) {
    if (TracingContext.current().isTracing()) {
      throw new PantographException(
          Code.UNIMPLEMENTED,
          "a parallel device cannot be made inside a trace. Make it beforehand.");
    }
    if (components.isEmpty()) {
      throw new PantographException(
          Code.INVALID_ARGUMENT, "a parallel device needs at least one component.");
    }
    this.context = context;
    this.components =
        components.stream()
            .map(
                component ->
                    context
                        .findDevice(component)
                        .map(CustomDevice.Registration::name)
                        .orElseGet(
                            () -> context.call(() -> Tensor.scalar(0).to(component).device())))
            .toList();
    this.registration = context.addDevice(name, new ParallelHooks(this));
  }

  /**
   * Adds one to a context, as the first free {@code CUSTOM:n}. A component may be listed twice, or
   * be another parallel device.
   */
  public static synchronized ParallelDevice create(Context context, String... components) {
    String name =
        IntStream.iterate(0, id -> id + 1)
            .mapToObj(id -> PREFIX + id)
            .filter(free -> context.findDevice(free).isEmpty())
            .findFirst()
            .orElseThrow();
    return create(context, name, List.of(components));
  }

  /** The same under a full name. */
  public static ParallelDevice create(Context context, String name, List<String> components) {
    return new ParallelDevice(context, name, components);
  }

  /** The device's full name. */
  public DeviceName name() {
    return registration.name();
  }

  /** The components' full names, in order. */
  public List<DeviceName> components() {
    return components;
  }

  /**
   * Runs {@code body} with the context bound and its ops placed here. The variables that it makes
   * have a value on each component.
   */
  public <R> R run(Supplier<R> body) {
    return context.call(() -> Ops.onDevice(name().toString(), body));
  }

  /** The form of {@link #run} that gives nothing. */
  public void execute(Runnable body) {
    run(Scoped.returning(body));
  }

  /** From one tensor for each component, which is copied there. */
  public Tensor pack(List<? extends Tensor> parts) {
    return registration.pack(parts);
  }

  /** From one tensor for each component, which is copied there. */
  public Tensor pack(Tensor... parts) {
    return pack(List.of(parts));
  }

  /** From one variable on each component. They are shared, not copied. */
  public Variable pack(Variable... parts) {
    return (Variable) pack(List.of(parts));
  }

  /** A tensor's value on each component. For a variable, they are variables. */
  public List<Tensor> unpack(Tensor tensor) {
    return registration.unpack(tensor);
  }

  /** The same value on each component. Its gradient is the sum of theirs. */
  public Tensor replicate(Tensor tensor) {
    Tensor value = tensor instanceof Variable variable ? beside(tensor, variable::read) : tensor;
    return pack(
        components.stream()
            .map(component -> nested(component).map(inner -> inner.replicate(value)).orElse(value))
            .toList());
  }

  /** Splits along the first axis. */
  public Tensor shard(Tensor tensor) {
    return shard(tensor, 0);
  }

  /** Splits an axis among the components. If it does not divide, the first ones get one more. */
  public Tensor shard(Tensor tensor, int axis) {
    Iterator<Tensor> shards = beside(tensor, () -> split(tensor, axis)).iterator();
    return pack(
        components.stream()
            .map(
                component -> {
                  Tensor shard = shards.next();
                  return nested(component).map(inner -> inner.shard(shard, axis)).orElse(shard);
                })
            .toList());
  }

  private List<Tensor> split(Tensor tensor, int axis) {
    int count = components.size();
    if (tensor.shape().isKnown(axis) || !TracingContext.current().isTracing()) {
      long length = tensor.shape().dim(axis);
      return Ops.split(
          tensor,
          IntStream.range(0, count)
              .mapToLong(i -> length / count + (i < length % count ? 1 : 0))
              .toArray(),
          axis);
    }
    Tensor length = tensor.size(axis);
    IntFunction<Tensor> start =
        i -> length.floorDiv(count).mul(i).add(Ops.minimum(length.floorMod(count), i));
    return IntStream.range(0, count)
        .mapToObj(i -> tensor.slice(axis, start.apply(i), start.apply(i + 1)))
        .toList();
  }

  /** Works where a tensor is, even inside {@link #run}. */
  private <R> R beside(Tensor tensor, Supplier<R> body) {
    // A trace may not know where that is.
    DeviceName device =
        tensor.device().equals(DeviceName.any()) ? components.get(0) : tensor.device();
    return context.call(() -> Ops.onDevice(device.toString(), body));
  }

  private Optional<ParallelDevice> nested(DeviceName component) {
    return context
        .findDevice(component.toString())
        .map(CustomDevice.Registration::device)
        .filter(ParallelHooks.class::isInstance)
        .map(hooks -> ((ParallelHooks) hooks).owner());
  }

  @Override
  public String toString() {
    return name() + " over " + components;
  }
}
