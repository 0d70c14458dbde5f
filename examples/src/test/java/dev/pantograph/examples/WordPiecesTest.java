package dev.pantograph.examples;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

class WordPiecesTest {
  @Test
  void aWordIsItsLongestPiecesOrElseUnknown() {
    List<String> pieces = List.of("[CLS]", "[SEP]", "[UNK]", "cafe", "caf", "##s", "!");
    WordPieces tokenizer =
        new WordPieces(
            pieces.stream()
                .collect(Collectors.toMap(piece -> piece, piece -> (long) pieces.indexOf(piece))));
    assertThat(tokenizer.encode(" Cafés!\tcafx")).containsExactly(0L, 3L, 5L, 6L, 2L, 1L);
  }
}
