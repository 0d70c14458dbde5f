package dev.pantograph.examples;

import dev.pantograph.tracing.Tensor;
import java.util.Arrays;
import java.util.stream.Collectors;

/** The different characters of a text, each numbered by its place among them. */
final class Alphabet {
  private final int[] codePoints;

  Alphabet(String text) {
    codePoints = text.codePoints().distinct().sorted().toArray();
  }

  int size() {
    return codePoints.length;
  }

  Tensor encode(String text) {
    return Tensor.of(
        text.codePoints().map(character -> Arrays.binarySearch(codePoints, character)).toArray());
  }

  String decode(Tensor numbers) {
    return Arrays.stream(numbers.toIntArray())
        .mapToObj(number -> Character.toString(codePoints[number]))
        .collect(Collectors.joining());
  }
}
