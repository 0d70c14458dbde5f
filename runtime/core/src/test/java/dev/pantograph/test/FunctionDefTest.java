package dev.pantograph.test;

import static dev.pantograph.test.Fixtures.M;
import static dev.pantograph.test.Fixtures.SCALAR;
import static dev.pantograph.test.Fixtures.assertFails;
import static dev.pantograph.test.Fixtures.assertInvalid;
import static dev.pantograph.test.Fixtures.assertIsMM;
import static dev.pantograph.test.Fixtures.assertValues;
import static dev.pantograph.test.Fixtures.function;
import static dev.pantograph.test.Fixtures.register;
import static dev.pantograph.test.Fixtures.scalar;
import static dev.pantograph.test.Fixtures.vector;
import static dev.pantograph.tracing.Ops.cond;
import static dev.pantograph.tracing.Ops.gather;
import static dev.pantograph.tracing.Ops.op;
import static dev.pantograph.tracing.Ops.softmax;
import static dev.pantograph.tracing.Ops.zeros;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.TextFormat;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.proto.FunctionDefLibrary;
import dev.pantograph.runtime.Context;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Tensor;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Functions as other writers make them, sound and unsound. */
class FunctionDefTest extends WithContext {
  private static final String SIGNATURE =
      """
      signature { name: 'f' input_arg { name: 'x' type: DT_FLOAT } output_arg { name: 'y' type: DT_FLOAT } }
      """;

  /** A function of x with these nodes, whose result is {@code result}. */
  private String add(String result, String... nodes) {
    return register(
        context,
        SIGNATURE
            + Stream.of(nodes).map(node -> "node_def { " + node + " }\n").collect(joining())
            + "ret { key: 'y' value: '"
            + result
            + "' }");
  }

  @AfterEach
  void theContextIsStillUsable() {
    assertIsMM(context.jit((Tensor a) -> a.matmul(a)).apply(M));
  }

  @Test
  void attributesHaveTheirDefaults() {
    add(
        "leaky:activations:0",
        "name: 'leaky' op: 'LeakyRelu' input: 'product:product:0'",
        "name: 'product' op: 'MatMul' input: 'x' input: 'x'");
    assertValues(
        context.execute("f", Tensor.of(new float[][] {{0, 5}, {-1, 0}})).get(0), -1, 0, 0, -1);
  }

  @Test
  void aTypeParameterIsTakenFromTheArguments() {
    register(
        context,
        """
        signature {
          name: 'square' input_arg { name: 'x' type_attr: 'T' } output_arg { name: 'y' type_attr: 'T' }
          attr { name: 'T' type: 'type' allowed_values { list { type: DT_FLOAT type: DT_INT32 } } }
        }
        node_def { name: 'mul' op: 'Mul' input: 'x' input: 'x' attr { key: 'T' value { placeholder: 'T' } } }
        ret { key: 'y' value: 'mul:z:0' }
        """);
    assertValues(context.execute("square", scalar(1.5f)).get(0), 2.25f);
    assertThat(context.execute("square", Tensor.scalar(3)).get(0).intValue()).isEqualTo(9);
    assertInvalid(() -> context.execute("square", Tensor.scalar(3L)), "int64", "'T'");
    add(
        "call:y:0",
        "name: 'call' op: 'square' input: 'x' attr { key: 'T' value { type: DT_FLOAT } }");
    assertValues(context.execute("f", scalar(4)).get(0), 16);
  }

  @Test
  void anArgumentMayBeAList() {
    register(
        context,
        """
        signature {
          name: 'total' input_arg { name: 'xs' type: DT_FLOAT number_attr: 'N' } output_arg { name: 'y' type: DT_FLOAT }
          attr { name: 'N' type: 'int' }
        }
        node_def { name: 'add' op: 'AddN' input: 'xs' }
        ret { key: 'y' value: 'add:sum:0' }
        """);
    assertValues(context.execute("total", scalar(1), scalar(2), scalar(4)).get(0), 7);
  }

  @Test
  void aLibraryIsReadAsTextToo() {
    FunctionDefLibrary library =
        function("g", SCALAR, x -> cond(x.gt(0), () -> x, x::neg)).toLibrary();
    assertValues(
        context
            .execute(register(context, TextFormat.printer().printToString(library)), scalar(-3))
            .get(0),
        3);
  }

  @Test
  void unknownOpsAreListedTogether() {
    add("b:y:0", "name: 'a' op: 'Frobnicate' input: 'x'", "name: 'b' op: 'Twiddle' input: 'a:y:0'");
    assertFails(Code.NOT_FOUND, () -> context.execute("f", M), "Frobnicate, Twiddle");
  }

  @Test
  void aCycleIsRefused() {
    assertInvalid(
        () ->
            add(
                "a:y:0",
                "name: 'a' op: 'Neg' input: 'b:y:0'",
                "name: 'b' op: 'Neg' input: 'a:y:0'"),
        "cycle",
        "[a, b]");
  }

  @Test
  void aDanglingInputIsRefused() {
    assertInvalid(() -> add("a:y:0", "name: 'a' op: 'Neg' input: 'ghost:y:0'"), "ghost");
    add("a:z:0", "name: 'a' op: 'Neg' input: 'x'");
    assertInvalid(() -> context.execute("f", M), "a:z:0", "[y]");
  }

  @Test
  void recursionIsRefused() {
    add("again:y:0", "name: 'again' op: 'f' input: 'x'");
    assertFails(Code.UNIMPLEMENTED, () -> context.execute("f", M), "Recursion");
  }

  @Test
  void badTextNamesItsLine() {
    assertInvalid(() -> register(context, SIGNATURE + "node_def { nam: 'a' }"), "2:");
    assertInvalid(() -> context.addFunction(new byte[0]), "0 bytes");
  }

  @Test
  void argumentsMustFitTheSignature() {
    context.addFunction(function("g", TensorSpec.of(DType.FLOAT32, -1, 2).named("x"), Tensor::neg));
    assertInvalid(() -> context.execute("g", M, M), "takes 1", "got 2");
    assertInvalid(() -> context.execute("g", M.cast(DType.INT32)), "'x'", "i32[2,2]");
    assertInvalid(() -> context.execute("g", vector(1, 2)), "f32[?,2]", "f32[2]");
  }

  @Test
  void aFailureNamesItsNode() {
    add("product:product:0", "name: 'product' op: 'MatMul' input: 'x' input: 'x'");
    assertInvalid(
        () -> context.execute("f", zeros(2, 3)),
        "node product (MatMul) of function f",
        "f32[2,3] and f32[2,3]");
  }

  @Test
  void anIndexOutOfRangeFailsAtRunTime() {
    Fn<Tensor, Tensor> pick = context.jit(index -> gather(M, index));
    assertInvalid(
        () -> pick.apply(Tensor.scalar(2)), "FunctionDefTest.java:", "index 2 is out of range");
    assertValues(pick.apply(Tensor.scalar(1)), 3, 4);
  }

  /** Whatever becomes of a damaged file, it is a result or one of our own errors. */
  @Test
  void damagedBytesGiveOnlyOurErrors() {
    byte[] sound =
        function(
                "g",
                TensorSpec.of(DType.FLOAT32, 2, 2),
                x -> cond(x.sum().gt(0), () -> softmax(x.matmul(x)), x::neg).get("::-1").sum(0))
            .toLibrary()
            .toByteArray();
    Random random = new Random(1);
    int refused = 0;
    for (int round = 0; round < 1500; round++) {
      byte[] damaged = sound.clone();
      damaged[random.nextInt(damaged.length)] ^= (byte) (1 << random.nextInt(8));
      try (Context fresh = Context.builder().interpreted(true).build()) {
        fresh.execute(fresh.addFunction(damaged), M);
      } catch (PantographException expected) {
        refused++;
      }
    }
    assertThat(refused).isBetween(500, 1499);
  }

  @Test
  void linearAlgebraNeedsNoOtherModule() {
    assertValues(op("MatrixDeterminant").input(M).execute().get(0), -2);
  }
}
