package dev.pantograph.conformance;

import static dev.pantograph.tracing.Ops.op;
import static dev.pantograph.tracing.Ops.range;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.tracing.Tensor;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Corners of TensorFlow's ops. The expected values are what TensorFlow 2.19.1 gives. */
class OpEdgesTest {
  private static List<String> strings(Tensor tensor) {
    return Stream.of(tensor.toByteStrings()).map(bytes -> new String(bytes, UTF_8)).toList();
  }

  private static Tensor replace(Tensor text, String pattern, String rewrite) {
    return op("StaticRegexReplace")
        .input(text)
        .attr("pattern", pattern)
        .attr("rewrite", rewrite)
        .execute()
        .get(0);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = ';',
      value = {
        "abbc;b*;-;-a-c-",
        "é😀;'';-;-é-😀-",
        "Äx;\\b;-;Ä-x-",
        "ab;(a)|(b);[\\2\\10];[a0][b0]",
        "a;a;$1\\\\;$1\\"
      })
  void replacementsAreThoseOfRe2(String text, String pattern, String rewrite, String expected) {
    assertThat(strings(replace(Tensor.scalar(text), pattern, rewrite))).containsExactly(expected);
  }

  @Test
  void aReplacementKeepsBytesThatAreNotUtf8() {
    assertThat(replace(Tensor.ofBytes(new byte[] {'a', -1, 'b'}), "[ab]", "-").toByteStrings()[0])
        .containsExactly('-', -1, '-');
  }

  @Test
  void aSplitAtWhiteSpaceKeepsItsRest() {
    assertThat(
            strings(
                op("StringSplitV2")
                    .input(Tensor.of(new String[] {" a  b ", "c", ""}), Tensor.scalar(""))
                    .attr("maxsplit", 1)
                    .execute()
                    .get(1)))
        .containsExactly("a", "b ", "c", "");
  }

  @Test
  void integersAreBucketedAsFloats() {
    assertThat(
            op("Bucketize")
                .input(Tensor.scalar(Integer.MAX_VALUE))
                .attr("boundaries", List.of(0x1p31f))
                .execute()
                .get(0)
                .intValue())
        .isOne();
  }

  @Test
  void aBinaryCountIgnoresItsWeights() {
    assertThat(
            op("DenseBincount")
                .input(range(2), Tensor.scalar(3), Tensor.of(new float[] {-1, 0}))
                .attr("binary_output", true)
                .execute()
                .get(0)
                .toFloatArray())
        .containsExactly(1, 1, 0);
  }
}
