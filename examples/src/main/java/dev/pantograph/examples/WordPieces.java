package dev.pantograph.examples;

import static java.util.Objects.requireNonNull;

import java.text.Normalizer;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/**
 * BERT's tokenizer: it folds case and accents, splits a text into words, and covers each word with
 * the longest pieces that it knows.
 */
record WordPieces(Map<String, Long> vocabulary) {
  /** A mark of punctuation, a Chinese character, or a run of anything else. */
  private static final Pattern WORD =
      Pattern.compile("[\\p{P}\\p{Punct}\\p{IsHan}]|[^\\p{P}\\p{Punct}\\p{IsHan}\\p{Z}\\p{C}]+");

  List<Long> encode(String text) {
    String plain =
        Normalizer.normalize(text.toLowerCase(Locale.ROOT), Normalizer.Form.NFD)
            .replaceAll("\\p{Mn}", "");
    List<Long> tokens = new ArrayList<>(List.of(token("[CLS]")));
    WORD.matcher(plain)
        .results()
        .map(MatchResult::group)
        .forEach(word -> tokens.addAll(pieces(word)));
    tokens.add(token("[SEP]"));
    return tokens;
  }

  private long token(String piece) {
    return requireNonNull(vocabulary.get(piece));
  }

  /** A piece within a word starts with ##. */
  private List<Long> pieces(String word) {
    List<Long> tokens = new ArrayList<>();
    for (int start = 0; start < word.length(); ) {
      String prefix = start == 0 ? "" : "##";
      int end = word.length();
      while (end > start && !vocabulary.containsKey(prefix + word.substring(start, end))) {
        end--;
      }
      if (end == start) {
        return List.of(token("[UNK]"));
      }
      tokens.add(token(prefix + word.substring(start, end)));
      start = end;
    }
    return tokens;
  }
}
