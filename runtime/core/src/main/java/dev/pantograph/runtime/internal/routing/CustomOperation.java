package dev.pantograph.runtime.internal.routing;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.GraphFunction;
import dev.pantograph.graph.internal.exporting.ExportNames;
import dev.pantograph.graph.internal.exporting.ExportedFunction;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.proto.NodeDef;
import dev.pantograph.runtime.CustomDevice;
import dev.pantograph.runtime.internal.execution.Fork;
import dev.pantograph.runtime.internal.execution.Member;
import dev.pantograph.runtime.internal.execution.SharedServices;
import dev.pantograph.runtime.internal.execution.WorkEstimate;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.internal.dispatch.Lifetime;
import dev.pantograph.tracing.internal.dispatch.Scope;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Optional;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** An op or a call, as a custom device is handed it. */
record CustomOperation<P>(
    CustomDeviceAdapter<P> custom,
    Binding binding,
    Work work,
    List<Tensor> inputs,
    List<ValueType> results,
    Site site)
    implements CustomDevice.Operation<P> {
  @Override
  public String type() {
    if (work instanceof CompiledFunction function) {
      return function.name();
    }
    List<NodeDef> nodes = toFunction().toFunctionDef().getNodeDefList();
    return nodes.get(nodes.size() - 1).getOp();
  }

  @Override
  public GraphFunction toFunction() {
    return ExportedFunction.hashed(
        "operation",
        work.lower(Handles.exactTypes(handles(inputs))),
        new ExportNames(List.of(), List.of()));
  }

  @Override
  public Optional<P> payload(int input) {
    return custom.payload(inputs.get(input));
  }

  @Override
  public boolean isConstant(int input) {
    return TensorHandle.unread(inputs.get(input)).isLiteral();
  }

  @Override
  public List<Tensor> runOn(DeviceName device, List<? extends Tensor> others) {
    return runAs(binding.member(), device, others);
  }

  @Override
  public List<List<Tensor>> runOnAll(List<DeviceName> devices, List<List<Tensor>> others) {
    require(
        !devices.isEmpty() && devices.size() == others.size(),
        "there are inputs for %d devices, but %d devices.",
        others.size(),
        devices.size());
    Member.Team team = new Member.Team(devices.size(), binding.member() != null);
    SharedServices services = binding.router().services();
    List<List<Tensor>> outputs = new ArrayList<>(Collections.nCopies(devices.size(), List.of()));
    IntConsumer component =
        rank -> {
          Member member = new Member(team, rank);
          outputs.set(rank, runAs(member, devices.get(rank), others.get(rank)));
          services.collectives().depart(member);
        };
    if (isLight(devices)) {
      IntStream.range(0, devices.size()).forEach(component);
    } else {
      Lifetime lifetime = Scope.current().lifetime();
      Fork fork = new Fork(services.helpers());
      fork.run(
          () -> {
            IntStream.range(1, devices.size())
                .<Runnable>mapToObj(rank -> () -> component.accept(rank))
                .forEach(task -> fork.spawn(lifetime == null ? task : lifetime.lentTo(task)));
            component.accept(0);
          });
    }
    return List.copyOf(outputs);
  }

  private boolean isLight(List<DeviceName> devices) {
    return work instanceof EagerOp eager
        && devices.stream()
            .map(binding.router().devices()::named)
            .allMatch(device -> device != null && device.isHost())
        && WorkEstimate.isLight(eager.op(), Operand.typesOf(handles(inputs)), results);
  }

  private List<Tensor> runAs(
      @Nullable Member member, DeviceName device, List<? extends Tensor> others) {
    require(
        !device.equals(custom.name()),
        "the custom device %s cannot pass an op on to itself.",
        device);
    return binding
        .inside(member)
        .dispatch(work, handles(others), site.on(device).near(null))
        .stream()
        .map(TensorHandle::asUserSees)
        .toList();
  }

  private static List<TensorHandle> handles(List<? extends Tensor> tensors) {
    return tensors.stream().map(TensorHandle::unread).toList();
  }
}
