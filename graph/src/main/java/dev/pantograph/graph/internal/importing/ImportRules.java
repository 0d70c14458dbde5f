package dev.pantograph.graph.internal.importing;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Op;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.ServiceLoader;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.BinaryOperator;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The table of supported TensorFlow op types. Export reads it too, for the names of their outputs.
 */
public final class ImportRules {
  /** The ops whose formulas round more than once. See {@link Precision}. */
  private static final List<String> ROUNDED_ONCE =
      List.of(
          """
          Acosh AddN Asinh Atanh AvgPool AvgPool3D AvgPoolGrad Conv3D Einsum EluGrad
          L2Loss LeakyReluGrad MaxPoolGrad RsqrtGrad
          SegmentMean SigmoidGrad SoftmaxCrossEntropyWithLogits SoftplusGrad SparseSoftmaxCrossEntropyWithLogits
          SqrtGrad SquaredDifference TanhGrad Xlogy
          """
              .split("\\s+"));

  private static final Map<String, ImportRule> ALL = new ImportRules().collect();

  private final Map<String, ImportRule> rules = new HashMap<>();

  private ImportRules() {}

  private Map<String, ImportRule> collect() {
    MathRules.addTo(this);
    NetworkRules.addTo(this);
    ArrayRules.addTo(this);
    StateRules.addTo(this);
    ListRules.addTo(this);
    BitRules.addTo(this);
    ControlRules.addTo(this);
    CollectiveRules.addTo(this);
    TextRules.addTo(this);
    ConvolutionRules.addTo(this);
    IndexRules.addTo(this);
    LinalgRules.addTo(this);
    ComplexRules.addTo(this);
    ROUNDED_ONCE.forEach(type -> rules.put(type, requireNonNull(rules.get(type)).roundedOnce()));
    ServiceLoader.load(OpProvider.class, OpProvider.class.getClassLoader())
        .forEach(provider -> provider.addTo(this));
    return Map.copyOf(rules);
  }

  public static SortedSet<String> supportedTypes() {
    return new TreeSet<>(ALL.keySet());
  }

  public static @Nullable ImportRule find(String type) {
    return ALL.get(type);
  }

  /** An op with one result. Here and below, several types or outputs are separated by spaces. */
  public void single(String types, int arity, String output, Function<ImportedNode, Expr> body) {
    multiple(types, arity, output, node -> List.of(body.apply(node)));
  }

  public void multiple(
      String types, int arity, String outputs, Function<ImportedNode, List<Expr>> body) {
    add(types, arity, outputs, false, body);
  }

  public void effect(
      String types, int arity, String outputs, Function<ImportedNode, List<Expr>> body) {
    add(types, arity, outputs, true, body);
  }

  public void unary(String types, String output, UnaryOperator<Expr> body) {
    single(types, 1, output, node -> body.apply(node.input(0)));
  }

  public void binary(String types, String output, BinaryOperator<Expr> body) {
    single(types, 2, output, node -> body.apply(node.input(0), node.input(1)));
  }

  /** An op that is one primitive. */
  void primitive(String types, int arity, String output, Op op) {
    multiple(types, arity, output, node -> node.emitter().apply(op, node.inputs()));
  }

  private void add(
      String types,
      int arity,
      String outputs,
      boolean effects,
      Function<ImportedNode, List<Expr>> body) {
    add(
        types,
        ImportRule.flat(
            arity, outputs.isEmpty() ? List.of() : List.of(outputs.split(" ", -1)), effects, body));
  }

  public void add(String types, ImportRule rule) {
    for (String type : types.split(" ", -1)) {
      rules.put(type, rule);
    }
  }
}
