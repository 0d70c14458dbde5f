package dev.pantograph.graph.internal.linalg;

import static dev.pantograph.graph.internal.Errors.invalidArgument;
import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.Cancellation;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Opaque;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ShapeRules;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.ejml.data.DMatrixRMaj;
import org.jspecify.annotations.Nullable;

/**
 * One op of linear algebra on a batch of matrices.
 *
 * @param option for a triangular solve, whether it is the lower triangle; for QR and SVD, whether
 *     the factors are full
 */
public record LinalgKernel(Factoring kind, boolean option, DType dtype) implements Opaque.Kernel {
  public static List<Expr> apply(Factoring kind, boolean option, List<Expr> inputs) {
    return inputs
        .get(0)
        .emitter()
        .apply(
            new Opaque(kind.type(), new LinalgKernel(kind, option, inputs.get(0).dtype())), inputs);
  }

  public static Expr one(Factoring kind, boolean option, Expr... inputs) {
    return apply(kind, option, List.of(inputs)).get(0);
  }

  @Override
  public List<ValueType> infer(List<? extends Operand> inputs) {
    List<ValueType> given = Operand.typesOf(inputs);
    require(
        (dtype == DType.FLOAT32 || dtype == DType.FLOAT64)
            && inputs.stream()
                .map(Operand::tensorType)
                .allMatch(
                    type ->
                        type.dtype() == dtype
                            && type.shape().hasRank()
                            && type.shape().rank() >= 2),
        "%s takes float32 or float64 matrices, not %s.",
        kind.type(),
        given);
    long[] dims = inputs.get(0).tensorType().shape().toArray();
    int batch = dims.length - 2;
    long m = dims[batch];
    long n = dims[batch + 1];

    require(
        kind == Factoring.QR || kind == Factoring.SVD || !ShapeRules.knownToDiffer(m, n),
        "%s takes square matrices, not %s.",
        kind.type(),
        given.get(0));
    if (inputs.size() > 1) {
      Shape other = inputs.get(1).tensorType().shape();
      require(
          other.isCompatibleWith(
              Shape.of(ShapeRules.splice(dims, batch + 1, batch + 2, Shape.UNKNOWN_SIZE))),
          "%s of %s: both need the same batch, and as many rows.",
          kind.type(),
          given);
    }
    long columns = inputs.get(inputs.size() - 1).tensorType().shape().toArray()[batch + 1];
    return kind.resultSizes(option, m, n, columns).stream()
        .<ValueType>map(
            each -> TensorType.of(dtype, ShapeRules.splice(dims, batch, batch + 2, each)))
        .toList();
  }

  @Override
  public List<Datum> run(List<Datum> inputs) {
    List<HostArray> results =
        infer(inputs).stream().map(type -> HostArray.zeros((TensorType) type)).toList();
    long[] dims = inputs.get(0).tensorType().shape().toArray();
    int count = (int) Shape.of(Arrays.copyOf(dims, dims.length - 2)).elementCount();

    for (int i = 0; i < count && results.stream().anyMatch(result -> result.size() > 0); i++) {
      Cancellation.current().poll();
      List<DMatrixRMaj> operands = new ArrayList<>();
      for (Datum input : inputs) {
        operands.add(matrix((HostArray) input, i));
      }
      List<DMatrixRMaj> factors = Factorizations.of(kind, option, operands);
      if (factors == null) {
        throw noAnswer(dims.length == 2 ? "the matrix" : "matrix " + i + " of the batch");
      }
      for (int result = 0; result < factors.size(); result++) {
        int size = results.get(result).size() / count;
        for (int j = 0; j < size; j++) {
          results.get(result).setDouble(i * size + j, factors.get(result).get(j));
        }
      }
    }
    return List.copyOf(results);
  }

  private PantographException noAnswer(String matrix) {
    return invalidArgument(
        "%s: %s %s.",
        kind.type(),
        matrix,
        switch (kind) {
          case CHOLESKY -> "is not positive definite";
          case QR, SVD, EIGH -> "did not converge";
          case SOLVE, TRIANGULAR_SOLVE, INVERSE, DETERMINANT -> "is singular";
        });
  }

  private static DMatrixRMaj matrix(HostArray batch, int index) {
    DMatrixRMaj matrix = new DMatrixRMaj((int) batch.shape().dim(-2), (int) batch.shape().dim(-1));
    Arrays.setAll(matrix.data, i -> batch.getDouble(index * matrix.data.length + i));
    return matrix;
  }

  @Override
  public boolean takesBatches() {
    return true;
  }

  @Override
  public @Nullable List<Expr> gradient(List<Expr> inputs, List<Expr> results, List<Expr> upstream) {
    return LinalgGradients.of(kind, option, inputs.get(0), results, upstream);
  }
}
