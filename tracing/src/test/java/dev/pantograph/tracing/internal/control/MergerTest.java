package dev.pantograph.tracing.internal.control;

import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.internal.frame.Frame;
import dev.pantograph.tracing.internal.frame.Heap;
import dev.pantograph.tracing.internal.frame.Paths;
import dev.pantograph.tracing.internal.frame.Symbol;
import dev.pantograph.tracing.internal.guard.Reads;
import dev.pantograph.tracingtest.Methods;
import java.util.List;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;

class MergerTest {
  private static final Tensor A = Tensor.of(new float[] {1, 2});
  private static final Tensor B = Tensor.of(new float[] {3, 4, 5});

  /** It runs nothing, since merging only looks at frames. */
  private record Idle(Heap heap) implements Stepper {
    @Override
    public Paths step(Frame frame) {
      throw new AssertionError("an instruction was run");
    }

    @Override
    public FrameFlattener flattener(boolean lenient, UnaryOperator<Object> change) {
      return new FrameFlattener(heap, new Reads(List.of()), lenient, change);
    }

    @Override
    public void warnOnce(String message) {
      throw new AssertionError(message);
    }
  }

  /** A frame at the start of a method, where the first local is live and the second is not. */
  private static Merger.Side side(Object live, Object dead) throws NoSuchMethodException {
    Frame frame = new Frame(Methods.codeOf("triangle"), null);
    frame.locals[0] = live;
    frame.locals[1] = dead;
    return new Merger.Side(Paths.of(frame), null);
  }

  private static Merger merge(Merger.Side... sides) {
    return new Merger(new Idle(new Heap()), List.of(sides), null, false);
  }

  @Test
  void whatIsTheSameOrDeadNeedsNoColumn() throws NoSuchMethodException {
    Merger merger = merge(side(A, "one"), side(A, B));
    assertThat(merger.types()).isEmpty();
    assertThat(merger.rebuild(List.of()).first().locals[0]).isSameAs(A);
  }

  @Test
  void aTensorThatDiffersIsAColumnOfATypeThatFitsBoth() throws NoSuchMethodException {
    Merger merger = merge(side(List.of(A, A), 0), side(List.of(A, B), 0));
    assertThat(merger.types()).containsExactly(TensorType.of(DType.FLOAT32, -1));
    assertThat(merger.outputs(1, List.of())).containsExactly(B);
    Tensor merged = A.neg();
    assertThat(merger.rebuild(List.of(merged)).first().locals[0]).isEqualTo(List.of(A, merged));
  }

  @Test
  void aNumberThatDiffersBecomesASymbol() throws NoSuchMethodException {
    Merger merger = merge(side(3, 0), side(4, 0));
    assertThat(merger.outputs(0, List.of()))
        .singleElement()
        .extracting(Tensor::intValue)
        .isEqualTo(3);
    assertThat(merger.rebuild(List.of(Tensor.scalar(4))).first().locals[0])
        .isInstanceOf(Symbol.class);
  }

  @Test
  void framesThatDifferInOtherObjectsStayApartUnderAFlag() throws NoSuchMethodException {
    Merger merger = merge(side("yes", 0), side("no", 0));
    assertThat(merger.types()).containsExactly(TensorType.of(DType.BOOL));
    assertThat(merger.rebuild(merger.outputs(1, List.of())).pruned().first().locals[0])
        .isEqualTo("no");
  }
}
