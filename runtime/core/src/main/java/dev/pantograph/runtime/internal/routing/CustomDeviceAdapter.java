package dev.pantograph.runtime.internal.routing;

import static dev.pantograph.graph.internal.Errors.invalidArgument;
import static dev.pantograph.graph.internal.Errors.unimplemented;
import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.internal.Errors;
import dev.pantograph.graph.internal.build.ComponentMove;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.op.Constant;
import dev.pantograph.graph.internal.op.Identity;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.ResourceType;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.runtime.CustomDevice;
import dev.pantograph.runtime.internal.device.DeviceRef;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import dev.pantograph.tracing.internal.dispatch.BareHandle;
import dev.pantograph.tracing.internal.dispatch.Dispatch;
import dev.pantograph.tracing.internal.dispatch.Literals;
import dev.pantograph.tracing.internal.dispatch.Replicas;
import dev.pantograph.tracing.internal.dispatch.Scope;
import dev.pantograph.tracing.internal.dispatch.SourceLines;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import dev.pantograph.tracing.internal.dispatch.Trace;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A user's device as a context sees it. Every call of the user's code goes through here. */
final class CustomDeviceAdapter<P> implements DeviceRef, CustomDevice.Registration<P>, Replicas {
  private final Router router;
  private final DeviceName name;
  private final CustomDevice<P> device;

  CustomDeviceAdapter(Router router, DeviceName name, CustomDevice<P> device) {
    this.router = router;
    this.name = name;
    this.device = device;
  }

  Router router() {
    return router;
  }

  @Override
  public DeviceName name() {
    return name;
  }

  @Override
  public CustomDevice<P> device() {
    return device;
  }

  @Override
  @SuppressWarnings("unchecked") // A handle of this device has its payload type.
  public Optional<P> payload(Tensor tensor) {
    TensorHandle handle = TensorHandle.unread(tensor);
    return router.locate(handle) == this
        ? Optional.of(((CustomHandle<P>) Handles.settle(handle)).payload)
        : Optional.empty();
  }

  TensorHandle copyOn(Binding binding, TensorHandle input) {
    return hook(binding, () -> handle(device.copyOn(tensorOf(input)), input.exactType(), null));
  }

  TensorHandle copyOff(P payload) {
    return hook(router.binding(), () -> TensorHandle.unread(device.copyOff(payload)));
  }

  List<TensorHandle> execute(Binding binding, Work work, List<TensorHandle> inputs, Site site) {
    return hook(
        binding,
        () -> {
          List<Tensor> tensors = inputs.stream().map(CustomDeviceAdapter::tensorOf).toList();
          List<ValueType> types = work.infer(tensors.stream().map(TensorHandle::unread).toList());
          CustomOperation<P> operation =
              new CustomOperation<>(this, binding, work, tensors, types, site);
          List<P> payloads = device.execute(operation);
          if (payloads.size() != types.size()) {
            throw Errors.of(
                Code.INTERNAL,
                "the custom device %s gave %d results for %s, which has %d.",
                name,
                payloads.size(),
                operation.type(),
                types.size());
          }
          HostArray constant =
              work instanceof EagerOp eager && eager.op() instanceof Constant literal
                  ? literal.value()
                  : null;
          return IntStream.range(0, types.size())
              .mapToObj(i -> handle(payloads.get(i), types.get(i), constant))
              .toList();
        });
  }

  @Override
  public Tensor pack(List<? extends Tensor> parts) {
    ValueType type = Packing.commonType(parts);
    if (Dispatch.traceFor(parts) != null) {
      return moveInTrace(true, parts).get(0);
    }
    if (!followsScopes()) {
      parts.forEach(part -> TensorHandle.unread(part).outliveScopes());
    }
    Tensor packed =
        hook(router.binding(), () -> handle(device.pack(List.copyOf(parts)), type, null))
            .asUserSees();
    if (!(packed instanceof Variable)) {
      Dispatch.record(parts, List.of(packed), cotangents -> unpack(cotangents.get(0)));
    }
    return packed;
  }

  @Override
  public List<Tensor> unpack(Tensor tensor) {
    if (Dispatch.traceFor(List.of(tensor)) != null) {
      return moveInTrace(false, List.of(tensor));
    }
    TensorHandle.unread(tensor).awaitUses();
    P payload =
        payload(tensor)
            .orElseThrow(
                () ->
                    SourceLines.locate(
                        invalidArgument(
                            "cannot unpack a tensor that is on %s, and not on %s.",
                            tensor.device(), name)));
    // A tape goes by identity, so each unpacking must give handles of its own.
    List<Tensor> parts =
        hook(
            router.binding(),
            () ->
                device.unpack(payload).stream()
                    .map(
                        part ->
                            part instanceof Variable ? part : Dispatch.apply(part, Identity.COPY))
                    .toList());
    if (!(tensor instanceof Variable)) {
      Dispatch.record(List.of(tensor), parts, cotangents -> List.of(pack(cotangents)));
    }
    return parts;
  }

  private List<Tensor> moveInTrace(boolean packs, List<? extends Tensor> tensors) {
    Trace trace = requireNonNull(Dispatch.traceFor(tensors));
    if (components().isEmpty() || !trace.isOfFunction()) {
      throw SourceLines.locate(
          unimplemented(
              "this trace cannot pack onto %s or unpack from it. Only a traced method or a jit"
                  + " function can, and only with a parallel device.",
              name));
    }
    return Dispatch.applyAll(
            trace,
            tensors.stream().map(TensorHandle::unread).toList(),
            (emitter, in) ->
                emitter
                    .at(Site.NONE.on(name))
                    .apply(new ComponentMove(packs, components()).op(), in))
        .stream()
        .map(result -> ((TensorHandle) result).asUserSees())
        .toList();
  }

  @Override
  public List<DeviceName> components() {
    return device.components();
  }

  @Override
  public List<TensorHandle> partsOf(TensorHandle handle) {
    handle.awaitUses();
    return device.unpack(payload(handle).orElseThrow()).stream().map(TensorHandle::unread).toList();
  }

  @Override
  public Tensor join(List<? extends Tensor> parts) {
    return pack(parts);
  }

  @Override
  public TensorHandle packed(TensorHandle variable) {
    variable.awaitUses();
    return ((CustomHandle<?>) Handles.settle(variable)).packed();
  }

  /**
   * Whether its tensors end with tensor scopes, as they do if they are just tensors on GPUs. Any
   * other device may hold on to what it is given or makes.
   */
  boolean followsScopes() {
    List<DeviceName> components = components();
    return !components.isEmpty()
        && components.stream()
            .map(router.devices()::named)
            .allMatch(real -> real != null && !real.isHost() && real.reusesMemory());
  }

  /** Runs the user's code outside every trace, tape, device scope and queue. */
  private <R> R hook(Binding binding, Supplier<R> body) {
    Scope scope = Scope.current();
    Supplier<R> apart =
        () ->
            scope.inside(null, DeviceName.any(), () -> binding.inside(binding.member()).bind(body));
    return followsScopes() ? apart.get() : scope.keepingAll(apart);
  }

  /** A Java number becomes a literal, since users never hold a bare one. */
  private static Tensor tensorOf(TensorHandle input) {
    return input instanceof BareHandle
        ? Literals.of((HostArray) input.fetch())
        : Handles.settle(input).asUserSees();
  }

  private TensorHandle handle(P payload, ValueType known, @Nullable HostArray constant) {
    requireNonNull(payload, "a custom device gave null for a payload");
    ValueType type = known;
    if (known instanceof TensorType tensor && !tensor.isStatic()) {
      type = tensor.with(device.shape(payload));
    }
    if (known instanceof ResourceType variable && !variable.value().isStatic()) {
      type = new ResourceType(variable.value().with(device.shape(payload)));
    }
    return new CustomHandle<>(this, payload, type, constant);
  }
}
