package dev.pantograph.tracing.internal.classfile;

import static java.util.Objects.requireNonNull;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.Type;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.LabelNode;
import org.objectweb.asm.tree.LineNumberNode;
import org.objectweb.asm.tree.MethodNode;
import org.objectweb.asm.tree.TryCatchBlockNode;

/** One method's instructions, with their lines and what each has been linked to. */
public final class Bytecode {
  public final Class<?> owner;
  public final MethodNode method;
  public final AbstractInsnNode[] instructions;

  private final @Nullable String sourceFile;
  private final int[] lines;
  private final Map<LabelNode, Integer> labels = new HashMap<>();
  private final Map<Integer, Object> links = new ConcurrentHashMap<>();
  private volatile @Nullable Flow flow;

  Bytecode(Class<?> owner, @Nullable String sourceFile, MethodNode method) {
    this.owner = owner;
    this.sourceFile = sourceFile;
    this.method = method;
    this.instructions = method.instructions.toArray();
    this.lines = new int[instructions.length];
    for (int at = 0, line = -1; at < instructions.length; at++) {
      line = instructions[at] instanceof LineNumberNode number ? number.line : line;
      lines[at] = line;
      if (instructions[at] instanceof LabelNode label) {
        labels.put(label, at);
      }
    }
  }

  public Flow flow() {
    Flow known = flow;
    if (known == null) {
      known = new Flow(this);
      flow = known;
    }
    return known;
  }

  boolean covers(TryCatchBlockNode block, int at) {
    return indexOf(block.start) <= at && at < indexOf(block.end);
  }

  /** Where a failure at an instruction goes within the method; -1 if it leaves. */
  public int handlerFor(int at, Throwable failure) {
    return method.tryCatchBlocks.stream()
        .filter(
            block ->
                covers(block, at)
                    && (block.type == null
                        || ClassFiles.load(block.type, owner, false).isInstance(failure)))
        .mapToInt(block -> indexOf(block.handler))
        .findFirst()
        .orElse(-1);
  }

  public boolean is(int modifier) {
    return (method.access & modifier) != 0;
  }

  public int indexOf(LabelNode label) {
    return requireNonNull(labels.get(label));
  }

  public StackTraceElement frameAt(int at) {
    return new StackTraceElement(owner.getName(), method.name, sourceFile, lines[at]);
  }

  /**
   * What an instruction refers to, resolved once. Resolving can run a class's initializer, so no
   * lock is held meanwhile.
   */
  public <T> T link(int at, Class<T> kind, Function<Class<?>, T> resolve) {
    Object known = links.get(at);
    if (known == null) {
      known = resolve.apply(owner);
      links.put(at, known);
    }
    return kind.cast(known);
  }

  /** From the table of local variables; empty if that was left out. */
  String parameterName(int position) {
    int slot =
        (is(Opcodes.ACC_STATIC) ? 0 : 1)
            + Stream.of(Type.getArgumentTypes(method.desc))
                .limit(position)
                .mapToInt(Type::getSize)
                .sum();
    return Stream.ofNullable(method.localVariables)
        .flatMap(List::stream)
        .filter(local -> local.index == slot)
        .map(local -> local.name)
        .findFirst()
        .orElse("");
  }
}
