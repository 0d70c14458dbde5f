package dev.pantograph.tracingtest;

import static dev.pantograph.tracing.Ops.range;
import static dev.pantograph.tracing.Ops.stack;
import static dev.pantograph.tracing.Ops.zeros;
import static dev.pantograph.tracingtest.Checks.M;
import static dev.pantograph.tracingtest.Checks.assertFails;
import static dev.pantograph.tracingtest.Checks.assertInvalid;
import static dev.pantograph.tracingtest.Checks.assertValues;
import static dev.pantograph.tracingtest.Checks.scalar;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.Shape;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class TensorTest {
  @Test
  void ofCopiesAnArrayOfAnyRank() {
    int[][][] values = {{{1, 2, 3}}, {{4, 5, 6}}};
    Tensor tensor = Tensor.of(values);
    values[0][0][0] = 9;
    tensor.toIntArray()[1] = 9;
    assertThat(tensor.shape()).isEqualTo(Shape.of(2, 1, 3));
    assertThat(tensor.toIntArray()).containsExactly(1, 2, 3, 4, 5, 6);
  }

  @Test
  void ofRefusesWhatIsNoBox() {
    assertInvalid(() -> Tensor.of(new float[][] {{1, 2}, {3}}), "ragged");
    assertInvalid(() -> Tensor.of(new float[3], Shape.of(2, 2)), "3 elements", "[2,2]");
    assertInvalid(() -> Tensor.of(List.of(1)), "takes an array");
  }

  @Test
  void aScalarHasItsJavaType() {
    assertThat(
            Stream.of(
                    Tensor.scalar(100),
                    Tensor.scalar(1L),
                    Tensor.scalar(0.5f),
                    Tensor.scalar(0.5),
                    Tensor.scalar(true),
                    Tensor.scalar("a"))
                .map(Tensor::dtype))
        .containsExactly(
            DType.INT32, DType.INT64, DType.FLOAT32, DType.FLOAT64, DType.BOOL, DType.STRING);
  }

  @Test
  void readersNeverConvert() {
    assertInvalid(() -> Tensor.scalar(0.5).floatValue(), "float64", "float32");
    assertInvalid(M::floatValue, "[2,2]");
  }

  @Test
  void byteStringsKeepEveryByte() {
    byte[][] strings = {{0, -1, 0}, {}};
    assertThat(Tensor.ofBytes(strings).toByteStrings()).isDeepEqualTo(strings);
  }

  @Test
  void aJavaNumberTakesTheTensorsDtypeIfItFits() {
    assertThat(Tensor.scalar(1L).add(2).longValue()).isEqualTo(3);
    assertValues(scalar(1).add(0.5), 1.5f);
    assertInvalid(() -> Tensor.scalar(1).mul(0.5), "0.5", "int32");
    assertInvalid(() -> Tensor.scalar(1).add(1L << 40), "int32");
    assertInvalid(() -> Tensor.scalar(4).div(2), "floorDiv");
    assertInvalid(
        () -> scalar(1).add(Tensor.scalar(1.0)), "float32 and float64", "TensorTest.java:");
  }

  @Test
  void printsAsNumpyDoes() {
    assertThat(Tensor.of(new float[][] {{1, -2.5f}, {30, 0.125f}}))
        .hasToString("[[ 1.    -2.5  ]\n [30.     0.125]]");
    assertThat(Tensor.scalar(2f)).hasToString("2.0");
    assertThat(range(2000)).hasToString("[   0    1    2 ... 1997 1998 1999]");
    assertThat(Tensor.of(new boolean[] {true, false})).hasToString("[ True False]");
  }

  @Test
  void indexesAsNumpyDoes() {
    Tensor x = range(12).reshape(3, 4);
    assertThat(x.get(-1, 1).intValue()).isEqualTo(9);
    assertThat(x.get("::-2, 1:100").toIntArray()).containsExactly(9, 10, 11, 1, 2, 3);
    assertThat(x.get("..., None, 0").shape()).isEqualTo(Shape.of(3, 1));
    assertInvalid(() -> x.get(3), "index 3 is out of range");
    assertInvalid(() -> x.get("1;2"), "'1;2' is not an index");
  }

  @Test
  void aReadIsASnapshot() {
    Variable v = Variable.of(scalar(1));
    Tensor before = v.read();
    v.assignAdd(scalar(2));
    assertValues(stack(before, v), 1, 3);
    assertInvalid(() -> v.assign(M), "dtype and shape");
    assertValues(v, 3);
  }

  @Test
  void aTensorTooLargeForAnArrayIsRefused() {
    assertFails(Code.RESOURCE_EXHAUSTED, () -> zeros(1 << 20, 1 << 20), "f32[1048576,1048576]");
  }
}
