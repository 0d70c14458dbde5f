package dev.pantograph.tracing.internal.classfile;

import static org.objectweb.asm.Opcodes.ALOAD;
import static org.objectweb.asm.Opcodes.ATHROW;
import static org.objectweb.asm.Opcodes.GOTO;
import static org.objectweb.asm.Opcodes.IRETURN;
import static org.objectweb.asm.Opcodes.RETURN;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.JumpInsnNode;
import org.objectweb.asm.tree.VarInsnNode;

/**
 * One method's control-flow graph, instruction by instruction: its loops, what leads where, and
 * which locals are live.
 */
public final class Flow {
  /** A natural loop. The latches are the instructions that jump back to the header. */
  public record Loop(int header, BitSet body, BitSet latches) {}

  private final Bytecode code;
  private final int size;

  /** The normal successors of each instruction, and then its handlers. */
  private final int[][] successors;

  private final int[] normalCounts;
  private final List<List<Integer>> predecessors = new ArrayList<>();
  private final @Nullable Loop[] loops;
  private final Map<Integer, BitSet> reaches = new ConcurrentHashMap<>();
  private volatile @Nullable BitSet doomed;
  private volatile BitSet @Nullable [] live;

  Flow(Bytecode code) {
    this.code = code;
    size = code.instructions.length;
    successors = new int[size][];
    normalCounts = new int[size];
    loops = new Loop[size];
    for (int at = 0; at < size; at++) {
      predecessors.add(new ArrayList<>(1));
    }
    for (int at = 0; at < size; at++) {
      int[] normal = normalSuccessors(at);
      normalCounts[at] = normal.length;
      successors[at] =
          code.method.tryCatchBlocks.isEmpty()
              ? normal
              : IntStream.concat(IntStream.of(normal), handlers(at)).toArray();
      for (int next : successors[at]) {
        predecessors.get(next).add(at);
      }
    }
    findLoops();
  }

  private int[] normalSuccessors(int at) {
    AbstractInsnNode instruction = code.instructions[at];
    if (instruction instanceof JumpInsnNode jump) {
      return jump.getOpcode() == GOTO
          ? new int[] {code.indexOf(jump.label)}
          : new int[] {at + 1, code.indexOf(jump.label)};
    }
    Cases cases = Cases.of(instruction);
    if (cases != null) {
      return Stream.concat(cases.labels().stream(), Stream.of(cases.otherwise()))
          .mapToInt(code::indexOf)
          .distinct()
          .toArray();
    }
    return returns(at) || instruction.getOpcode() == ATHROW || at + 1 == size
        ? new int[0]
        : new int[] {at + 1};
  }

  private boolean returns(int at) {
    return code.instructions[at].getOpcode() >= IRETURN
        && code.instructions[at].getOpcode() <= RETURN;
  }

  /** The handler of a {@code finally} covers its own start, which is no loop. */
  private IntStream handlers(int at) {
    return code.method.tryCatchBlocks.stream()
        .filter(
            block ->
                code.covers(block, at)
                    && !(code.covers(block, code.indexOf(block.handler))
                        && at >= code.indexOf(block.handler)))
        .mapToInt(block -> code.indexOf(block.handler));
  }

  /** A depth-first walk, in which an edge to an instruction that is still open closes a loop. */
  private void findLoops() {
    int[] taken = new int[size];
    BitSet seen = new BitSet();
    BitSet open = new BitSet();
    for (Deque<Integer> path = new ArrayDeque<>(List.of(0)); !path.isEmpty(); ) {
      int at = path.element();
      seen.set(at);
      open.set(at, taken[at] < successors[at].length);
      int next = open.get(at) ? successors[at][taken[at]++] : path.pop();
      if (open.get(next)) {
        addLatch(at, next);
      } else if (!seen.get(next)) {
        path.push(next);
      }
    }
  }

  private void addLatch(int latch, int header) {
    Loop loop =
        Objects.requireNonNullElseGet(
            loops[header], () -> new Loop(header, new BitSet(), new BitSet()));
    loops[header] = loop;
    loop.latches().set(latch);
    loop.body()
        .or(closure(IntStream.of(latch), at -> at == header ? IntStream.empty() : before(at)));
  }

  private IntStream before(int at) {
    return predecessors.get(at).stream().mapToInt(Integer::intValue);
  }

  private static BitSet closure(IntStream roots, IntFunction<IntStream> neighbours) {
    BitSet found = new BitSet();
    for (Deque<Integer> pending = roots.boxed().collect(Collectors.toCollection(ArrayDeque::new));
        !pending.isEmpty(); ) {
      int at = pending.pop();
      if (!found.get(at)) {
        found.set(at);
        neighbours.apply(at).forEach(pending::push);
      }
    }
    return found;
  }

  private BitSet findDoomed() {
    BitSet returning =
        closure(
            IntStream.range(0, size).filter(this::returns),
            at ->
                before(at)
                    .filter(
                        from ->
                            code.instructions[from].getOpcode() == ATHROW
                                || IntStream.of(successors[from])
                                    .limit(normalCounts[from])
                                    .anyMatch(next -> next == at)));
    BitSet rest = new BitSet();
    // In a method that never returns, no part is more doomed than another.
    rest.set(0, returning.get(0) ? size : 0);
    rest.andNot(returning);
    return rest;
  }

  /** Whether all that can follow an instruction ends in a throw. */
  public boolean isDoomed(int at) {
    BitSet known = doomed;
    if (known == null) {
      known = findDoomed();
      doomed = known;
    }
    return known.get(at);
  }

  /** Whether a loop only sends a switch on patterns to its next case, when a guard has failed. */
  public boolean retriesSwitch(Loop loop) {
    return Stream.of(code.instructions)
        .skip(loop.header())
        .dropWhile(
            instruction ->
                instruction.getOpcode() < 0
                    || (instruction instanceof VarInsnNode && instruction.getOpcode() <= ALOAD))
        .limit(1)
        .anyMatch(Cases::isPatternSite);
  }

  /** The loop whose header an instruction is. */
  public @Nullable Loop loopAt(int at) {
    return at < size ? loops[at] : null;
  }

  /** Whether a jump can both stay in a loop and leave it. */
  public boolean isExit(Loop loop, int at) {
    return loop.body().get(at)
        && IntStream.of(successors[at])
            .limit(normalCounts[at])
            .anyMatch(next -> !loop.body().get(next) && !isDoomed(next));
  }

  /** An instruction and all that can follow it without going round a loop. */
  public BitSet reach(int start) {
    return reaches.computeIfAbsent(
        start,
        key ->
            closure(
                IntStream.of(start),
                at -> IntStream.of(successors[at]).filter(next -> !isBackEdge(at, next))));
  }

  private boolean isBackEdge(int from, int to) {
    Loop loop = loops[to];
    return loop != null && loop.latches().get(from);
  }

  /** Whether every way round a loop passes through an instruction. */
  public boolean isUnavoidable(Loop loop, int position) {
    return !closure(
            IntStream.of(loop.header()),
            at ->
                IntStream.of(successors[at])
                    .filter(next -> next != position && loop.body().get(next)))
        .intersects(loop.latches());
  }

  /** The locals that may be read before they are written. */
  public BitSet liveAt(int at) {
    BitSet[] known = live;
    if (known == null) {
      known = findLive();
      live = known;
    }
    return at < size ? known[at] : new BitSet();
  }

  private BitSet[] findLive() {
    BitSet[] sets = Stream.generate(BitSet::new).limit(size).toArray(BitSet[]::new);
    for (boolean changed = true; changed; ) {
      changed = false;
      for (int at = size - 1; at >= 0; at--) {
        BitSet now = new BitSet();
        for (int next : successors[at]) {
          now.or(sets[next]);
        }
        if (code.instructions[at] instanceof VarInsnNode access) {
          now.set(access.var, access.getOpcode() <= ALOAD);
        }
        changed |= !now.equals(sets[at]);
        sets[at] = now;
      }
    }
    return sets;
  }
}
