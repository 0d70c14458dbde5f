package dev.pantograph.test;

import static dev.pantograph.test.Fixtures.nodesOf;
import static dev.pantograph.tracing.Ops.cond;
import static dev.pantograph.tracing.Ops.gather;
import static dev.pantograph.tracing.Ops.sin;
import static dev.pantograph.tracing.Ops.tanh;
import static dev.pantograph.tracing.Ops.whileLoop;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Named.named;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.GraphFunction;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.graph.internal.exporting.ExportedFunction;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Broadcast;
import dev.pantograph.graph.internal.op.ListOp;
import dev.pantograph.graph.internal.op.Pad;
import dev.pantograph.graph.internal.op.Segment;
import dev.pantograph.runtime.Context;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.RandomKey;
import dev.pantograph.tracing.Step;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.TensorList;
import dev.pantograph.tracing.Transforms;
import java.util.List;
import java.util.function.BinaryOperator;
import java.util.function.Supplier;
import org.assertj.core.data.Offset;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Loops that collect rows, and the gradients of loops, cost no more than their arithmetic. */
class LoopListsTest {
  private static final int WIDTH = 5;

  private static Tensor scan(Tensor x) {
    return Ops.<Tensor, Tensor, Tensor>scan(
            step ->
                new Step<>(tanh(step.carry().add(step.value())), step.carry().mul(step.value())),
            Ops.ones(WIDTH),
            x)
        .value();
  }

  private static Tensor appends(Tensor x) {
    TensorList rows = TensorList.empty();
    Tensor state = x.get(0);
    for (Tensor i = Tensor.scalar(0); i.lt(x.size(0)).booleanValue(); i = i.add(1)) {
      state = tanh(state.add(gather(x, i)));
      rows = rows.append(state);
    }
    return rows.stack();
  }

  private static Tensor appendsBackwards(Tensor x) {
    TensorList rows = TensorList.empty();
    for (Tensor i = x.size(0).sub(1); i.ge(0).booleanValue(); i = i.sub(1)) {
      rows = rows.append(sin(gather(x, i)));
    }
    return rows.stack();
  }

  private static Tensor appendsEveryOther(Tensor x) {
    TensorList rows = TensorList.empty();
    for (Tensor i = Tensor.scalar(0); i.lt(x.size(0)).booleanValue(); i = i.add(2)) {
      rows = rows.append(sin(gather(x, i)));
    }
    return rows.stack();
  }

  private static Tensor repeat(Tensor count, Tensor start, BinaryOperator<Tensor> step) {
    return whileLoop(
            (List<Tensor> state) -> state.get(0).lt(count),
            state -> List.of(state.get(0).add(1), step.apply(state.get(0), state.get(1))),
            List.of(Tensor.scalar(0), start))
        .get(1);
  }

  private static Tensor indexes(Tensor x) {
    return repeat(x.size(0), x.get(0), (i, state) -> tanh(state.mul(gather(x, i)).add(1)));
  }

  private static Tensor indexesInABranch(Tensor x) {
    return repeat(
        x.size(0),
        x.get(0),
        (i, state) ->
            cond(
                i.floorMod(3).eq(0), () -> tanh(state.mul(gather(x, i)).add(1)), () -> sin(state)));
  }

  private static Tensor indexesInAnInnerLoop(Tensor x) {
    return repeat(
        Tensor.scalar(3),
        x.get(0),
        (i, outer) -> repeat(x.size(0), outer, (j, state) -> tanh(state.mul(gather(x, j)).add(1))));
  }

  private static Fn<Tensor, Tensor> gradient(Fn<Tensor, Tensor> function) {
    return Transforms.grad((Tensor x) -> sin(function.apply(x)).sum());
  }

  static List<Named<Fn<Tensor, Tensor>>> counted() {
    return List.of(
        named("a scan", LoopListsTest::scan),
        named("appending", LoopListsTest::appends),
        named("appending backwards", LoopListsTest::appendsBackwards),
        named("the gradient of a scan", gradient(LoopListsTest::scan)),
        named("the gradient of two scans", gradient(x -> scan(scan(x)))),
        named("the second derivative of a scan", gradient(gradient(LoopListsTest::scan))),
        named("the gradient of appending", gradient(LoopListsTest::appends)),
        named("the gradient of indexing", gradient(LoopListsTest::indexes)),
        named("the same in a branch", gradient(LoopListsTest::indexesInABranch)));
  }

  static List<Named<Fn<Tensor, Tensor>>> others() {
    return List.of(
        named("appending every other row", LoopListsTest::appendsEveryOther),
        named("its gradient", gradient(LoopListsTest::appendsEveryOther)),
        named("the gradient of nested loops", gradient(LoopListsTest::indexesInAnInnerLoop)));
  }

  private static GraphFunction traced(Fn<Tensor, Tensor> function, int rows) {
    return Context.getDefault().jit(function).trace(TensorSpec.of(DType.FLOAT32, rows, WIDTH));
  }

  private static Graph prepared(Fn<Tensor, Tensor> function) {
    return Fixtures.prepared(((ExportedFunction) traced(function, 40)).graph());
  }

  @ParameterizedTest
  @MethodSource("counted")
  void aCountedLoopKeepsNoListAndLosesNoSize(Fn<Tensor, Tensor> function) {
    assertThat(nodesOf(prepared(function)))
        .filteredOn(
            node ->
                node.op() instanceof ListOp
                    || !node.results().stream().allMatch(result -> result.type().isStatic()))
        .extracting(Node::op)
        .isEmpty();
  }

  @Test
  void theGradientOfALookupMakesNoTableOnEachTurn() {
    for (Fn<Tensor, Tensor> function :
        List.<Fn<Tensor, Tensor>>of(
            LoopListsTest::indexesInABranch, LoopListsTest::indexesInAnInnerLoop)) {
      assertThat(
              prepared(gradient(function)).nodes().stream()
                  .flatMap(node -> node.op().regions().stream())
                  .flatMap(Fixtures::nodesOf)
                  .filter(node -> node.op() instanceof Broadcast || node.op() == Binary.ADD))
          .isNotEmpty()
          .noneMatch(node -> node.result().tensorType().shape().equals(Shape.of(40, WIDTH)));
    }
  }

  @ParameterizedTest
  @MethodSource({"counted", "others"})
  void agreesWithEagerExecutionAtKnownAndOpenLengths(Fn<Tensor, Tensor> function) {
    try (Context context = Context.create()) {
      Fn<Tensor, Tensor> exact = context.jit(function);
      GraphFunction open = traced(function, -1);
      context.addFunction(open);
      for (int rows : new int[] {7, 1, 12}) {
        Tensor x = RandomKey.of(rows).normal(rows, WIDTH);
        Tensor expected = function.apply(x);
        for (Tensor actual :
            List.of(exact.apply(x), context.execute(open.name(), List.of(x)).get(0))) {
          assertThat(actual.shape()).isEqualTo(expected.shape());
          assertThat(actual.toFloatArray())
              .containsExactly(expected.toFloatArray(), Offset.offset(1e-4f));
        }
      }
    }
  }

  /** Adds a table to a total on each turn, as the gradients that TensorFlow writes do. */
  private static Named<Fn<Tensor, Tensor>> total(String name, BinaryOperator<Tensor> table) {
    return named(
        name,
        x ->
            Ops.<List<Tensor>>whileLoop(
                    state -> state.get(0).lt(40),
                    state ->
                        List.of(
                            state.get(0).add(1), state.get(1).add(table.apply(x, state.get(0)))),
                    List.of(Tensor.scalar(0), Ops.zeros(40, WIDTH)))
                .get(1));
  }

  private static Tensor rowAmongZeros(Tensor x, Tensor i) {
    Tensor index = i.floorDiv(2).reshape(1);
    return Ops.scatterAdd(Ops.zeros(40, WIDTH), index, sin(gather(x, index)));
  }

  private static Tensor columns(Tensor x, Tensor indices) {
    return Ops.scatterAdd(Ops.zeros(WIDTH, 40), indices, gather(x.transpose(), indices))
        .transpose();
  }

  private static Tensor everyThird(Tensor i, Supplier<Tensor> table) {
    return cond(i.floorMod(3).eq(0), table, () -> Ops.zeros(40, WIDTH));
  }

  private static Tensor segments(Tensor x, Tensor i) {
    Tensor rows = gather(x, Ops.stack(i, i.floorDiv(3), i.floorDiv(5)));
    return Ops.segmentSum(rows, Ops.stack(i.sub(7), i.floorDiv(2), i.floorDiv(2)), 40);
  }

  static List<Named<Fn<Tensor, Tensor>>> aTotalTakesOnlyTheRowsThatAreNotZero() {
    return List.of(
        total("a segment sum", LoopListsTest::segments),
        total("columns", (x, i) -> columns(x, Ops.stack(i.floorMod(WIDTH), i.floorMod(2)))),
        total("a row in a branch", (x, i) -> everyThird(i, () -> rowAmongZeros(x, i))),
        total(
            "a segment sum in nested branches",
            (x, i) -> everyThird(i, () -> everyThird(i.floorDiv(3), () -> segments(x, i)))));
  }

  @ParameterizedTest
  @MethodSource
  void aTotalTakesOnlyTheRowsThatAreNotZero(Fn<Tensor, Tensor> function) {
    assertThat(nodesOf(prepared(function)))
        .filteredOn(node -> node.op() instanceof Segment || node.op() == Binary.ADD)
        .isNotEmpty()
        .noneMatch(node -> node.result().tensorType().shape().equals(Shape.of(40, WIDTH)));
    Tensor x = RandomKey.of(1).normal(40, WIDTH);
    assertThat(Context.getDefault().jit(function).apply(x).toFloatArray())
        .containsExactly(function.apply(x).toFloatArray(), Offset.offset(1e-5f));
  }

  @Test
  void aSegmentThatIsOutOfRangeFailsInATotalToo() {
    Fn<Tensor, Tensor> function =
        total("late", (x, i) -> Ops.segmentSum(gather(x, i.reshape(1)), i.add(1).reshape(1), 40))
            .getPayload();
    assertThatThrownBy(() -> Context.getDefault().jit(function).apply(Ops.ones(40, WIDTH)))
        .hasMessageContaining("index 40 is out of range");
  }

  @Test
  void aColumnThatIsOutOfRangeReachesNoOtherRow() {
    Tensor ones = Ops.ones(1, 40);
    Fn<Tensor, Tensor> function =
        total(
                "wide",
                (x, i) ->
                    Ops.scatterAdd(Ops.zeros(WIDTH, 40), i.reshape(1), ones.mul(x.sum()))
                        .transpose())
            .getPayload();
    assertThatThrownBy(() -> Context.getDefault().jit(function).apply(Ops.ones(40, WIDTH)))
        .hasMessageContaining("index " + WIDTH + " is out of range");
  }

  /** TensorFlow writes the gradient of {@code x[2]} as such a padding. */
  private static Tensor addsAPaddedRow(Tensor x) {
    Tensor total = Ops.zerosLike(x);
    for (Tensor i = Tensor.scalar(0); i.lt(3).booleanValue(); i = i.add(1)) {
      total = total.add(x.mul(i.cast(DType.FLOAT32).neg()));
    }
    return total.add(Ops.pad(x.get("5:6"), new int[][] {{2, 37}, {0, 0}}));
  }

  @Test
  void aPaddedRowIsAddedToALoopsTotalInPlace() {
    assertThat(nodesOf(prepared(LoopListsTest::addsAPaddedRow))).noneMatch(n -> n.op() == Pad.PAD);
    Tensor x = Ops.relu(RandomKey.of(1).normal(40, WIDTH));
    assertThat(Context.getDefault().jit(LoopListsTest::addsAPaddedRow).apply(x).toFloatArray())
        .containsExactly(addsAPaddedRow(x).toFloatArray());
  }

  @Test
  void aScanOfNoRowsGivesNone() {
    assertThat(
            Context.getDefault()
                .jit(gradient(LoopListsTest::scan))
                .apply(Ops.zeros(0, WIDTH))
                .shape())
        .isEqualTo(Shape.of(0, WIDTH));
  }
}
