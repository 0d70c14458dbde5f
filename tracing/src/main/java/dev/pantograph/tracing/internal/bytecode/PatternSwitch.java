package dev.pantograph.tracing.internal.bytecode;

import dev.pantograph.tracing.internal.frame.Frame;
import dev.pantograph.tracing.internal.frame.Heap;
import dev.pantograph.tracing.internal.frame.Primitives;
import dev.pantograph.tracing.internal.frame.Refusals;
import dev.pantograph.tracing.internal.frame.Symbol;
import java.lang.Enum.EnumDesc;
import java.lang.invoke.MethodType;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.objectweb.asm.tree.InvokeDynamicInsnNode;

/**
 * The call site of a switch on patterns, which gives the number of the first case that matches,
 * from a given one on. The JDK's own would need a number in place of a symbol, and more access to
 * the user's class than we have.
 *
 * @param labels a class, a constant or an enum's constant for each case
 */
record PatternSwitch(List<Object> labels) {

  static void execute(Frame frame, InvokeDynamicInsnNode site) {
    PatternSwitch cases =
        Linker.link(
            frame.code,
            frame.at,
            PatternSwitch.class,
            linker -> new PatternSwitch(Stream.of(site.bsmArgs).map(linker::constant).toList()));
    Class<?> declared = new Linker(frame.code.owner).methodType(site.desc).parameterType(0);
    int first = frame.popInt("a switch on patterns");
    Object selector = frame.pop(declared);
    frame.push(
        selector == null
            ? -1
            : IntStream.range(first, cases.labels.size())
                .filter(i -> matches(cases.labels.get(i), selector, declared))
                .findFirst()
                .orElse(cases.labels.size()));
  }

  private static boolean matches(Object label, Object selector, Class<?> declared) {
    if (label instanceof Class<?> type) {
      Object sample =
          selector instanceof Symbol symbol ? Heap.zero(symbol.primitiveFor(declared)) : selector;
      boolean same = MethodType.methodType(type).wrap().returnType().isInstance(sample);
      if (!same && type.isPrimitive() && declared != Object.class) {
        throw Refusals.of(
            "a pattern that converts a %s to a %s cannot be traced. Cast, and compare.",
            declared.getSimpleName(), type);
      }
      return same;
    }
    Object value =
        selector instanceof Symbol symbol
            ? symbol.require(declared, "a switch on a box")
            : selector;
    if (value instanceof Enum<?> constant) {
      return label instanceof EnumDesc<?>
          ? constant.describeConstable().filter(label::equals).isPresent()
          : constant.name().equals(label);
    }
    return label.equals(
        value instanceof Character || value instanceof Byte || value instanceof Short
            ? Primitives.toSlot(value, int.class)
            : value);
  }
}
