package dev.pantograph.runtime.internal.device;

import dev.pantograph.compiler.internal.size.SizeTable;
import dev.pantograph.compiler.internal.step.Plan;
import dev.pantograph.compiler.internal.step.Step;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.graph.internal.op.VariableOp;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * How each buffer of a plan gets its storage. Buffers that hand storage to one another are a
 * <em>family</em>, and get it the same way.
 */
public final class BufferKinds {
  /** The most elements in a buffer that a frame keeps between calls. */
  private static final int MAX_RESIDENT = 256;

  enum Kind {
    /** It is borrowed for a part of the call. */
    TEMPORARY,
    /** It is so small that the frame keeps it. */
    RESIDENT,
    /** It may leave the call, as a result or through a call of the host. */
    EXPOSED
  }

  final Kind[] kinds;
  final int[] families;

  /** Where the table has each regular buffer's number of elements. */
  final int[] sizes;

  final @Nullable Datum[] constants;
  final List<Buffer> buffers;
  private final BitSet moved = new BitSet();

  /** Each buffer once for each way in which it may leave the call. */
  private final List<Buffer> exposed = new ArrayList<>();

  private final BitSet variables = new BitSet();

  BufferKinds(Plan plan, Backend backend, SizeTable table) {
    buffers = plan.buffers();
    families = IntStream.range(0, buffers.size()).toArray();
    constants = new Datum[buffers.size()];
    plan.results().forEach(result -> exposed.add(result.buffer()));
    Set<Buffer> used = new HashSet<>(exposed);
    for (Step step : Step.within(plan.steps())) {
      used.addAll(step.buffers());
      if (step instanceof Step.HostCall call && !backend.onlyReads(call.op())) {
        exposed.addAll(call.group().first().reads());
      }
      if (step instanceof Step.HostCall call && call.op() == VariableOp.READ) {
        variables.set(call.group().first().output().id());
      }
      if (step instanceof Step.Move move) {
        for (Step.Transfer transfer : move.transfers()) {
          families[family(transfer.to().id())] = family(transfer.from().id());
          moved.set(transfer.from().id());
          moved.set(transfer.to().id());
        }
      }
    }
    Arrays.setAll(families, this::family);
    BitSet leaving = new BitSet();
    exposed.forEach(buffer -> leaving.set(families[buffer.id()]));
    sizes = buffers.stream().mapToInt(buffer -> table.positionOf(buffer.size())).toArray();
    kinds =
        buffers.stream()
            .map(
                buffer ->
                    leaving.get(families[buffer.id()])
                        ? Kind.EXPOSED
                        : backend.device().isHost()
                                && !moved.get(buffer.id())
                                && buffer.size().isAtMost(MAX_RESIDENT)
                            ? Kind.RESIDENT
                            : Kind.TEMPORARY)
            .toArray(Kind[]::new);
    for (Buffer buffer : used) {
      HostArray constant = buffer.constant();
      constants[buffer.id()] = constant == null ? null : backend.constant(constant);
    }
  }

  private int family(int id) {
    int root = id;
    while (families[root] != root) {
      root = families[root];
    }
    return root;
  }

  /** Whether nothing can refer to a buffer's value once the buffer is released. */
  public boolean staysInside(Buffer buffer) {
    return kinds[buffer.id()] != Kind.EXPOSED && !moved.get(buffer.id());
  }

  /** Whether a buffer has a constant, or what was read from a variable. */
  public boolean isStored(Buffer buffer) {
    return buffer.constant() != null || variables.get(buffer.id());
  }

  /** Whether only one step may keep a buffer's value. */
  public boolean leavesOnce(Buffer buffer) {
    return !moved.get(buffer.id()) && exposed.indexOf(buffer) == exposed.lastIndexOf(buffer);
  }
}
