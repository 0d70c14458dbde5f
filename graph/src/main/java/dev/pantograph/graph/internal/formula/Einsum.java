package dev.pantograph.graph.internal.formula;

import static dev.pantograph.graph.internal.Errors.require;
import static java.util.stream.Collectors.joining;

import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.MatMul;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.op.Transpose;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Einstein summation, as matmuls of two operands at a time. */
public final class Einsum {
  /**
   * The axes under an ellipsis get labels from here down, counted from their end, so that they
   * broadcast.
   */
  private static final char LAST_HIDDEN = '\uF8FF';

  /** What an unknown size counts as when the order is chosen. */
  private static final long ASSUMED_SIZE = 128;

  private record Term(Expr value, String labels) {
    Expr size(int label) {
      return value.size(labels.indexOf(label));
    }

    Term ordered(String order) {
      return order.equals(labels)
          ? this
          : new Term(
              value.apply(new Transpose(order.chars().mapToObj(labels::indexOf).toList())), order);
    }

    Term keeping(String wanted) {
      List<Integer> summed =
          IntStream.range(0, labels.length())
              .filter(axis -> wanted.indexOf(labels.charAt(axis)) < 0)
              .boxed()
              .toList();
      return summed.isEmpty()
          ? this
          : new Term(
              value.reduce(Reduction.SUM, summed, false),
              filter(labels, label -> wanted.indexOf(label) >= 0));
    }

    /** Takes the diagonal wherever a label stands twice. */
    Term distinct() {
      int second =
          IntStream.range(0, labels.length())
              .filter(axis -> labels.indexOf(labels.charAt(axis)) < axis)
              .findFirst()
              .orElse(-1);
      if (second < 0) {
        return this;
      }
      int first = labels.indexOf(labels.charAt(second));
      Expr size = value.size(first);
      Layouts.check(
          size.eq(value.size(second)), "einsum: the axes of a repeated label differ in size.");
      return new Term(
              Layouts.merge(Layouts.moveAxis(value, second, first + 1), first)
                  .apply(new Gather(first, 0), Layouts.positions(size).mul(size.add(1))),
              new StringBuilder(labels).deleteCharAt(second).toString())
          .distinct();
    }

    /** As matrices, behind the batch's axes. */
    Expr matrices(String batch, String rows, String columns) {
      Stream<Expr> products =
          Stream.of(rows, columns)
              .map(group -> group.chars().mapToObj(this::size).reduce(value.index(1), Expr::mul));
      return Layouts.reshape(
          ordered(batch + rows + columns).value,
          Stream.concat(batch.chars().mapToObj(this::size), products).toList());
    }
  }

  private Einsum() {}

  static String filter(String labels, IntPredicate keep) {
    return labels.chars().filter(keep).mapToObj(Character::toString).collect(joining());
  }

  private static String hidden(int count) {
    return IntStream.rangeClosed(LAST_HIDDEN - count + 1, LAST_HIDDEN)
        .mapToObj(Character::toString)
        .collect(joining());
  }

  public static Expr of(String equation, List<Expr> operands) {
    String[] sides = equation.replace(" ", "").split("->", -1);
    String[] given = sides[0].split(",", -1);
    require(
        sides.length <= 2
            && given.length == operands.size()
            && Stream.concat(Stream.of(given), Stream.of(sides).skip(1))
                .allMatch(part -> part.matches("[A-Za-z]*+(\\.{3})?[A-Za-z]*")),
        "'%s' is no einsum equation for %d operands.",
        equation,
        operands.size());
    List<Term> terms = new ArrayList<>();
    for (Expr operand : operands) {
      String part = given[terms.size()];
      String labels = part.replace("...", hidden(operand.rank() - part.length() + 3));
      require(
          labels.length() == operand.rank(), "einsum: '%s' does not fit %s.", part, operand.type());
      terms.add(new Term(operand, labels).distinct());
    }
    String all = terms.stream().map(Term::labels).collect(joining());
    String ellipsis = hidden((int) all.chars().filter(label -> label > 'z').distinct().count());
    String output =
        sides.length == 2
            ? sides[1].replace("...", ellipsis)
            : ellipsis
                + filter(
                    sides[0].chars().sorted().mapToObj(Character::toString).collect(joining()),
                    label ->
                        Character.isLetter(label)
                            && sides[0].indexOf(label) == sides[0].lastIndexOf(label));
    require(
        output
            .chars()
            .allMatch(
                label ->
                    all.indexOf(label) >= 0 && output.indexOf(label) == output.lastIndexOf(label)),
        "einsum: the output of '%s' must name labels of the operands, each once.",
        equation);
    Map<Integer, Long> sizes = new HashMap<>();
    terms.forEach(
        term ->
            term.labels()
                .chars()
                .forEach(
                    label ->
                        Optional.ofNullable(term.size(label).known())
                            .ifPresent(size -> sizes.merge(label, size, Math::max))));
    ContractionOrder order =
        new ContractionOrder(output, label -> sizes.getOrDefault(label, ASSUMED_SIZE));
    while (terms.size() > 1) {
      ContractionOrder.Pair pair = order.next(terms.stream().map(Term::labels).toList());
      Term right = terms.remove(pair.second());
      Term left = terms.remove(pair.first());
      terms.add(
          pair.first(),
          contract(left, right, output + terms.stream().map(Term::labels).collect(joining())));
    }
    return terms.get(0).keeping(output).ordered(output).value();
  }

  private static Term contract(Term first, Term second, String wanted) {
    Term left = first.keeping(wanted + second.labels());
    Term right = second.keeping(wanted + first.labels());
    String batch =
        filter(
            left.labels(),
            label -> right.labels().indexOf(label) >= 0 && wanted.indexOf(label) >= 0);
    String inner = filter(left.labels(), label -> wanted.indexOf(label) < 0);
    String rows = filter(left.labels(), label -> right.labels().indexOf(label) < 0);
    String columns = filter(right.labels(), label -> left.labels().indexOf(label) < 0);
    inner
        .chars()
        .forEach(
            label ->
                require(
                    left.size(label).known() == null
                        || right.size(label).known() == null
                        || Objects.equals(left.size(label).known(), right.size(label).known()),
                    "einsum of %s and %s: the sizes of '%c' differ.",
                    first.value().type(),
                    second.value().type(),
                    label));
    Expr product =
        left.matrices(batch, rows, inner)
            .apply(new MatMul(false, false), right.matrices(batch, inner, columns));
    return new Term(
        Layouts.reshape(
            product,
            Stream.of(
                    Sizes.of(product).stream().limit(batch.length()),
                    rows.chars().mapToObj(left::size),
                    columns.chars().mapToObj(right::size))
                .flatMap(part -> part)
                .toList()),
        batch + rows + columns);
  }
}
