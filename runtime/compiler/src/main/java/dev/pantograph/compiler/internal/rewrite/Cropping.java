package dev.pantograph.compiler.internal.rewrite;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.build.ControlFlow;
import dev.pantograph.graph.internal.build.GraphBuilder;
import dev.pantograph.graph.internal.formula.Sizes;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.Convolution;
import dev.pantograph.graph.internal.op.MatMul;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Opaque;
import dev.pantograph.graph.internal.op.ShapeOf;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.TensorType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Computes only the part of a product that is read. A model's last layer may be read at one token,
 * and a strided convolution passes over most of its image. The pass goes backwards to find the
 * {@link Box} of each value that its readers need, and then forwards to compute just those.
 */
final class Cropping {
  /** A larger part saves too little to pay for losing a round size. */
  private static final double MAX_SHARE = 0.75;

  private final Map<Value, Box> read = new HashMap<>();
  private final Map<Node, Crop> crops = new HashMap<>();

  /** The branches and loops in whose regions something is cropped. */
  private final Map<Node, Op> nested = new HashMap<>();

  private Cropping() {}

  /** Whether a graph has a product, or an op that may be simplified to one. */
  static boolean mayApplyTo(Graph graph) {
    return graph.has(op -> isProduct(op) || op instanceof Opaque);
  }

  /** The graph must be made of primitives. It stays as it is unless some product gets smaller. */
  static Graph apply(Graph graph) {
    if (!mayApplyTo(graph)) {
      return graph;
    }
    Cropping pass = new Cropping();
    for (Value result : graph.results()) {
      pass.readWhole(result);
    }
    boolean pays = false;
    for (int i = graph.nodes().size() - 1; i >= 0; i--) {
      Node node = graph.nodes().get(i);
      pass.visit(node);
      pays |= isProduct(node.op()) && pass.isCropped(node.result());
    }
    return pays || !pass.nested.isEmpty() ? pass.rebuild(graph) : graph;
  }

  private static boolean isProduct(Op op) {
    return op instanceof MatMul || op instanceof Convolution;
  }

  private void visit(Node node) {
    if (node.op() instanceof ShapeOf) {
      return;
    }
    Op inner = ControlFlow.mapRegions(node.op(), Cropping::apply);
    if (!inner.equals(node.op())) {
      nested.put(node, inner);
    }
    Crop crop =
        node.results().size() == 1
                && hasElements(node.result())
                && node.inputs().stream().allMatch(Cropping::hasElements)
            ? Crop.of(node, wanted(node.result()))
            : null;
    if (crop != null) {
      crops.put(node, crop);
    }
    for (int i = 0; i < node.inputs().size(); i++) {
      if (crop != null && i < crop.needed().size()) {
        read.merge(node.input(i), crop.needed().get(i), Box::join);
      } else {
        readWhole(node.input(i));
      }
    }
  }

  private static boolean hasElements(Value value) {
    return value.type() instanceof TensorType type
        && type.shape().hasRank()
        && !Forms.isEmpty(type.shape());
  }

  private void readWhole(Value value) {
    if (hasElements(value)) {
      read.put(value, whole(value));
    }
  }

  private static Box whole(Value value) {
    return Box.whole(Crop.shapeOf(value));
  }

  /** The last axis has no gaps, so that vectors can run along it. */
  private Box wanted(Value value) {
    Box box = read.get(value);
    if (box == null || box.spans().isEmpty()) {
      return whole(value);
    }
    int last = box.spans().size() - 1;
    Box filled = box.with(last, box.span(last).filled());
    return filled.shareOf(Crop.shapeOf(value)) <= MAX_SHARE ? filled : whole(value);
  }

  private Box made(Value value) {
    Crop crop = crops.get(value.node());
    return crop != null ? crop.made() : whole(value);
  }

  private boolean isCropped(Value value) {
    return crops.containsKey(value.node()) && !made(value).equals(whole(value));
  }

  private Graph rebuild(Graph graph) {
    GraphBuilder builder = new GraphBuilder();
    List<Operand> results =
        graph.<Operand>evaluate(
            graph.parameters().stream().map(builder::addParameter).toList(),
            (node, inputs) -> Expr.operands(emit(node, builder.at(node.site()), inputs)));
    return builder.finish(results).graph();
  }

  private List<Expr> emit(Node node, Emitter emitter, List<Operand> operands) {
    List<Expr> inputs = new ArrayList<>(emitter.wrap(operands));
    if (Stream.concat(node.inputs().stream(), node.results().stream()).noneMatch(this::isCropped)) {
      return emitter.apply(nested.getOrDefault(node, node.op()), inputs);
    }
    if (node.op() instanceof ShapeOf) {
      Shape shape = Crop.shapeOf(node.input(0));
      return List.of(Sizes.vector(emitter, Crop.entries(inputs.get(0).sizes(), shape, shape::dim)));
    }
    Crop crop = requireNonNull(crops.get(node));
    for (int i = 0; i < crop.needed().size(); i++) {
      inputs.set(i, made(node.input(i)).cut(inputs.get(i), crop.needed().get(i)));
    }
    return List.of(crop.formula().apply(inputs));
  }
}
