package dev.pantograph.onnx.internal.rules;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Precision;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The table of supported ONNX ops. Several types are separated by spaces. */
public final class OnnxRules {
  private static final Map<String, Rule> ALL = new OnnxRules().collect();

  private final Map<String, Rule> rules = new HashMap<>();

  /** Gives at least the outputs that the node names. */
  interface Rule {
    List<Expr> apply(OnnxNode node);
  }

  private OnnxRules() {}

  private Map<String, Rule> collect() {
    ArithmeticRules.addTo(this);
    ActivationRules.addTo(this);
    ReshapingRules.addTo(this);
    CuttingRules.addTo(this);
    PickingRules.addTo(this);
    OrderRules.addTo(this);
    ReducingRules.addTo(this);
    ProductRules.addTo(this);
    ConvolvingRules.addTo(this);
    PoolingRules.addTo(this);
    NormalizingRules.addTo(this);
    LossRules.addTo(this);
    ResizingRules.addTo(this);
    SamplingRules.addTo(this);
    RecurrentRules.addTo(this);
    AttentionRules.addTo(this);
    QuantizingRules.addTo(this);
    FlowRules.addTo(this);
    SequenceRules.addTo(this);
    SignalRules.addTo(this);
    HostRules.addTo(this);
    return Map.copyOf(rules);
  }

  public static SortedSet<String> supportedTypes() {
    return new TreeSet<>(ALL.keySet());
  }

  static @Nullable Rule find(String type) {
    return ALL.get(type);
  }

  void multiple(String types, Rule rule) {
    Stream.of(types.split(" ", -1)).forEach(type -> rules.put(type, rule));
  }

  void single(String types, Function<OnnxNode, Expr> rule) {
    multiple(types, node -> List.of(rule.apply(node)));
  }

  void unary(String types, UnaryOperator<Expr> rule) {
    single(types, node -> rule.apply(node.input(0)));
  }

  void binary(String types, BinaryOperator<Expr> rule) {
    single(types, node -> rule.apply(node.input(0), node.input(1)));
  }

  /** For a formula that rounds more than once, and so computes a 16-bit float in float32. */
  void multipleWide(String types, Rule rule) {
    multiple(
        types,
        node -> {
          DType own = node.input(0).dtype();
          return !Precision.isNarrow(own)
              ? rule.apply(node)
              : rule.apply(node.widened()).stream()
                  .map(result -> result.dtype() == DType.FLOAT32 ? result.cast(own) : result)
                  .toList();
        });
  }

  void singleWide(String types, Function<OnnxNode, Expr> rule) {
    multipleWide(types, node -> List.of(rule.apply(node)));
  }
}
