package dev.pantograph.runtime.internal.routing;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.internal.Cancellation;
import dev.pantograph.graph.internal.importing.Definition;
import dev.pantograph.graph.internal.importing.ImportRule;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.op.Call;
import dev.pantograph.graph.internal.op.Constant;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.runtime.PlacementPolicy;
import dev.pantograph.runtime.internal.execution.Member;
import dev.pantograph.tracing.internal.dispatch.Dispatcher;
import dev.pantograph.tracing.internal.dispatch.Literals;
import dev.pantograph.tracing.internal.dispatch.Replicas;
import dev.pantograph.tracing.internal.dispatch.Scope;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * How one thread's work reaches a context. A scope that changes any of this binds a copy.
 *
 * @param executor gives the queue to use, or null to run at once
 * @param member set while the thread runs one component for a parallel device
 * @param inner whether the thread is inside work that was dispatched already, and so has had its
 *     turn on any queue
 */
public record Binding(
    Router router,
    Supplier<@Nullable OpQueue> executor,
    PlacementPolicy policy,
    @Nullable Member member,
    boolean inner)
    implements Dispatcher {
  @Override
  public List<TensorHandle> execute(Op op, List<? extends Operand> inputs, Site site) {
    if (op instanceof Call call && call.gradient() != null) {
      // It only marks a place for the tapes, and is not worth compiling.
      return call
          .callee()
          .<Operand>evaluate(inputs, (node, in) -> execute(node.op(), in, site))
          .stream()
          .map(TensorHandle.class::cast)
          .toList();
    }
    List<TensorHandle> handles = new ArrayList<>(inputs.size());
    for (Operand input : inputs) {
      handles.add(
          input instanceof TensorHandle handle
              ? handle
              : TensorHandle.unread(Literals.bare((HostArray) input)));
    }
    return dispatch(new EagerOp(op), handles, site);
  }

  public List<TensorHandle> call(
      CompiledFunction function, List<TensorHandle> inputs, DeviceName request) {
    return dispatch(
        function, inputs, request.equals(DeviceName.any()) ? Site.NONE : Site.NONE.on(request));
  }

  List<TensorHandle> dispatch(Work asked, List<TensorHandle> inputs, Site site) {
    Cancellation.current().check();
    Work work = CustomWork.route(router, asked, inputs, site);
    OpQueue queue = executor.get();
    Scope scope = Scope.current();
    // A constant is made at once, so that ops can take sizes and axes from it.
    boolean queued =
        queue != null && !(work instanceof EagerOp eager && eager.op() instanceof Constant);
    boolean kept =
        queued || scope.keepsAll() || (work instanceof CustomWork custom && custom.keepsInputs());
    for (int i = 0; i < inputs.size() && kept; i++) {
      inputs.get(i).outliveScopes();
    }
    if (queue != null && queued) {
      return queue.submit(this, work, inputs, site);
    }
    for (int i = 0; i < inputs.size() && !inner; i++) {
      inputs.get(i).awaitUses();
    }
    return work.run(this, inputs, site);
  }

  /** Of the context that is bound to the thread, or else of the default one. */
  public static Binding current() {
    return Scope.current().dispatcher() instanceof Binding bound
        ? bound
        : (Binding) Scope.current().dispatcher().entered(Scope.current().dispatcher());
  }

  public Binding with(@Nullable OpQueue queue) {
    return new Binding(router, () -> queue, policy, member, inner);
  }

  public Binding with(PlacementPolicy other) {
    return new Binding(router, executor, other, member, inner);
  }

  /** For work that is done on behalf of other work, whose copies have been allowed already. */
  Binding inside(@Nullable Member as) {
    return new Binding(router, () -> null, PlacementPolicy.SILENT, as, true);
  }

  /** Runs {@code body} with this binding on the thread. */
  public <R> R bind(Supplier<R> body) {
    return Scope.current().using(this, body);
  }

  @Override
  public Dispatcher entered(Dispatcher bound) {
    return router.entered(bound);
  }

  @Override
  public @Nullable Definition find(String name) {
    return router.functions().find(name);
  }

  @Override
  public @Nullable ImportRule findOp(String type) {
    return router.functions().findOp(type);
  }

  @Override
  public @Nullable Replicas replicas(DeviceName name) {
    CustomDeviceAdapter<?> custom = router.customFor(name);
    return custom == null || custom.components().isEmpty() ? null : custom;
  }
}
