package dev.pantograph.draw.internal;

import static java.util.stream.Collectors.joining;

import dev.pantograph.compiler.internal.plan.Group;
import dev.pantograph.compiler.internal.step.Plan;
import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.internal.Errors;
import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.graph.internal.build.Simplifier;
import dev.pantograph.graph.internal.importing.Definition;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.GraphPrinter;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Constant;
import dev.pantograph.graph.internal.op.If;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Reduce;
import dev.pantograph.graph.internal.op.While;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.runtime.internal.device.Device;
import dev.pantograph.runtime.internal.placement.DeviceSet;
import dev.pantograph.runtime.internal.placement.Part;
import dev.pantograph.runtime.internal.placement.Partitioner;
import dev.pantograph.runtime.internal.placement.Preview;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Makes the diagram of a function as a context would run it. */
public final class Sketcher {
  /** Past this a picture is of no use, and its layout takes minutes. */
  private static final int MAX_SHAPES = 5000;

  /** Kernels take sizes as arguments, so nearly any size shows the same ones. */
  private static final long ASSUMED_SIZE = 32;

  private static final int MAX_LABEL = 40;

  /** Where a value comes from. */
  private record Source(Diagram.Shape shape, @Nullable DeviceName device) {}

  private final DeviceSet devices;
  private final Diagram diagram;

  private Sketcher(String title, DeviceSet devices) {
    this.devices = devices;
    this.diagram = new Diagram(title);
  }

  public static Diagram sketch(
      Definition function, Graph lowered, DeviceName request, DeviceSet devices) {
    Preview preview = Preview.of(lowered, request, devices);
    Sketcher sketcher = new Sketcher(function.name(), devices);
    sketcher.region(
        sketcher.diagram.root,
        preview.graph(),
        terminals(function.signature().inputNames(), "input", preview.inputs()),
        terminals(function.signature().outputNames(), "result", preview.results()));
    return sketcher.diagram;
  }

  private record Terminal(String name, @Nullable DeviceName device) {}

  /** Lists and packed values are taken apart, and then the declared names no longer line up. */
  private static IntFunction<Terminal> terminals(
      List<String> names, String role, List<Device> where) {
    return i ->
        new Terminal(
            names.size() == where.size() ? names.get(i) : role + " " + i, where.get(i).name());
  }

  private void region(
      Diagram.Shape box, Graph given, IntFunction<Terminal> inputs, IntFunction<Terminal> results) {
    Graph graph = numbered(given);
    Map<String, Diagram.Shape> kernels = kernels(box, graph);
    Map<Value, Source> sources = new HashMap<>();
    Function<Value, Source> sourceOf =
        value ->
            sources.computeIfAbsent(
                value,
                key -> {
                  Terminal input =
                      value.node() == null
                          ? inputs.apply(graph.parameters().indexOf(value))
                          : new Terminal("constant", null);
                  return new Source(
                      diagram.add(
                          box,
                          Diagram.Kind.TERMINAL,
                          shortened(input.name()),
                          input.name(),
                          input.device()),
                      input.device());
                });
    for (Node node : graph.nodes()) {
      if (!(node.op() instanceof Constant)) {
        Source made =
            new Source(
                draw(kernels.getOrDefault(node.site().name(), box), node), node.site().device());
        node.inputs().stream()
            .filter(input -> !isSmallConstant(input))
            .distinct()
            .forEach(input -> connect(sourceOf.apply(input), made, input));
        node.results().forEach(result -> sources.put(result, made));
      }
    }
    for (int i = 0; i < graph.results().size(); i++) {
      Terminal result = results.apply(i);
      connect(
          sourceOf.apply(graph.results().get(i)),
          new Source(
              diagram.add(
                  box,
                  Diagram.Kind.TERMINAL,
                  shortened(result.name()),
                  result.name(),
                  result.device()),
              result.device()),
          graph.results().get(i));
    }
    box.children.removeIf(child -> child.kind == Diagram.Kind.KERNEL && child.children.isEmpty());
  }

  private void connect(Source from, Source to, Value value) {
    boolean transfer =
        from.device() != null && to.device() != null && !from.device().equals(to.device());
    diagram.edges.add(
        new Diagram.Edge(
            from.shape(), to.shape(), (transfer ? "transfer " : "") + value.type(), transfer));
  }

  private static boolean isSmallConstant(Value value) {
    HostArray constant = value.constant();
    return constant != null
        && (constant.shape().rank() == 0
            || (constant.shape().rank() == 1
                && constant.dtype().isInteger()
                && constant.size() <= 8));
  }

  private Diagram.Shape draw(Diagram.Shape parent, Node node) {
    if (diagram.size() > MAX_SHAPES) {
      throw Errors.of(
          Code.RESOURCE_EXHAUSTED,
          "this function has more than the %d nodes that a picture can show. Use inspect.",
          MAX_SHAPES);
    }
    Op op = node.op();
    String name =
        op instanceof Reduce reduce
            ? reduce.kind().name().toLowerCase(Locale.ROOT) + " over " + reduce.axes()
            : GraphPrinter.name(op).replaceFirst("\\[.*", "");
    if (op.regions().isEmpty()) {
      // Small constants read better in the label than as nodes.
      String constants =
          node.inputs().stream()
              .filter(Sketcher::isSmallConstant)
              .map(input -> " " + input.constant())
              .collect(joining());
      boolean constantLeads =
          (op instanceof Binary || op instanceof Compare) && isSmallConstant(node.input(0));
      return diagram.add(
          parent,
          Diagram.Kind.OP,
          shortened(constantLeads ? constants.strip() + " " + name : name + constants),
          node.site().origin(),
          node.site().device());
    }
    Diagram.Shape box = diagram.add(parent, Diagram.Kind.BOX, name, node.site().origin(), null);
    for (int i = 0; i < op.regions().size(); i++) {
      Graph region = op.regions().get(i);
      String role =
          op instanceof While
              ? List.of("condition", "body").get(i)
              : op instanceof If branch
                  ? (region == branch.whenTrue() ? "then" : "else")
                  : "case " + i;
      region(
          diagram.add(box, Diagram.Kind.BOX, role, "", null),
          Simplifier.simplify(region, Operand.typesOf(region.parameters())),
          index -> new Terminal("in " + index, null),
          index -> new Terminal("out " + index, null));
    }
    return box;
  }

  private static String shortened(String text) {
    return text.length() > MAX_LABEL ? text.substring(0, MAX_LABEL) + "…" : text;
  }

  /** With a name of its own for each node, by which its tasks are found in a plan. */
  private static Graph numbered(Graph graph) {
    AtomicInteger count = new AtomicInteger();
    return Region.build(
            Operand.typesOf(graph.parameters()),
            (emitter, parameters) -> {
              Emitter numbering =
                  (op, inputs, site) ->
                      emitter.emit(
                          op,
                          inputs,
                          new Site("n" + count.incrementAndGet(), site.device(), site.origin()));
              return numbering.inline(graph, parameters);
            })
        .graph();
  }

  /** The group of each node that is fused with others, by the node's name. */
  private Map<String, Diagram.Shape> kernels(Diagram.Shape box, Graph graph) {
    Map<String, Group> groups = new LinkedHashMap<>();
    Partitioner.split(graph, devices).stream()
        .filter(part -> !part.hostDriven())
        .flatMap(Sketcher::plan)
        .forEach(group -> group.tasks().forEach(task -> groups.put(task.site().name(), group)));
    Map<String, Diagram.Shape> shapes = new HashMap<>();
    groups.keySet().stream()
        .collect(Collectors.groupingBy(groups::get, LinkedHashMap::new, Collectors.toList()))
        .forEach(
            (group, names) -> {
              if (names.size() > 1) {
                Diagram.Shape kernel =
                    diagram.add(box, Diagram.Kind.KERNEL, "kernel", group.toString(), null);
                names.forEach(name -> shapes.put(name, kernel));
              }
            });
    return shapes;
  }

  private static Stream<Group> plan(Part part) {
    Graph graph = part.toRegion().graph();
    try {
      return Plan.groups(
          graph,
          graph.parameters().stream()
              .map(
                  parameter ->
                      parameter.type() instanceof TensorType type
                          ? type.assuming(ASSUMED_SIZE)
                          : parameter.type())
              .toList(),
          part.device().target())
          .stream();
    } catch (PantographException assumedSizesDoNotFit) {
      return Stream.empty();
    }
  }
}
