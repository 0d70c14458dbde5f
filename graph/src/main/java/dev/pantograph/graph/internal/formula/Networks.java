package dev.pantograph.graph.internal.formula;

import static dev.pantograph.graph.internal.Errors.require;
import static dev.pantograph.graph.internal.ir.Precision.widened;

import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Composite;
import dev.pantograph.graph.internal.op.Reduction;
import java.util.List;
import java.util.Objects;
import java.util.function.BinaryOperator;
import java.util.stream.IntStream;

/** Normalizations and losses. */
public final class Networks {
  private Networks() {}

  /** The mean and the variance, with the axes kept. */
  public static List<Expr> moments(Expr x, List<Integer> axes) {
    Expr mean = Numerics.mean(x, axes, true);
    return List.of(mean, Numerics.mean(x.sub(mean).square(), axes, true));
  }

  public static Expr normalize(
      Expr x, Expr mean, Expr variance, Expr scale, Expr offset, double epsilon) {
    return widened(x)
        .sub(widened(mean))
        .mul(widened(variance).add(epsilon).apply(Composite.RSQRT).mul(widened(scale)))
        .add(widened(offset))
        .cast(x.dtype());
  }

  /**
   * Along the last axis, against a distribution. A class of weight zero adds nothing, even if its
   * logit is minus infinity.
   */
  public static Expr crossEntropy(Expr logits, Expr labels) {
    Expr logs = logits.apply(Composite.LOG_SOFTMAX);
    Expr terms =
        labels.mul(
            labels
                .eq(0)
                .apply(Binary.AND, logs.eq(Double.NEGATIVE_INFINITY))
                .select(logs.like(0), logs));
    return terms.reduce(Reduction.SUM, List.of(terms.rank() - 1), false).neg();
  }

  /** Refuses labels that {@link #crossEntropy} would broadcast into something that they are not. */
  public static void checkDistributions(Expr logits, Expr labels) {
    String misfit =
        "logits of "
            + logits.type()
            + " need a distribution for each row, not "
            + labels.type()
            + ". Give class numbers as integers.";
    require(labels.rank() > 0, "%s", misfit);
    Layouts.check(labels.size(-1).eq(logits.size(-1)), misfit);
    checkPaired(logits, labels);
  }

  /**
   * For each logit, against a probability. Both signs go through the side of softplus that is near
   * zero, so a good guess keeps its digits.
   */
  public static Expr binaryCrossEntropy(Expr logits, Expr labels) {
    Expr positive = logits.ge(0);
    Expr negated = positive.select(logits.neg(), logits);
    Expr missed = positive.select(labels.like(1).sub(labels), labels);
    checkPaired(logits, labels);
    return negated.apply(Composite.SOFTPLUS).sub(Numerics.mulNoNan(negated, missed));
  }

  /** One side may be shared, but a column against a row would pair every logit with every label. */
  private static void checkPaired(Expr logits, Expr labels) {
    if (logits.shape().hasRank()
        && labels.shape().hasRank()
        && canStretch(logits, labels)
        && canStretch(labels, logits)) {
      BinaryOperator<Expr> covers =
          (x, y) ->
              IntStream.rangeClosed(1, y.rank())
                  .mapToObj(
                      back ->
                          back > x.rank()
                              ? y.size(-back).eq(1)
                              : y.size(-back)
                                  .eq(1)
                                  .apply(Binary.OR, y.size(-back).eq(x.size(-back))))
                  .reduce(x.index(0).eq(0), (a, b) -> a.apply(Binary.AND, b));
      Layouts.check(
          covers.apply(logits, labels).apply(Binary.OR, covers.apply(labels, logits)),
          "logits of "
              + logits.type()
              + " and labels of "
              + labels.type()
              + " would pair each logit with several labels. Give them one shape.");
    }
  }

  /** Whether broadcasting against y might repeat x. */
  private static boolean canStretch(Expr x, Expr y) {
    return IntStream.rangeClosed(1, y.rank())
        .anyMatch(
            back ->
                !Objects.equals(y.size(-back).known(), 1L)
                    && (back > x.rank()
                        || !x.shape().isKnown(x.rank() - back)
                        || x.shape().dim(-back) == 1));
  }

  /**
   * Like {@link #crossEntropy}, against a class for each row. One that is out of range is an error.
   */
  public static Expr sparseCrossEntropy(Expr logits, Expr classes) {
    require(
        classes.rank() == logits.rank() - 1,
        "logits of %s need a class for each row, not %s.",
        logits.type(),
        classes.type());
    return Selections.takeAlong(logits.apply(Composite.LOG_SOFTMAX), classes).neg();
  }
}
