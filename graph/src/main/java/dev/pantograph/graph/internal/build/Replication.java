package dev.pantograph.graph.internal.build;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.Errors;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.op.Call;
import dev.pantograph.graph.internal.op.Collective;
import dev.pantograph.graph.internal.op.Identity;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.ShapeOf;
import dev.pantograph.graph.internal.op.VariableOp;
import dev.pantograph.graph.internal.op.While;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ResourceType;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Spells out the ops of a parallel device as one op for each of its components, which makes an
 * ordinary function on several devices. As in eager code, an op is parallel if it is placed on that
 * device, or has an input there.
 */
public final class Replication {
  /** Stands for a value on the parallel device. It reaches no graph. */
  public record Each(List<? extends Operand> parts) implements Operand {
    @Override
    public ValueType type() {
      return Operand.commonType(parts);
    }
  }

  /** Stands for one component of a variable, which may be packed. */
  private record Pinned(Operand variable, DeviceName device) implements Operand {
    @Override
    public ValueType type() {
      return variable.type();
    }
  }

  private final DeviceName name;
  private final List<DeviceName> components;

  /**
   * The floats that every component may use as they are. Any other could have a gradient, which
   * only {@code replicate} adds up.
   */
  private final Set<Operand> literals = new HashSet<>();

  public Replication(DeviceName name, List<DeviceName> components) {
    this.name = name;
    this.components = components;
  }

  public void addLiteral(Operand operand) {
    literals.add(operand);
  }

  /** Emits a graph. Both arguments and results may be {@link Each}. */
  public List<Operand> inline(Emitter next, Graph graph, List<? extends Operand> arguments) {
    Emitter pass = emitter(next);
    return Expr.operands(pass.inline(graph, pass.wrap(arguments)));
  }

  DeviceName name() {
    return name;
  }

  int size() {
    return components.size();
  }

  /** What replicates each op on its way to another emitter. */
  Emitter emitter(Emitter next) {
    return new Pass(next);
  }

  private static boolean has(Op op, Predicate<Node> test) {
    return op.regions().stream()
        .flatMap(region -> region.nodes().stream())
        .anyMatch(node -> test.test(node) || has(node.op(), test));
  }

  private static boolean hasMoves(Op op) {
    return has(op, node -> ComponentMove.of(node.op()) != null);
  }

  boolean isLiteral(Operand operand) {
    return !(operand.type() instanceof ResourceType)
        && (!(operand.type() instanceof TensorType type)
            || !type.dtype().isFloating()
            || operand.constant() != null
            || literals.contains(operand));
  }

  /** A value on each component. */
  List<? extends Operand> spread(Operand operand) {
    if (operand instanceof Each each) {
      return each.parts();
    }
    require(
        isLiteral(operand),
        "an op on %s has an input of %s that is not there. Pack, replicate or shard it, or if it is"
            + " a variable, make it inside run.",
        name,
        operand.type());
    return Collections.nCopies(components.size(), operand);
  }

  private final class Pass implements Emitter {
    private final Emitter next;

    Pass(Emitter next) {
      this.next = next;
    }

    @Override
    public List<? extends Operand> emit(Op op, List<? extends Operand> inputs, Site site) {
      try {
        ComponentMove move = ComponentMove.of(op);
        if (move != null) {
          return move.packs() ? List.of(pack(inputs, site)) : unpack(inputs.get(0));
        }
        if (op.regions().isEmpty()) {
          return primitive(op, inputs, site);
        }
        if (site.device().equals(name) && !hasMoves(op)) {
          return onEach(op, inputs, site);
        }
        if (op instanceof Call call) {
          return call(call, inputs, site);
        }
        SpanningControlFlow spanning = new SpanningControlFlow(Replication.this, next);
        List<Operand> together =
            op instanceof While loop
                ? spanning.loop(loop, inputs, site)
                : spanning.conditional(op, inputs, site);
        return together != null ? together : onEach(op, inputs, site);
      } catch (PantographException failure) {
        throw site.locate(failure);
      }
    }

    private Each pack(List<? extends Operand> parts, Site site) {
      return new Each(
          IntStream.range(0, parts.size())
              .mapToObj(
                  rank -> {
                    Operand part =
                        parts.get(rank) instanceof Each each
                            ? each.parts().get(rank)
                            : parts.get(rank);
                    return part instanceof Pinned pinned
                        ? pinned.variable()
                        : part.type() instanceof ResourceType
                            ? part
                            : next.emit(Identity.COPY, List.of(part), site.on(components.get(rank)))
                                .get(0);
                  })
              .toList());
    }

    private List<Operand> unpack(Operand value) {
      require(
          value instanceof Each || value.constant() != null || literals.contains(value),
          "cannot unpack a %s that is not on %s.",
          value.type(),
          name);
      List<? extends Operand> parts = spread(value);
      return IntStream.range(0, parts.size())
          .<Operand>mapToObj(
              rank ->
                  value.type() instanceof ResourceType
                      ? new Pinned(parts.get(rank), components.get(rank))
                      : parts.get(rank))
          .toList();
    }

    private List<? extends Operand> primitive(Op op, List<? extends Operand> inputs, Site site) {
      Operand first = inputs.isEmpty() ? null : inputs.get(0);
      if (op instanceof VariableOp && first instanceof Pinned pinned) {
        return primitive(
            op,
            Stream.concat(Stream.of(pinned.variable()), inputs.stream().skip(1)).toList(),
            site.on(pinned.device()));
      }
      boolean follows = inputs.stream().anyMatch(Each.class::isInstance);
      if (follows || (site.device().equals(name) && !(op instanceof ShapeOf))) {
        require(
            site.device().matches(name) || (op instanceof VariableOp && first instanceof Each),
            "an op on %s cannot take an input that is on %s. Unpack it first.",
            site.device(),
            name);
        return onEach(op, inputs, site);
      }
      if (op instanceof Collective) {
        throw Errors.failedPrecondition(
            "a collective needs a parallel device. Call it inside ParallelDevice.run, or on a"
                + " parallel tensor.");
      }
      List<? extends Operand> results =
          next.emit(
              op,
              inputs,
              op instanceof ShapeOf && site.device().equals(name)
                  ? site.on(DeviceName.any())
                  : site);
      if (inputs.stream().allMatch(Replication.this::isLiteral)) {
        literals.addAll(results);
      }
      return results;
    }

    private List<Each> onEach(Op op, List<? extends Operand> inputs, Site site) {
      if (hasMoves(op)) {
        throw Errors.unimplemented(
            "a branch or loop on a parallel tensor cannot pack or unpack. Decide it by an unpacked"
                + " tensor.");
      }
      List<? extends List<? extends Operand>> parts =
          inputs.stream().map(Replication.this::spread).toList();
      List<? extends List<? extends Operand>> runs =
          IntStream.range(0, components.size())
              .mapToObj(
                  rank ->
                      new OnComponent(next, name, components.get(rank), rank)
                          .emit(
                              op, parts.stream().map(own -> own.get(rank)).toList(), site.on(name)))
              .toList();
      return IntStream.range(0, runs.get(0).size())
          .mapToObj(i -> new Each(runs.stream().map(run -> run.get(i)).toList()))
          .toList();
    }

    private List<? extends Operand> call(Call call, List<? extends Operand> inputs, Site site) {
      if (!hasMoves(call) && inputs.stream().anyMatch(Each.class::isInstance)) {
        return onEach(call, inputs, site);
      }
      return has(call, node -> node.site().device().equals(name))
              || inputs.stream().anyMatch(Pinned.class::isInstance)
          ? Expr.operands(at(site).inline(call.callee(), wrap(inputs)))
          : next.emit(call, inputs, site);
    }
  }
}
