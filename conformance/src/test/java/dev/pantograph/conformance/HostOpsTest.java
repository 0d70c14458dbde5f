package dev.pantograph.conformance;

import static dev.pantograph.conformance.Agreement.assertAgree;
import static dev.pantograph.conformance.Models.assertFails;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.runtime.Context;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.RawOp;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import java.awt.image.BufferedImage;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.zip.CRC32;
import javax.imageio.ImageIO;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The ops on the host that TensorFlow's results cannot check: random draws, and refusals. */
class HostOpsTest {
  private static final Tensor MANY = Tensor.of(new int[] {40_000});

  private static Tensor run(RawOp op) {
    return op.execute().get(0);
  }

  private static void assertMoments(Tensor draws, double mean, double variance) {
    Tensor x = draws.cast(DType.FLOAT64);
    assertThat(x.mean().doubleValue()).isCloseTo(mean, within(0.03 * Math.sqrt(variance)));
    assertThat(x.variance().doubleValue()).isCloseTo(variance, within(0.1 * variance));
  }

  @Test
  void drawsHaveTheirDistributionsMoments() {
    Function<String, RawOp> op = type -> Ops.op(type).attr("seed", 7);
    assertMoments(
        run(op.apply("RandomUniform").input(MANY).attr("dtype", DType.FLOAT16)), 0.5, 1.0 / 12);
    assertMoments(
        run(op.apply("RandomStandardNormal").input(MANY).attr("dtype", DType.FLOAT32)), 0, 1);
    assertMoments(
        run(op.apply("TruncatedNormal").input(MANY).attr("dtype", DType.FLOAT64)), 0, 0.7737);
    assertMoments(
        run(op.apply("RandomUniformInt").input(MANY, Tensor.scalar(1), Tensor.scalar(7))),
        3.5,
        35.0 / 12);
    assertMoments(
        run(
            op.apply("Multinomial")
                .input(Ops.log(Tensor.of(new float[][] {{1, 0, 3}})), MANY.get(0))),
        1.5,
        0.75);
    for (float parameter : new float[] {0.5f, 4, 300}) {
      assertMoments(
          run(op.apply("RandomGamma").input(MANY, Tensor.scalar(parameter))), parameter, parameter);
      assertMoments(
          run(op.apply("RandomPoissonV2").input(MANY, Tensor.scalar(parameter))),
          parameter,
          parameter);
    }
    int[] numbers = IntStream.range(0, 50).toArray();
    assertThat(run(op.apply("RandomShuffle").input(Tensor.of(numbers))).toIntArray())
        .containsExactlyInAnyOrder(numbers)
        .isNotEqualTo(numbers);
  }

  @Test
  void aSeededNodeDrawsAnewForEachCall() {
    Fn<Tensor, Tensor> draw =
        Context.getDefault()
            .jit(
                sizes ->
                    run(
                        Ops.op("RandomUniform")
                            .input(sizes)
                            .attr("dtype", DType.FLOAT32)
                            .attr("seed2", 1)));
    assertThat(draw.apply(MANY).toFloatArray()).isNotEqualTo(draw.apply(MANY).toFloatArray());
  }

  @Test
  void aScatterChangesRowsOfAVariable() {
    Variable table = Variable.of(Ops.zeros(3, 2));
    Tensor rows = Tensor.of(new int[] {2, 0, 2});
    Ops.op("ResourceScatterUpdate")
        .input(table, Tensor.scalar(1), Tensor.of(new float[] {7, 8}))
        .execute();
    Ops.op("ResourceScatterAdd").input(table, rows, Tensor.scalar(3f)).execute();
    Ops.op("ResourceScatterSub").input(table, rows, Ops.ones(3, 2)).execute();
    assertThat(table.read().toFloatArray()).containsExactly(2, 2, 7, 8, 4, 4);
  }

  static byte[] picture(String format) {
    BufferedImage image = new BufferedImage(40, 30, BufferedImage.TYPE_3BYTE_BGR);
    IntStream.range(0, 1200).forEach(i -> image.setRGB(i % 40, i / 40, i % 7 * 0x231709));
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    try {
      ImageIO.write(image, format, out);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return out.toByteArray();
  }

  /** A small PNG file whose header claims a square of this side. */
  static byte[] claiming(int side) {
    ByteBuffer file = ByteBuffer.wrap(picture("png")).putInt(16, side).putInt(20, side);
    CRC32 checksum = new CRC32();
    checksum.update(file.array(), 12, 17);
    return file.putInt(29, (int) checksum.getValue()).array();
  }

  static Tensor decode(byte[] file) {
    return run(Ops.op("DecodeImage").input(Tensor.ofBytes(file)).attr("expand_animations", false));
  }

  @Test
  void losslessFormatsGiveTheSamePixels() {
    assertThat(decode(picture("png")).get("0, 1").toByteArray()).containsExactly(0x23, 0x17, 0x09);
    assertAgree("bmp", decode(picture("bmp")), decode(picture("png")));
    assertAgree("gif", decode(picture("gif")), decode(picture("png")));
  }

  @ParameterizedTest
  @ValueSource(strings = {"png", "jpeg", "bmp"})
  void aTruncatedImageIsRefused(String format) {
    byte[] file = picture(format);
    assertFails(
        Code.INVALID_ARGUMENT,
        () -> decode(Arrays.copyOf(file, file.length * 3 / 4)),
        "the image is");
  }

  @Test
  void badRecordsAreRefusedWithTheirCause() {
    Function<String, Tensor> csv =
        line ->
            run(
                Ops.op("DecodeCSV")
                    .input(Tensor.scalar(line), Tensor.of(new int[0]), Tensor.of(new int[] {1})));
    assertFails(Code.INVALID_ARGUMENT, () -> csv.apply("1,2,3"), "3 fields in place of 2");
    assertFails(Code.INVALID_ARGUMENT, () -> csv.apply(",2"), "field 0 of record 0", "no default");
    assertFails(Code.INVALID_ARGUMENT, () -> csv.apply("1,3000000000"), "'3000000000' is no int32");
    assertFails(Code.INVALID_ARGUMENT, () -> csv.apply("1,\"2"), "never ends");
    assertFails(Code.INVALID_ARGUMENT, () -> decode(new byte[] {1, 2, 3}), "not a JPEG");
    assertFails(
        Code.INVALID_ARGUMENT,
        () -> run(Ops.op("DecodeWav").input(Tensor.scalar("RIFF....WAVEfmt "))),
        "WAV");
    assertFails(
        Code.INVALID_ARGUMENT,
        () -> run(Ops.op("DecodeBase64").input(Tensor.scalar("a+b/"))),
        "Base64");
    assertFails(
        Code.INVALID_ARGUMENT,
        () ->
            run(
                Ops.op("SparseReorder")
                    .input(Tensor.of(new long[][] {{5}}), Ops.ones(1), Tensor.of(new long[] {2}))),
        "index 5 is out of range");
  }
}
