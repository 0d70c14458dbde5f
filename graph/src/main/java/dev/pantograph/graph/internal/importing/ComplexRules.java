package dev.pantograph.graph.internal.importing;

import static dev.pantograph.graph.internal.Errors.require;
import static dev.pantograph.graph.internal.importing.ComplexValues.join;
import static dev.pantograph.graph.internal.importing.ComplexValues.split;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.Errors;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Sizes;
import dev.pantograph.graph.internal.fourier.ComplexExpr;
import dev.pantograph.graph.internal.fourier.Fourier;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.MatMul;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.wire.Protos;
import dev.pantograph.proto.AttrValue;
import java.util.List;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/** Import rules for Fourier transforms, and for ops on {@link ComplexValues complex values}. */
final class ComplexRules {
  /**
   * The ops that do the same to the real and to the imaginary parts. Their floating-point inputs
   * are the complex ones.
   */
  private static final Set<String> LINEAR =
      Set.of(
          """
          Add AddN AddV2 BroadcastTo ConcatV2 Cumsum EnsureShape ExpandDims Fill GatherNd GatherV2 Mean Neg
          Pack Pad PadV2 Reshape ReverseV2 Roll Select SelectV2 Slice Split SplitV Squeeze StridedSlice
          StridedSliceGrad Sub Sum Tile Transpose Unpack UnsortedSegmentSum ZerosLike
          """
              .split("\\s+"));

  /** The ops that need not know, or whose own rules do. */
  private static final Pattern AWARE =
      Pattern.compile(
          "Identity|StopGradient|Snapshot|PreventGradient|Real|Imag|Angle|ComplexAbs|Conj|ConjugateTranspose");

  private ComplexRules() {}

  static void addTo(ImportRules rules) {
    rules.binary(
        "Complex",
        "out",
        (real, imag) -> {
          Expr sizes = real.add(imag).sizes();
          return join(new ComplexExpr(real, imag).map(part -> part.broadcastTo(sizes)));
        });
    rules.unary("Real", "output", x -> split(x).real());
    rules.unary("Imag", "output", x -> split(x).imag());
    rules.unary("Angle", "output", x -> split(x).angle());
    rules.unary("ComplexAbs", "y", x -> split(x).abs());
    rules.unary("Conj", "output", x -> join(split(x).conjugate()));
    rules.single(
        "ConjugateTranspose",
        2,
        "y",
        node -> {
          UnaryOperator<Expr> turn = x -> Layouts.transpose(x, node.constants(1));
          return takesComplex(node)
              ? join(split(node.input(0)).conjugate().map(turn))
              : turn.apply(node.input(0));
        });
    for (int axes = 1; axes <= 3; axes++) {
      addTransforms(rules, axes == 1 ? "" : axes + "D", axes);
    }
  }

  private static void addTransforms(ImportRules rules, String suffix, int axes) {
    Fourier last = new Fourier(-1, false);
    rules.unary("FFT" + suffix, "output", x -> join(along(split(x), 1, axes, Fourier::forward)));
    rules.unary("IFFT" + suffix, "output", x -> join(along(split(x), 1, axes, Fourier::inverse)));
    rules.single(
        "RFFT" + suffix,
        2,
        "output",
        node ->
            join(
                along(
                    last.ofReal(resized(node.input(0), lengths(node, axes), 1)),
                    2,
                    axes,
                    Fourier::forward)));
    rules.single(
        "IRFFT" + suffix,
        2,
        "output",
        node -> {
          List<Expr> lengths = lengths(node, axes);
          return last.toReal(
              along(
                  split(node.input(0)).map(part -> resized(part, lengths, 2)),
                  2,
                  axes,
                  Fourier::inverse),
              lengths.get(axes - 1));
        });
  }

  private static List<Expr> lengths(ImportedNode node, int axes) {
    List<Expr> lengths = Sizes.entries(node.input(1));
    require(
        lengths.size() == axes, "%s needs %d lengths, not %d.", node.type(), axes, lengths.size());
    return lengths;
  }

  /** Here and below, axes count from the end, where the last is 1. */
  private static ComplexExpr along(
      ComplexExpr x, int from, int to, BiFunction<Fourier, ComplexExpr, ComplexExpr> transform) {
    return from > to
        ? x
        : along(transform.apply(new Fourier(-from, false), x), from + 1, to, transform);
  }

  private static Expr resized(Expr x, List<Expr> lengths, int from) {
    return from > lengths.size()
        ? x
        : resized(
            new Fourier(-from, false).resized(x, lengths.get(lengths.size() - from)),
            lengths,
            from + 1);
  }

  /** Whether an op always takes or gives complex numbers. */
  static boolean isOwn(String type) {
    return type.matches("Complex|ComplexAbs|Real|Imag|Angle|Conj|I?R?FFT([23]D)?");
  }

  private static boolean isComplex(ImportedNode node, String attribute) {
    AttrValue value = node.attributes().get(attribute);
    return value != null && Protos.isComplex(value.getType());
  }

  private static boolean takesComplex(ImportedNode node) {
    return isComplex(node, "T") || isComplex(node, "Tparams") || isComplex(node, "SrcT");
  }

  /**
   * Whether an op of any dtype has a complex one here, and so needs {@link #apply} in place of its
   * rule.
   */
  static boolean replaces(ImportedNode node) {
    return (takesComplex(node) || isComplex(node, "DstT") || isComplex(node, "dtype"))
        && !AWARE.matcher(node.type()).matches();
  }

  /** {@code real} is the op's rule for real numbers. */
  static List<Expr> apply(ImportedNode node, Function<ImportedNode, List<Expr>> real) {
    if (LINEAR.contains(node.type())) {
      List<Expr> reals = real.apply(onParts(node, ComplexExpr::real));
      List<Expr> imags = real.apply(onParts(node, ComplexExpr::imag));
      return IntStream.range(0, reals.size())
          .mapToObj(i -> join(new ComplexExpr(reals.get(i), imags.get(i))))
          .toList();
    }
    return switch (node.type()) {
      case "Shape", "ShapeN", "Size", "Rank" -> real.apply(onParts(node, ComplexExpr::real));
      case "Equal", "NotEqual" ->
          List.of(
              real.apply(onParts(node, ComplexExpr::real))
                  .get(0)
                  .apply(
                      node.type().equals("Equal") ? Binary.AND : Binary.OR,
                      real.apply(onParts(node, ComplexExpr::imag)).get(0)));
      case "Const" ->
          List.of(
              join(
                  ComplexValues.constant(
                      node.emitter(),
                      node.attribute("value", AttrValue.ValueCase.TENSOR).getTensor())));
      case "Cast" -> List.of(cast(node));
      default -> List.of(join(arithmetic(node)));
    };
  }

  private static ImportedNode onParts(ImportedNode node, Function<ComplexExpr, Expr> part) {
    return node.with(
        node.inputs().stream()
            .map(x -> x.dtype().isFloating() ? part.apply(split(x)) : x)
            .toList());
  }

  private static Expr cast(ImportedNode node) {
    DType to = Protos.decode(Protos.partOf(node.dataType("DstT")));
    Expr x = node.input(0);
    if (!isComplex(node, "DstT")) {
      return split(x).real().cast(to);
    }
    return takesComplex(node) ? x.cast(to) : join(ComplexExpr.of(x.cast(to)));
  }

  private static ComplexExpr arithmetic(ImportedNode node) {
    IntFunction<ComplexExpr> in = i -> split(node.input(i));
    return switch (node.type()) {
      case "OnesLike" -> ComplexExpr.of(in.apply(0).real().filledWith(1));
      case "Mul" -> in.apply(0).mul(in.apply(1));
      case "Square" -> in.apply(0).mul(in.apply(0));
      case "Div", "RealDiv" -> in.apply(0).div(in.apply(1));
      case "DivNoNan" -> {
        Expr zero = in.apply(1).abs().eq(0);
        ComplexExpr divisor = in.apply(1);
        yield in.apply(0)
            .div(
                new ComplexExpr(
                    zero.select(divisor.real().like(1), divisor.real()), divisor.imag()))
            .map(part -> zero.select(part.like(0), part));
      }
      case "Reciprocal" -> ComplexExpr.of(node.input(0).like(1)).div(in.apply(0));
      case "Exp" -> ComplexExpr.polar(in.apply(0).real().apply(Unary.EXP), in.apply(0).imag());
      case "Log" -> new ComplexExpr(in.apply(0).abs().apply(Unary.LOG), in.apply(0).angle());
      case "Sqrt" ->
          ComplexExpr.polar(in.apply(0).abs().apply(Unary.SQRT), in.apply(0).angle().mul(0.5));
      case "MatMul" ->
          in.apply(0)
              .product(
                  in.apply(1),
                  (a, b) ->
                      a.apply(
                          new MatMul(
                              node.flag("transpose_a", false), node.flag("transpose_b", false)),
                          b));
      case "BatchMatMul", "BatchMatMulV2" -> {
        boolean left = node.flag("adj_x", false);
        boolean right = node.flag("adj_y", false);
        yield (left ? in.apply(0).conjugate() : in.apply(0))
            .product(
                right ? in.apply(1).conjugate() : in.apply(1),
                (a, b) -> a.apply(new MatMul(left, right), b));
      }
      default ->
          throw Errors.unimplemented("%s is not supported for complex numbers.", node.type());
    };
  }
}
