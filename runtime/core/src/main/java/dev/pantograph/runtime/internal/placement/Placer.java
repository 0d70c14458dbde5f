package dev.pantograph.runtime.internal.placement;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.build.ControlFlow;
import dev.pantograph.graph.internal.build.GraphBuilder;
import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.Call;
import dev.pantograph.graph.internal.op.Collective;
import dev.pantograph.graph.internal.op.Identity;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.VariableOp;
import dev.pantograph.graph.internal.op.While;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.runtime.internal.device.CompositeDevice;
import dev.pantograph.runtime.internal.device.Device;
import dev.pantograph.runtime.internal.device.DeviceRef;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Rebuilds a function with a device on every node, and with packed values taken apart. It runs
 * before simplification, since reads of one packed input differ only by their devices.
 */
public final class Placer {
  private final DeviceSet devices;
  private final Map<Operand, Device> located = new HashMap<>();
  private final Set<Operand> arguments = new HashSet<>();
  private final Set<Placement.Copy> copies = new LinkedHashSet<>();

  private Placer(DeviceSet devices) {
    this.devices = devices;
  }

  /**
   * Places a function for one way of calling it.
   *
   * @param locations of each argument: a device, a composite device, or null for a constant that is
   *     nowhere in particular
   * @param call where the call itself is placed
   */
  public static Placement place(
      Graph graph, List<? extends @Nullable DeviceRef> locations, Site call, DeviceSet devices) {
    Device home = homeOf(call, locations, devices);
    Placer placer = new Placer(devices);
    GraphBuilder builder = new GraphBuilder();
    List<Operand> parameters = new ArrayList<>();
    for (Value declared : graph.parameters()) {
      parameters.add(placer.parameter(builder, declared.type(), locations.get(parameters.size())));
    }
    Emitter pass = placer.new Pass(builder, home).at(call);
    List<Operand> results = Expr.operands(pass.inline(graph, pass.wrap(parameters)));
    List<Operand> flat =
        results.stream()
            .<Operand>flatMap(
                result ->
                    result instanceof Packed packed
                        ? packed.components().stream()
                        : Stream.of(result))
            .toList();
    return new Placement(
        builder.finish(flat).graph(),
        results.stream()
            .map(
                result ->
                    result instanceof Packed packed
                        ? packed.composite()
                        : (DeviceRef) placer.located.getOrDefault(result, home))
            .toList(),
        List.copyOf(placer.copies));
  }

  private static Device homeOf(
      Site call, List<? extends @Nullable DeviceRef> locations, DeviceSet devices) {
    Device near = devices.named(call.near());
    Device preferred = near != null ? near : devices.follow(locations, devices.host());
    // With packed inputs, the request may only pick their components, which no soft placement
    // moves.
    boolean packed =
        devices.compositeFor(call.device()) != null
            || locations.stream().anyMatch(CompositeDevice.class::isInstance);
    return packed ? preferred : devices.resolve(call.device(), preferred);
  }

  private Operand parameter(GraphBuilder builder, ValueType type, @Nullable DeviceRef location) {
    if (location instanceof CompositeDevice composite) {
      return new Packed(
          composite,
          composite.devices().stream().map(device -> parameter(builder, type, device)).toList());
    }
    Value parameter = builder.addParameter(type);
    if (location instanceof Device device) {
      located.put(parameter, device);
      arguments.add(parameter);
    }
    return parameter;
  }

  private List<@Nullable Device> locationsOf(List<? extends Operand> operands) {
    return operands.stream().<@Nullable Device>map(located::get).toList();
  }

  /**
   * Places the nodes of one graph or region. {@code home} takes those that have nothing else to go
   * by.
   */
  private final class Pass implements Emitter {
    private final Emitter next;
    private final Device home;

    Pass(Emitter next, Device home) {
      this.next = next;
      this.home = home;
    }

    @Override
    public List<? extends Operand> emit(Op op, List<? extends Operand> inputs, Site site) {
      try {
        if (op instanceof Call call) {
          return Expr.operands(at(site).inline(call.callee(), wrap(inputs)));
        }
        CompositeDevice composite = devices.compositeFor(site.device());
        if (composite != null) {
          return onEach(composite, op, inputs, site);
        }
        if (!inputs.isEmpty() && inputs.get(0) instanceof Packed packed) {
          if (op instanceof VariableOp write && write.isAssignment()) {
            packed
                .matching(site.device())
                .forEach(device -> onOne(op, inputs, site.on(device.name())));
            return List.of();
          }
          if (op instanceof Identity && site.device().equals(DeviceName.any())) {
            return onEach(packed.composite(), op, inputs, site);
          }
        }
        return op.regions().isEmpty() ? onOne(op, inputs, site) : control(op, inputs, site);
      } catch (PantographException failure) {
        throw site.locate(failure);
      }
    }

    private List<Packed> onEach(
        CompositeDevice composite, Op op, List<? extends Operand> inputs, Site site) {
      List<List<? extends Operand>> runs =
          composite.devices().stream()
              .<List<? extends Operand>>map(device -> emit(op, inputs, site.on(device.name())))
              .toList();
      return IntStream.range(0, runs.get(0).size())
          .mapToObj(
              i -> new Packed(composite, runs.stream().<Operand>map(run -> run.get(i)).toList()))
          .toList();
    }

    private List<? extends Operand> onOne(Op op, List<? extends Operand> given, Site site) {
      List<Operand> inputs = components(given, site);
      // A component is read where it lies, and no soft placement may move that.
      Device pinned =
          given.stream()
              .filter(Packed.class::isInstance)
              .findFirst()
              .map(packed -> ((Packed) packed).select(site.device()))
              .orElse(null);
      if (pinned != null && !(op instanceof Collective) && !pinned.supports(op, inputs)) {
        throw DeviceSet.noKernel(pinned, op, inputs);
      }
      Device device =
          devices.choose(
              op,
              inputs,
              locationsOf(inputs),
              pinned == null ? site : site.on(pinned.name()),
              home);
      for (Operand input : inputs) {
        if (arguments.contains(input)
            && located.get(input) != device
            && !(op instanceof Identity)) {
          copies.add(
              new Placement.Copy(input.type(), requireNonNull(located.get(input)), device, op));
        }
      }
      return emitOn(device, op, inputs, site);
    }

    private List<? extends Operand> emitOn(
        Device device, Op op, List<? extends Operand> inputs, Site site) {
      List<? extends Operand> results = next.emit(op, inputs, site.on(device.name()));
      // A constant that was not asked to be anywhere draws no op after it.
      results.stream()
          .filter(result -> result.constant() == null || !site.device().equals(DeviceName.any()))
          .forEach(result -> located.put(result, device));
      return results;
    }

    private List<Operand> components(List<? extends Operand> operands, Site site) {
      return operands.stream()
          .map(
              operand ->
                  operand instanceof Packed packed
                      ? packed.on(packed.select(site.device()))
                      : operand)
          .toList();
    }

    /**
     * A branch or loop goes to the device that all of it runs on, if there is one. Its regions
     * capture the components that they use.
     */
    private List<Operand> control(Op op, List<? extends Operand> inputs, Site site) {
      Device here = devices.choose(op, inputs, locationsOf(inputs), site, home);
      Emitter whole =
          (built, operands, none) -> {
            Set<DeviceName> used = Partitioner.devicesWithin(built);
            return emitOn(
                used.size() == 1 ? requireNonNull(devices.named(used.iterator().next())) : here,
                built,
                operands,
                site);
          };
      int own = op instanceof While loop ? loop.stateSize() : 1;
      List<Operand> first = components(inputs.subList(0, own), site);
      List<? extends Operand> rest = inputs.subList(own, inputs.size());
      BiFunction<Graph, List<ValueType>, Region> region =
          (graph, state) ->
              Region.build(
                  state,
                  (emitter, parameters) -> {
                    IntStream.range(0, state.size())
                        .forEach(
                            i ->
                                located.put(
                                    parameters.get(i).operand(),
                                    located.getOrDefault(first.get(i), here)));
                    List<Expr> results =
                        new Pass(emitter, here)
                            .at(site)
                            .inline(
                                graph,
                                Stream.concat(parameters.stream(), emitter.wrap(rest).stream())
                                    .toList());
                    return emitter.wrap(components(Expr.operands(results), site));
                  });
      return Expr.operands(
          op instanceof While loop
              ? ControlFlow.loop(
                  whole,
                  whole.wrap(first),
                  state -> region.apply(loop.condition(), state),
                  state -> region.apply(loop.body(), state))
              : ControlFlow.conditional(
                  whole.wrap(first.get(0)),
                  op.regions().stream().map(branch -> region.apply(branch, List.of())).toList()));
    }
  }
}
