package dev.pantograph.tracingtest;

import static dev.pantograph.tracing.Ops.cond;
import static dev.pantograph.tracing.Ops.exp;
import static dev.pantograph.tracing.Ops.range;
import static dev.pantograph.tracingtest.Checks.SCALAR;
import static dev.pantograph.tracingtest.Checks.assertFails;
import static dev.pantograph.tracingtest.Checks.scalar;
import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.proto.NodeDef;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.GradientTape;
import dev.pantograph.tracing.Tensor;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

/** What Java's branches and loops on tensors become, and which are refused with their line. */
class ConversionTest {
  private List<String> opsOf(Fn<Tensor, Tensor> function) {
    return Jit.of(function).trace(SCALAR).toFunctionDef().getNodeDefList().stream()
        .map(NodeDef::getOp)
        .filter(op -> !op.equals("Const"))
        .toList();
  }

  @Test
  void graphsHaveNoMoreThanTheCodeSays() {
    assertThat(opsOf(x -> x.gt(0).isTrue() ? exp(x) : x.neg()))
        .containsExactly("Greater", "StatelessIf");
    assertThat(
            opsOf(
                x -> {
                  while (x.lt(9).isTrue()) {
                    x = exp(x);
                  }
                  return x;
                }))
        .containsExactly("Less", "StatelessWhile");
    assertThat(
            opsOf(
                x -> {
                  for (Tensor unused : range(1000)) {
                    x = exp(x);
                  }
                  return x;
                }))
        .containsExactly("StatelessWhile");
    assertThat(
            opsOf(
                x -> {
                  for (int i = 0; i < 2; i++) {
                    x = exp(x);
                  }
                  return x;
                }))
        .containsExactly("Exp", "Exp");
    assertThat(
            opsOf(
                x -> {
                  if (x.le(0).isTrue()) {
                    throw new IllegalArgumentException("not positive");
                  }
                  return exp(x);
                }))
        .containsExactly("LessEqual", "If", "Exp");
  }

  private int hits;

  private static Tensor factorial(Tensor n) {
    return n.le(1).isTrue() ? n : n.mul(factorial(n.sub(1)));
  }

  private void assertRefused(Fn<Tensor, Object> function, String fragment) {
    assertFails(
        Code.UNIMPLEMENTED,
        () -> Jit.of(function).apply(scalar(3)),
        "ConversionTest.java:",
        fragment);
  }

  @Test
  void javaEffectsUnderATensorAreRefused() {
    List<Integer> outside = new ArrayList<>();
    assertRefused(
        x -> {
          List<Tensor> all = new ArrayList<>();
          for (int i = 0; i < x.floatValue(); i++) {
            all.add(x);
          }
          return all;
        },
        "TensorList");
    assertRefused(x -> x.gt(0).isTrue() ? hits++ : 0, "field ConversionTest.hits");
    assertRefused(x -> cond(x.gt(0), () -> outside.add(1), () -> true), "List.add()");
    assertRefused(
        x -> {
          float[] cell = {0};
          if (x.gt(0).isTrue()) {
            cell[0] = 1;
          }
          return cell[0];
        },
        "writing an array");
    assertRefused(
        x -> {
          try {
            if (x.gt(0).isTrue()) {
              System.out.println("positive");
            }
          } catch (RuntimeException e) {
            return 1;
          }
          return 0;
        },
        "Ops.print");
    assertThat(outside).isEmpty();
    assertThat(hits).isZero();
  }

  @Test
  void whatNeedsAValueNowIsRefused() {
    assertRefused(x -> new float[(int) x.floatValue()].length, "length of a Java array");
    assertRefused(x -> String.valueOf(x.floatValue()), "String.valueOf()");
    assertRefused(
        x -> x.gt(0).isTrue() ? "yes" : "no", "returns [yes] on one path and [no] on another");
    assertRefused(x -> (x.gt(0).isTrue() ? x : x.neg()) == x, "==");
    assertRefused(ConversionTest::factorial, "recursion");
    assertRefused(
        x -> {
          String text = "";
          while (x.gt(0).isTrue()) {
            text += "a";
            x = x.sub(1);
          }
          return text.length();
        },
        "from turn to turn");
    assertRefused(
        x -> {
          try (GradientTape tape = GradientTape.open()) {
            tape.watch(x);
            return x.gt(0).isTrue() ? tape.gradient(x.mul(x), x) : x;
          }
        },
        "open the tape inside");
  }
}
