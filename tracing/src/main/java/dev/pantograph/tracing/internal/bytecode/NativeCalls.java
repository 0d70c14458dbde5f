package dev.pantograph.tracing.internal.bytecode;

import static java.util.Objects.requireNonNull;

import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.internal.classfile.ClassFiles;
import dev.pantograph.tracing.internal.frame.Heap;
import dev.pantograph.tracing.internal.frame.RecordShape;
import dev.pantograph.tracing.internal.frame.Refusals;
import dev.pantograph.tracing.internal.frame.Symbol;
import dev.pantograph.tracing.internal.guard.Reads;
import dev.pantograph.tracing.internal.guard.Snapshots;
import java.lang.ref.Reference;
import java.lang.reflect.Array;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.Collections;
import java.util.Iterator;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.BaseStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Calls out of the interpreter. What happens in there is unseen, so this guards what the callee
 * could read, and refuses what it must not change.
 */
final class NativeCalls {
  /** The methods of the JDK's mutable classes that leave their receiver as it is. */
  private static final Pattern READING =
      Pattern.compile(
          "(get(?!And)|is|contains|to|has|compare|indexOf|lastIndexOf|peek|first|last|floor|ceiling|higher|lower).*|.*Value|size|length|equals|clone|charAt|substring|subList|keySet|values|entrySet|stream|iterator|listIterator|forEach|element|reversed|sequenced.*|orElse.*");

  /** The static methods of Arrays and Collections that change their first argument. */
  private static final Pattern WRITING =
      Pattern.compile(
          "fill|sort|setAll|parallel.*|swap|reverse|shuffle|rotate|addAll|copy|replaceAll");

  /** The static methods that give a result, and also change something outside the JVM's objects. */
  private static final Pattern ACTING =
      Pattern.compile("(set|clear)Property|readln|write.*|create.*|delete.*|move");

  /** The methods that ask only what class an object has, or whether it is null. */
  private static final Pattern INSPECTING = Pattern.compile("requireNonNull|getClass");

  /** The methods whose result is a new object. */
  private static final Pattern MAKING =
      Pattern.compile("<init>|clone|collect|copyOf.*|to.*Array|.*[sS]tream|.*[iI]terator");

  private final Reads reads;
  private final Heap heap;

  NativeCalls(Reads reads, Heap heap) {
    this.reads = reads;
    this.heap = heap;
  }

  @Nullable Object call(Callee callee, @Nullable Object[] given) throws Throwable {
    Object lifted = new SymbolicIntrinsics(heap, callee, given).apply();
    if (lifted != null) {
      return lifted;
    }
    @Nullable Object[] arguments = new Object[given.length];
    boolean own = ClassFiles.isOwn(callee.owner());
    boolean inspects = INSPECTING.matcher(callee.name()).matches();
    for (int i = 0; i < given.length; i++) {
      Class<?> type = callee.type().parameterType(i);
      // Pantograph looks for the symbols in a record when it takes one apart.
      Object value =
          given[i] == null
                  || ((own || inspects)
                      && RecordShape.isRecord(given[i])
                      && !(given[i] instanceof Symbol))
              ? given[i]
              : concrete(given[i], type, callee);
      // A default method, such as andThen, calls its receiver back.
      arguments[i] =
          i == 0 && callee.hasReceiver() && !callee.isDefault()
              ? value
              : Closure.interpreted(value, type);
      reads.willPass(arguments[i]);
    }
    if (!own) {
      Lookups.identify(callee, arguments, reads);
    }
    Object receiver = callee.hasReceiver() ? arguments[0] : null;
    Impurities.check(
        callee, arguments, receiver != null && reads.isOlder(receiver) ? receiver : null, reads);
    checkWrites(callee, receiver, arguments);
    NativeReads.guard(callee, arguments, reads, heap);
    if (!own
        && receiver != null
        && reads.isOlder(receiver)
        && !READING.matcher(callee.name()).matches()) {
      Stream.of(arguments)
          .skip(1)
          .forEach(
              argument -> Leftovers.note(argument, "stored in " + reads.describe(receiver), reads));
    }
    // A trace belongs to one thread.
    if (receiver instanceof BaseStream<?, ?> stream && stream.isParallel()) {
      arguments[0] = stream.sequential();
    }
    Object result = OpaqueCalls.call(callee, arguments, reads);
    if (result == null || result instanceof Tensor || callee.type().returnType().isPrimitive()) {
      return result;
    }
    // A lambda that a default method makes of a user's object holds nothing that has not been seen.
    if (!(callee.isDefault()
        && result.getClass().isHidden()
        && ClassFiles.isUsers(requireNonNull(receiver).getClass()))) {
      reads.gotFrom(receiver, result);
    }
    return result instanceof BaseStream<?, ?> || MAKING.matcher(callee.name()).matches()
        ? heap.born(result)
        : result;
  }

  /** A value with no symbol in it. Throws if it has one that is not known. */
  @Nullable Object concrete(@Nullable Object value, Class<?> type, Object use) {
    if (value instanceof Symbol symbol) {
      return symbol.require(type, use.toString());
    }
    for (Map.Entry<Object, Symbol> held : heap.symbolsIn(value).entrySet()) {
      if (!(held.getKey() instanceof Integer index)) {
        throw Refusals.of(
            "%s gets a record whose component '%s' comes from a tensor's value. Declare that as a"
                + " Tensor.",
            use, held.getKey());
      }
      Array.set(
          value,
          index,
          held.getValue()
              .require(requireNonNull(value).getClass().getComponentType(), use.toString()));
    }
    return value;
  }

  private void checkWrites(Callee callee, @Nullable Object receiver, @Nullable Object[] arguments) {
    String name = callee.name();
    Object changed =
        receiver != null
            ? (heap.isWritable(receiver)
                    || Snapshots.isImmutable(receiver)
                    || READING.matcher(name).matches()
                ? null
                : receiver)
            : name.equals("arraycopy")
                ? arguments[2]
                : (callee.owner() == Arrays.class || callee.owner() == Collections.class)
                        && WRITING.matcher(name).matches()
                    ? arguments[0]
                    : null;
    // An iterator that a branch made may still write to an older collection.
    if (changed != null
        || (receiver instanceof Iterator<?> && name.matches("remove|set|add"))
        || actsOutside(callee)) {
      heap.checkWritable(changed, callee.toString());
    }
  }

  /**
   * A static method that gives nothing, such as {@code IO.println}, is there for its effect. That
   * is harmless only if it is on its arguments, or on the thread's pace.
   */
  private static boolean actsOutside(Callee callee) {
    Class<?> owner = callee.owner();
    if (callee.hasReceiver()
        || callee.isConstructor()
        || ClassFiles.isUsers(owner)
        || ClassFiles.isOwn(owner)) {
      return false;
    }
    return callee.type().returnType() != void.class
        ? (owner == System.class || owner == Files.class || owner.getName().equals("java.lang.IO"))
            && ACTING.matcher(callee.name()).matches()
        : owner != Arrays.class
            && owner != Collections.class
            && owner != Thread.class
            && owner != Reference.class
            && !callee.name().equals("arraycopy");
  }
}
