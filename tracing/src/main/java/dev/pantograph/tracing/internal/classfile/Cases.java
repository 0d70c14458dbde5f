package dev.pantograph.tracing.internal.classfile;

import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.objectweb.asm.tree.AbstractInsnNode;
import org.objectweb.asm.tree.InvokeDynamicInsnNode;
import org.objectweb.asm.tree.LabelNode;
import org.objectweb.asm.tree.LookupSwitchInsnNode;
import org.objectweb.asm.tree.TableSwitchInsnNode;

/** Either kind of switch instruction. */
public record Cases(List<Integer> keys, List<LabelNode> labels, LabelNode otherwise) {
  /** Null for any other instruction. */
  public static @Nullable Cases of(AbstractInsnNode instruction) {
    if (instruction instanceof TableSwitchInsnNode table) {
      return new Cases(
          IntStream.rangeClosed(table.min, table.max).boxed().toList(), table.labels, table.dflt);
    }
    return instruction instanceof LookupSwitchInsnNode lookup
        ? new Cases(lookup.keys, lookup.labels, lookup.dflt)
        : null;
  }

  public LabelNode target(int key) {
    return keys.contains(key) ? labels.get(keys.indexOf(key)) : otherwise;
  }

  /** Whether an instruction is the call site of a switch on patterns. */
  public static boolean isPatternSite(AbstractInsnNode instruction) {
    return instruction instanceof InvokeDynamicInsnNode site
        && site.bsm.getOwner().equals("java/lang/runtime/SwitchBootstraps");
  }
}
