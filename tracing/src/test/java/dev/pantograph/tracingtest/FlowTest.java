package dev.pantograph.tracingtest;

import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.tracing.internal.classfile.Bytecode;
import dev.pantograph.tracing.internal.classfile.Flow;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.objectweb.asm.Opcodes;

class FlowTest {
  private static List<Flow.Loop> loops(Bytecode code) {
    return IntStream.range(0, code.instructions.length)
        .mapToObj(code.flow()::loopAt)
        .filter(Objects::nonNull)
        .toList();
  }

  private static int first(Bytecode code, int opcode) {
    return IntStream.range(0, code.instructions.length)
        .filter(at -> code.instructions[at].getOpcode() == opcode)
        .findFirst()
        .orElseThrow();
  }

  @Test
  void anInnerLoopLiesWithinTheOuter() throws NoSuchMethodException {
    List<Flow.Loop> loops = loops(Methods.codeOf("triangle"));
    assertThat(loops).hasSize(2);
    assertThat(loops.get(0).body().stream())
        .containsAll(loops.get(1).body().stream().boxed().toList());
    assertThat(loops.get(1).body().get(loops.get(0).header())).isFalse();
  }

  @Test
  void aLocalIsLiveOnlyWhileItMayBeRead() throws NoSuchMethodException {
    Bytecode code = Methods.codeOf("triangle");
    assertThat(code.flow().liveAt(0).stream()).containsExactly(0);
    assertThat(code.flow().liveAt(loops(code).get(0).header()).stream()).containsExactly(0, 1, 2);
    assertThat(code.flow().liveAt(loops(code).get(1).header()).stream())
        .containsExactly(0, 1, 2, 3);
    assertThat(code.flow().liveAt(first(code, Opcodes.IRETURN)).stream()).isEmpty();
  }

  @Test
  void aThrowIsNoExit() throws NoSuchMethodException {
    Bytecode code = Methods.codeOf("evenSum");
    Flow.Loop loop = loops(code).get(0);
    assertThat(loop.body().stream().filter(at -> code.flow().isExit(loop, at)))
        .containsExactly(first(code, Opcodes.IFLE));
    assertThat(code.flow().isDoomed(first(code, Opcodes.NEW))).isTrue();
    assertThat(code.flow().isDoomed(first(code, Opcodes.IF_ICMPLE))).isFalse();
  }

  @Test
  void aBranchCanBeAvoidedAndItsTestCannot() throws NoSuchMethodException {
    Bytecode code = Methods.codeOf("evenSum");
    Flow.Loop loop = loops(code).get(0);
    assertThat(code.flow().isUnavoidable(loop, first(code, Opcodes.IREM))).isTrue();
    assertThat(code.flow().isUnavoidable(loop, first(code, Opcodes.IADD))).isFalse();
    assertThat(code.flow().reach(first(code, Opcodes.IADD)).get(loop.header())).isFalse();
  }

  @Test
  void aHandlerThatCoversItselfIsNoLoop() throws NoSuchMethodException {
    assertThat(loops(Methods.codeOf("locked"))).isEmpty();
  }
}
