package dev.pantograph.tracing.internal.bytecode;

import dev.pantograph.tracing.internal.classfile.ClassFiles;
import dev.pantograph.tracing.internal.classfile.Members;
import java.lang.invoke.MethodType;
import java.lang.reflect.Field;
import java.util.Comparator;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.objectweb.asm.Handle;
import org.objectweb.asm.tree.InvokeDynamicInsnNode;

/**
 * Looks into a lambda that the JVM made. Its class is hidden, but names its host, whose call sites
 * give its interface and what it captures.
 */
final class Lambdas {
  private static final String MARK = "$$Lambda";

  private static final ClassValue<List<Callee>> CANDIDATES =
      new ClassValue<>() {
        @Override
        protected List<Callee> computeValue(Class<?> type) {
          Class<?> host =
              new Linker(type).type(type.getName().substring(0, type.getName().lastIndexOf(MARK)));
          String site =
              MethodType.methodType(
                      type.getInterfaces()[0],
                      fields(type).map(Field::getType).toArray(Class<?>[]::new))
                  .toMethodDescriptorString();
          return ClassFiles.methodsOf(host).stream()
              .flatMap(code -> Stream.of(code.instructions))
              .filter(
                  instruction ->
                      instruction instanceof InvokeDynamicInsnNode call
                          && Closure.isLambda(call)
                          && call.desc.equals(site))
              .map(call -> (Handle) ((InvokeDynamicInsnNode) call).bsmArgs[1])
              .distinct()
              .map(new Linker(host)::method)
              .toList();
        }
      };

  private Lambdas() {}

  private static boolean isUsersLambda(Class<?> type) {
    return type.isHidden()
        && type.getName().contains(MARK)
        && ClassFiles.isUsers(type)
        && ClassFiles.isOpen(type);
  }

  /** The bodies that a lambda's class may stand for; none for another class. */
  static List<Callee> candidates(Class<?> type) {
    return isUsersLambda(type) ? CANDIDATES.get(type) : List.of();
  }

  static List<@Nullable Object> captured(Object lambda) {
    return !isUsersLambda(lambda.getClass())
        ? List.of()
        : fields(lambda.getClass())
            .<@Nullable Object>map(field -> Members.read(ClassFiles.accessible(field), lambda))
            .toList();
  }

  /** They are called {@code arg$1}, {@code arg$2} and so on. */
  private static Stream<Field> fields(Class<?> type) {
    return Stream.of(type.getDeclaredFields())
        .filter(field -> field.getName().startsWith("arg$"))
        .sorted(Comparator.comparing(field -> Integer.valueOf(field.getName().substring(4))));
  }
}
