package dev.pantograph.conformance;

import static dev.pantograph.conformance.Agreement.assertAgree;
import static dev.pantograph.conformance.Agreement.doubles;
import static dev.pantograph.conformance.Servers.assertFails;
import static dev.pantograph.nd4j.Nd4jTensors.toArray;
import static dev.pantograph.nd4j.Nd4jTensors.toTensor;
import static dev.pantograph.tracing.Ops.range;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.nd4j.Linalg;
import dev.pantograph.runtime.Context;
import dev.pantograph.tracing.Spec;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Traced;
import dev.pantograph.tracing.Variable;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.memory.conf.WorkspaceConfiguration;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.indexing.NDArrayIndex;

class Nd4jTest {
  private final Context context = Context.getDefault();

  static class Model {
    final Variable bias = Variable.of(Tensor.scalar(1f));
    final INDArray held = Nd4j.ones(DataType.FLOAT, 2, 2);

    record Pair(INDArray array, Tensor tensor) {}

    @Traced
    INDArray converted(INDArray x) {
      Tensor y = toTensor(x).add(bias);
      return toArray(y.sum().gt(0).isTrue() ? y : y.neg());
    }

    @Traced
    Pair arithmetic(
        @Spec(
                dtype = DType.FLOAT32,
                shape = {-1, 2})
            INDArray x) {
      return new Pair(
          x.mmul(x.transpose()).mul(2).rsub(1).div(x.sum(1)).mean(0), toTensor(x).max());
    }

    @Traced
    INDArray stale(INDArray x) {
      return x.add(held);
    }

    @Traced
    INDArray inPlace(INDArray x) {
      return x.addi(1);
    }
  }

  private static INDArray matrix() {
    return Nd4j.createFromArray(new float[][] {{1, 2}, {3, 4}});
  }

  @ParameterizedTest
  @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "STRING")
  void everyDtypeGoesBothWays(DType dtype) {
    for (Shape shape :
        List.of(Shape.of(), Shape.of(5), Shape.of(2, 1, 3), Shape.of(0), Shape.of(2, 0))) {
      Tensor tensor =
          range((int) shape.elementCount()).add(1).floorMod(3).reshape(shape).cast(dtype);
      INDArray array = toArray(tensor);
      assertThat(array.shape()).isEqualTo(shape.toArray());
      if (!array.isEmpty()) {
        assertThat(array.castTo(DataType.DOUBLE).ravel().toDoubleVector())
            .isEqualTo(doubles(tensor));
      }
      assertAgree("", toTensor(array), tensor);
    }
  }

  @Test
  void stringsViewsAndFortranOrder() {
    Tensor words = Tensor.of(new String[][] {{"a", "bc"}, {"", "d"}});
    assertAgree("", toTensor(toArray(words)), words);
    assertFails(Code.UNIMPLEMENTED, () -> toArray(Tensor.scalar("é")), "ASCII");
    INDArray whole = Nd4j.arange(12).castTo(DataType.FLOAT).reshape(3, 4);
    for (INDArray view :
        List.of(
            whole.dup('f'),
            whole.transpose(),
            whole.getRow(1),
            whole.getColumn(2),
            whole.getRows(0, 2),
            whole.get(NDArrayIndex.interval(1, 3), NDArrayIndex.interval(0, 2, 4)),
            whole.get(NDArrayIndex.point(2), NDArrayIndex.point(1)),
            whole.get(NDArrayIndex.interval(0, 2)))) {
      assertThat(toTensor(view).toFloatArray()).isEqualTo(view.dup('c').data().asFloat());
      assertThat(toTensor(view).shape()).isEqualTo(Shape.of(view.shape()));
    }
    assertThat(toTensor(Nd4j.empty(DataType.FLOAT)).shape()).isEqualTo(Shape.of(0));
    assertThat(toTensor(whole.castTo(DataType.INT16)).cast(DType.FLOAT32).toFloatArray())
        .isEqualTo(whole.data().asFloat());
  }

  @Test
  void resultsOutliveAWorkspace() {
    Model model = context.instantiate(Model.class);
    WorkspaceConfiguration configuration =
        WorkspaceConfiguration.builder().initialSize(1 << 16).build();
    INDArray inside;
    INDArray result;
    try (MemoryWorkspace open =
        Nd4j.getWorkspaceManager().getAndActivateWorkspace(configuration, "test")) {
      inside = matrix().add(0);
      result = model.converted(inside);
    }
    try (MemoryWorkspace reopened =
        Nd4j.getWorkspaceManager().getAndActivateWorkspace(configuration, "test")) {
      assertThat(Nd4j.ones(DataType.FLOAT, 1000).isAttached()).isTrue();
    }
    assertThat(result).isEqualTo(matrix().add(1));
    assertFails(Code.FAILED_PRECONDITION, () -> toTensor(inside), "workspace");
  }

  @Test
  void tracedMethodsTakeAndGiveArrays() {
    Model model = context.instantiate(Model.class);
    INDArray x = matrix();
    assertThat(model.converted(x)).isEqualTo(new Model().converted(x));
    assertThat(model.converted(x.muli(-1))).isEqualTo(matrix().sub(1));
    assertThat(context.function(model, "converted").traceCount()).isEqualTo(1);
    assertThat(model.arithmetic(matrix()).array())
        .isEqualTo(new Model().arithmetic(matrix()).array());
    assertThat(context.function(model, "arithmetic").trace().inputs())
        .containsExactly(TensorSpec.of(DType.FLOAT32, -1, 2).named("x"));
    assertFails(Code.FAILED_PRECONDITION, () -> model.stale(x), "Nd4jTest.java", "in place");
    assertFails(Code.UNIMPLEMENTED, () -> model.inPlace(x), "Nd4jTest.java", "addi");
  }

  @Test
  void linalgGivesWhatMatricesGives() {
    Tensor a = Tensor.of(new double[][] {{4, 1}, {1, 3}});
    Linalg.Svd svd = Linalg.svd(a);
    Linalg.Eigh eigh = Linalg.eigh(a);
    assertAgree(
        List.of(
            Linalg.qr(a).q().matmul(Linalg.qr(a).r()),
            svd.u().mul(svd.s()).matmul(svd.v().transpose()),
            eigh.vectors().mul(eigh.values()).matmul(eigh.vectors().transpose()),
            Linalg.solveTriangular(Linalg.cholesky(a), a, true)
                .transpose()
                .matmul(Linalg.cholesky(a).transpose()),
            Linalg.solve(Linalg.inverse(a), Linalg.solve(a, a))),
        List.of(a, a, a, a, a));
    assertThat(Linalg.determinant(a).doubleValue()).isEqualTo(11);
  }
}
