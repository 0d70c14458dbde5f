package dev.pantograph.tracing.internal.bytecode;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.Shape;
import dev.pantograph.tracing.internal.classfile.Members;
import dev.pantograph.tracing.internal.classfile.Throwables;
import dev.pantograph.tracing.internal.frame.Heap;
import dev.pantograph.tracing.internal.guard.Query;
import dev.pantograph.tracing.internal.guard.Reads;
import dev.pantograph.tracing.internal.guard.Snapshots;
import java.util.Arrays;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Calls that log or count. A trace notes them instead of making them, and they are made again on
 * each of its calls. That needs arguments that are the same every time, and a place that every call
 * reaches.
 */
final class Reports {
  /** The methods that report, by the name of their interface or class. */
  private static final Map<String, Pattern> REPORTING =
      Map.of(
          "org.slf4j.Logger", Pattern.compile("trace|debug|info|warn|error"),
          "org.apache.logging.log4j.Logger",
              Pattern.compile("trace|debug|info|warn|error|fatal|log|printf"),
          "org.apache.commons.logging.Log", Pattern.compile("trace|debug|info|warn|error|fatal"),
          "java.util.logging.Logger",
              Pattern.compile("finest|finer|fine|config|info|warning|severe|logp?"),
          "java.lang.System$Logger", Pattern.compile("log"),
          "io.micrometer.core.instrument.Counter", Pattern.compile("increment"),
          "io.micrometer.core.instrument.DistributionSummary", Pattern.compile("record"));

  private static final Pattern ASKING = Pattern.compile("is\\w*Enabled|isLoggable");

  /** Levels and markers, which do not change. */
  private static final Pattern LABEL =
      Pattern.compile(
          "(java\\.util\\.logging|org\\.apache\\.logging\\.log4j|org\\.slf4j)\\..*(Level|Marker)");

  private static final ClassValue<Optional<Pattern>> METHODS =
      new ClassValue<>() {
        @Override
        protected Optional<Pattern> computeValue(Class<?> type) {
          return Members.hierarchy(type).stream()
              .map(owner -> REPORTING.get(owner.getName()))
              .filter(Objects::nonNull)
              .findFirst();
        }
      };

  private Reports() {}

  /**
   * Whether {@link #make} serves a call. It also serves the question whether a logger is enabled.
   */
  static boolean covers(Callee callee, @Nullable Object[] arguments, Reads reads) {
    Object receiver = callee.hasReceiver() ? arguments[0] : null;
    Pattern reporting = receiver == null ? null : METHODS.get(receiver.getClass()).orElse(null);
    return receiver != null
        && reporting != null
        && reads.isOlder(receiver)
        && (ASKING.matcher(callee.name()).matches()
            || (Heap.control() == null
                && callee.type().returnType() == void.class
                && reporting.matcher(callee.name()).matches()))
        && Stream.of(arguments).skip(1).allMatch(argument -> isFixed(argument, reads));
  }

  private static boolean isFixed(@Nullable Object argument, Reads reads) {
    if (argument instanceof Object[] parts) {
      return !reads.isOlder(parts)
          && requireNonNull(BytecodeInterpreter.active()).heap().symbolsIn(parts).isEmpty()
          && Stream.of(parts).allMatch(part -> !(part instanceof Object[]) && isFixed(part, reads));
    }
    return argument == null
        || Snapshots.isValue(argument)
        || argument instanceof Enum<?>
        || argument instanceof Shape
        || LABEL.matcher(argument.getClass().getName()).matches();
  }

  static @Nullable Object make(Callee callee, @Nullable Object[] given, Reads reads)
      throws Throwable {
    @Nullable Object[] arguments =
        Stream.of(given)
            .map(argument -> argument instanceof Object[] parts ? parts.clone() : argument)
            .toArray();
    if (callee.type().returnType() != void.class) {
      return reads.answer(
          arguments[0],
          new Query(callee, Arrays.asList(arguments).subList(1, arguments.length)),
          callee.invokeNatively(arguments));
    }
    reads.report(
        () -> {
          try {
            callee.invokeNatively(arguments);
          } catch (Throwable failure) {
            throw Throwables.unchecked(failure);
          }
        });
    return null;
  }
}
