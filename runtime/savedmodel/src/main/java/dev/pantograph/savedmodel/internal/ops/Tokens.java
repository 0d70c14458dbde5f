package dev.pantograph.savedmodel.internal.ops;

import static dev.pantograph.graph.internal.Errors.require;

import com.google.common.base.CharMatcher;
import com.google.common.base.Splitter;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.importing.ImportRules;
import dev.pantograph.graph.internal.importing.ImportedNode;
import dev.pantograph.graph.internal.ir.Expr;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.BiFunction;
import java.util.stream.LongStream;

/** Ops that split strings into words, and make n-grams of those. */
final class Tokens {
  static final CharMatcher SPACE = CharMatcher.anyOf(" \t\n\013\f\r");

  /** Of an n-gram, and of its padding. */
  private static final int MAX_WIDTH = 1 << 12;

  private Tokens() {}

  static void addTo(ImportRules rules) {
    rules.multiple(
        "StringSplitV2",
        2,
        "indices values shape",
        node ->
            split(
                node,
                (text, separator) -> atSeparator(text, separator, node.integer("maxsplit", -1))));
    rules.multiple(
        "StringSplit",
        2,
        "indices values shape",
        node ->
            split(
                node,
                (text, delimiters) -> atAnyOf(text, delimiters, node.flag("skip_empty", true))));
    rules.multiple(
        "StringNGrams",
        2,
        "ngrams ngrams_splits",
        node -> {
          long[] widths = node.integers("ngram_widths");
          require(
              LongStream.of(widths).allMatch(width -> width > 0 && width <= MAX_WIDTH)
                  && node.integer("pad_width") <= MAX_WIDTH,
              "an n-gram must have from 1 to %d words.",
              MAX_WIDTH);
          return HostNode.several(
              node,
              List.of(HostNode.vector(DType.STRING), node.input(1).operand().tensorType()),
              in -> {
                List<List<String>> grams =
                    Elements.rows(Texts.of(in.get(0)), in.get(1)).stream()
                        .map(words -> nGrams(node, words, widths))
                        .toList();
                return List.of(
                    Elements.joined(DType.STRING, grams),
                    Elements.splitsOf(in.get(1).dtype(), grams));
              });
        });
  }

  private static List<Expr> split(
      ImportedNode node, BiFunction<String, String, List<String>> splitter) {
    return HostNode.several(
        node,
        Elements.sparseTypes(DType.STRING, 2),
        in -> {
          String separator = Texts.only(in.get(1));
          return Elements.sparse(
              DType.STRING,
              Texts.of(in.get(0)).stream().map(text -> splitter.apply(text, separator)).toList(),
              true);
        });
  }

  /** An empty separator stands for runs of white space. */
  private static List<String> atSeparator(String text, String separator, long most) {
    if (most == 0) {
      return List.of(text);
    }
    Splitter splitter =
        separator.isEmpty() ? Splitter.on(SPACE).omitEmptyStrings() : Splitter.on(separator);
    List<String> parts =
        new ArrayList<>(
            (most > 0 ? splitter.limit((int) Math.min(most + 1, Integer.MAX_VALUE)) : splitter)
                .splitToList(text));
    // After its last split at white space, TensorFlow keeps what is left even if that is nothing.
    if (separator.isEmpty() && parts.size() == most) {
      parts.add("");
    }
    return parts;
  }

  /** With no delimiters, each byte is a word. */
  private static List<String> atAnyOf(String text, String delimiters, boolean skipEmpty) {
    Splitter splitter =
        delimiters.isEmpty() ? Splitter.fixedLength(1) : Splitter.on(CharMatcher.anyOf(delimiters));
    return text.isEmpty()
        ? List.of()
        : (skipEmpty ? splitter.omitEmptyStrings() : splitter).splitToList(text);
  }

  private static List<String> nGrams(ImportedNode node, List<String> words, long[] widths) {
    String separator = Texts.attribute(node, "separator", "");
    long padding = node.integer("pad_width");
    List<String> grams = new ArrayList<>();
    for (long width : widths) {
      List<String> padded =
          padded(node, words, padding < 0 ? width - 1 : Math.min(padding, width - 1));
      for (int end = (int) width; end <= padded.size(); end++) {
        grams.add(String.join(separator, padded.subList(end - (int) width, end)));
      }
    }
    if (grams.isEmpty() && !words.isEmpty() && node.flag("preserve_short_sequences", false)) {
      grams.add(String.join(separator, padded(node, words, Math.max(padding, 0))));
    }
    return grams;
  }

  private static List<String> padded(ImportedNode node, List<String> words, long count) {
    List<String> padded =
        new ArrayList<>(Collections.nCopies((int) count, Texts.attribute(node, "left_pad", "")));
    padded.addAll(words);
    padded.addAll(Collections.nCopies((int) count, Texts.attribute(node, "right_pad", "")));
    return padded;
  }
}
