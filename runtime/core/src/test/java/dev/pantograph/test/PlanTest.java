package dev.pantograph.test;

import static dev.pantograph.test.Fixtures.graphOf;
import static dev.pantograph.tracing.Ops.exp;
import static dev.pantograph.tracing.Ops.log;
import static dev.pantograph.tracing.Ops.op;
import static dev.pantograph.tracing.Ops.range;
import static dev.pantograph.tracing.Ops.rsqrt;
import static dev.pantograph.tracing.Ops.square;
import static dev.pantograph.tracing.Ops.tanh;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.compiler.internal.plan.Group;
import dev.pantograph.compiler.internal.plan.Target;
import dev.pantograph.compiler.internal.rewrite.Preparation;
import dev.pantograph.compiler.internal.size.Conditions;
import dev.pantograph.compiler.internal.step.Plan;
import dev.pantograph.compiler.internal.step.Step;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.build.Simplifier;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Transforms;
import java.util.List;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;

/** What the compiler makes of a function, as it prints it. */
class PlanTest {

  private static String plan(UnaryOperator<Tensor> body) {
    Graph graph = graphOf(body, 64, 32);
    return Plan.groups(graph, Operand.typesOf(graph.parameters()), Target.ofThreads(1, () -> true))
        .stream()
        .map(Group::toString)
        .collect(joining("\n"));
  }

  @Test
  void simplifyingSharesWorkDropsDeadCodeAndSettlesShapes() {
    Graph graph =
        graphOf(
            x -> {
              assertThat(log(x)).isNotNull();
              return exp(x).add(exp(x.reshape(x.size(0)))).pow(2);
            },
            -1);
    assertThat(Simplifier.simplify(graph, List.of(TensorType.of(DType.FLOAT32, 3))))
        .hasToString(
            """
            (%0: f32[3]) {
              %1: f32[3] = exp %0
              %2: f32[3] = add %1, %1
              %3: f32[3] = mul %2, %2
              return %3
            }\
            """);
  }

  @Test
  void aChainWithBroadcastsIsOneKernel() {
    assertThat(plan(x -> tanh(x.add(x.get(0))).mul(2)))
        .isEqualTo("kernel [64, 32] {add tanh mul} -> f32[64,32]");
  }

  @Test
  void aReductionOfRowsFusesWithItsBroadcast() {
    assertThat(plan(Ops::softmax))
        .isEqualTo("kernel [64, 32] by row {max sub exp sum div mul} -> f32[64,32]");
  }

  @Test
  void aReductionOfColumnsEndsAKernel() {
    assertThat(plan(x -> x.sub(exp(x).sum(0))).lines())
        .containsExactly(
            "kernel [64, 32] {exp sum} -> f32[32]", "kernel [64, 32] {sub} -> f32[64,32]");
  }

  @Test
  void aTransposeIsNeverCopiedForAMatmul() {
    assertThat(plan(x -> x.transpose().matmul(x))).isEqualTo("matMul -> f32[32,32]");
  }

  @Test
  void whatFollowsADataDependentSizeIsPlannedLater() {
    assertThat(plan(x -> range(x.sum().cast(DType.INT32)).mul(2)).lines())
        .last()
        .asString()
        .startsWith("call");
  }

  @Test
  void soDoesArithmeticOnTheRowsResults() {
    assertThat(
            plan(
                x -> {
                  Tensor centred = x.sub(x.mean(1, true));
                  return centred.mul(rsqrt(square(centred).mean(1, true).add(1e-5))).mul(x.get(0));
                }))
        .isEqualTo(
            "kernel [64, 32] by row {sum div sub mul sum div add sqrt div mul mul} -> f32[64,32]");
  }

  @Test
  void viewsAndGathersFuseIntoTheirReader() {
    assertThat(
            plan(
                x ->
                    Ops.gather(Ops.flip(x, 1), Tensor.of(new int[] {5, 0, 7}))
                        .get(":, ::2")
                        .sum(0)))
        .isEqualTo("kernel [3, 16] {sum} -> f32[16]");
  }

  @Test
  void theGradientOfASharedMatrixIsOneProduct() {
    assertThat(
            plan(
                x ->
                    Transforms.gradAt(
                        w -> tanh(x.reshape(4, 16, 32).matmul(w)).sum(), x.get(":32"))))
        .contains("matMul -> f32[32,32]")
        .doesNotContain("f32[4,32,32]");
  }

  @Test
  void soIsTheSumOfABatchOfProducts() {
    UnaryOperator<Tensor> body =
        x ->
            op("BatchMatMulV2")
                .input(x.reshape(4, 16, 32), x.reshape(4, 16, 32))
                .attr("adj_x", true)
                .execute()
                .get(0)
                .sum(0);
    assertThat(plan(body)).isEqualTo("matMul -> f32[32,32]");
  }

  @Test
  void aTensorThatIsNeverMadeMayBeTooLargeToHold() {
    Graph graph = graphOf(x -> square(x.expandDims(1).sub(x.get(":256"))).sum(2), 1 << 18, 32);
    assertThat(
            Plan.groups(
                graph, Operand.typesOf(graph.parameters()), Target.ofThreads(1, () -> true)))
        .singleElement()
        .hasToString("pairs -> f32[262144,256]");
  }

  @Test
  void aTableOfDistancesIsAProduct() {
    assertThat(plan(x -> square(x.expandDims(1).sub(x.get(":16"))).sum(2)))
        .isEqualTo("pairs -> f32[64,16]");
  }

  @Test
  void attentionNeverHoldsAllOfItsScores() {
    Graph graph = graphOf(x -> Ops.softmax(x.matmul(x.transpose())).matmul(x), 2048, 32);
    Plan plan =
        Plan.of(
            Preparation.prepare(
                graph, Operand.typesOf(graph.parameters()), Target.ofThreads(2, () -> true)),
            Target.ofThreads(2, () -> true),
            new Conditions(List.of()));
    assertThat(Step.within(plan.steps()).stream().flatMap(step -> step.buffers().stream()))
        .allMatch(buffer -> buffer.size().isAtMost(2048 * 64));
  }
}
