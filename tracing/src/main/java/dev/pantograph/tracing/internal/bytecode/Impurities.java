package dev.pantograph.tracing.internal.bytecode;

import static dev.pantograph.graph.internal.Errors.invalidArgument;

import dev.pantograph.tracing.internal.classfile.ClassFiles;
import dev.pantograph.tracing.internal.dispatch.SourceLines;
import dev.pantograph.tracing.internal.guard.Guard;
import dev.pantograph.tracing.internal.guard.Reads;
import java.io.File;
import java.io.FileInputStream;
import java.io.FileReader;
import java.io.InputStream;
import java.io.RandomAccessFile;
import java.io.Reader;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.SecureRandom;
import java.util.Calendar;
import java.util.Collections;
import java.util.Date;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.Scanner;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.BooleanSupplier;
import java.util.random.RandomGenerator;
import org.jspecify.annotations.Nullable;

/**
 * The JDK's methods that give another answer each time, though no object that a guard could watch
 * has changed.
 */
final class Impurities {
  private Impurities() {}

  /**
   * Checks a native call. {@code olderReceiver} is the receiver, if it existed before the trace.
   */
  static void check(
      Callee callee, @Nullable Object[] arguments, @Nullable Object olderReceiver, Reads reads) {
    Class<?> owner = callee.owner();
    String name = callee.name();
    if (isRandom(callee) || olderReceiver instanceof RandomGenerator) {
      refuse(callee, "Draw from an Rng or a RandomKey, or pass the number in as a tensor.");
    }
    if (readsClock(callee)) {
      refuse(callee, "Read the clock outside, and pass the time in as a tensor.");
    }
    if (olderReceiver instanceof Iterator<?>
        || olderReceiver instanceof Reader
        || olderReceiver instanceof InputStream) {
      reads.cannotWatch(callee.toString());
    }
    if (!callee.hasReceiver()
        && owner.getPackageName().equals("java.lang")
        && name.matches("get(Property|Integer|Long|Boolean)")
        && arguments[0] instanceof String key) {
      String value = System.getProperty(key);
      reads.add(
          new Answer(
              "the system property " + key, () -> Objects.equals(System.getProperty(key), value)));
    }
  }

  /** Whether a call can give another answer each time, whatever its arguments. */
  static boolean varies(Callee callee) {
    return isRandom(callee) || readsClock(callee);
  }

  private static boolean isRandom(Callee callee) {
    Class<?> owner = callee.owner();
    String name = callee.name();
    int arguments = callee.type().parameterCount();
    return (name.equals("random") && (owner == Math.class || owner == StrictMath.class))
        || (owner == ThreadLocalRandom.class && name.equals("current"))
        || (owner == Collections.class && name.equals("shuffle") && arguments == 1)
        || name.equals("randomUUID")
        // A generator that the trace itself seeds gives the same numbers on every call, eager or
        // not.
        || (callee.isConstructor()
            && arguments == 0
            && RandomGenerator.class.isAssignableFrom(owner));
  }

  private static boolean readsClock(Callee callee) {
    return callee.owner() == System.class
        ? callee.name().equals("nanoTime") || callee.name().equals("currentTimeMillis")
        : callee.name().equals("now") && callee.owner().getPackageName().equals("java.time");
  }

  /**
   * Whether a call reads a file or the console, or makes an object that holds the time or a random
   * seed.
   */
  static boolean readsOutside(Callee callee, List<@Nullable Object> arguments) {
    Class<?> owner = callee.owner();
    String name = callee.name();
    if (owner == Date.class || Calendar.class.isAssignableFrom(owner)) {
      return name.equals("getInstance") || (callee.isConstructor() && arguments.isEmpty());
    }
    if (!callee.hasReceiver() && RandomGenerator.class.isAssignableFrom(owner)) {
      return !callee.isConstructor() || owner == SecureRandom.class;
    }
    boolean takesFile =
        arguments.stream()
            .anyMatch(argument -> argument instanceof Path || argument instanceof File);
    boolean opensFile =
        callee.isConstructor()
            && (owner == FileReader.class
                || owner == FileInputStream.class
                || owner == RandomAccessFile.class);
    return opensFile
        || (owner.getName().equals("java.lang.IO") && name.equals("readln"))
        || (takesFile
            && (owner == Files.class
                ? !name.startsWith("write")
                : owner == FileChannel.class
                    || owner == Scanner.class
                    || (ClassFiles.isOwn(owner) && name.matches("read.*|load|exists"))));
  }

  private static void refuse(Callee callee, String remedy) {
    throw SourceLines.locate(
        invalidArgument(
            "%s would run once, while tracing, and become a constant. %s", callee, remedy));
  }

  private record Answer(String subject, BooleanSupplier unchanged) implements Guard {
    @Override
    public boolean holds() {
      return unchanged.getAsBoolean();
    }
  }
}
