package dev.pantograph.graph.internal.formula;

import java.util.ArrayList;
import java.util.List;
import java.util.function.IntToDoubleFunction;

/**
 * Chooses which two operands of an einsum to multiply next. An operand is the string of its labels.
 *
 * @param size that of a label's axis
 */
record ContractionOrder(String output, IntToDoubleFunction size) {
  /**
   * Up to this many operands, every order is tried. Of more, the pair that shrinks them most goes
   * first.
   */
  private static final int MAX_SEARCHED = 6;

  /** Two positions, and the multiplications that starting with them leads to. */
  record Pair(int first, int second, double cost) {}

  /** Of equally cheap orders, it takes that from left to right. */
  Pair next(List<String> operands) {
    Pair best = new Pair(0, 1, Double.POSITIVE_INFINITY);
    for (int first = 0; first < operands.size(); first++) {
      for (int second = first + 1; second < operands.size(); second++) {
        double cost = cost(operands, first, second);
        best = cost < best.cost() ? new Pair(first, second, cost) : best;
      }
    }
    return best;
  }

  private double cost(List<String> operands, int first, int second) {
    List<String> rest = new ArrayList<>(operands);
    String right = rest.remove(second);
    String left = rest.remove(first);
    String wanted = output + String.join("", rest);
    String product = Einsum.filter(left + right, label -> wanted.indexOf(label) >= 0);
    if (operands.size() > MAX_SEARCHED) {
      return elements(product) - elements(left) - elements(right);
    }
    rest.add(first, product);
    return elements(left + right) + (rest.size() == 1 ? 0 : next(rest).cost());
  }

  private double elements(String labels) {
    return labels.chars().distinct().mapToDouble(size).reduce(1, (a, b) -> a * b);
  }
}
