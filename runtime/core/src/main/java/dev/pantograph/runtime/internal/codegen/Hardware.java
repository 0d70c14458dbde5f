package dev.pantograph.runtime.internal.codegen;

import com.sun.management.HotSpotDiagnosticMXBean;
import dev.pantograph.compiler.internal.kernel.Lanes;
import dev.pantograph.compiler.internal.plan.Target;
import java.lang.management.ManagementFactory;
import java.util.Optional;

/** What this JVM can do, found out once. */
public final class Hardware {
  /** Whether the JVM was started with the Vector API. */
  static final boolean HAS_VECTOR_API = findVectors();

  private Hardware() {}

  /** Reading these loads some 70 classes, which a small function does without. */
  private static final class VmOptions {
    static final boolean FMA = isOn("UseFMA");
    static final boolean C2 = option("TieredStopAtLevel").equals("4") && isOn("UseCompiler");
  }

  /**
   * Without the instruction, {@link Math#fma} falls back on BigDecimal, which is thousands of times
   * slower.
   */
  public static boolean hasFma() {
    return VmOptions.FMA;
  }

  /** What the compiler needs to know of a device with so many threads. */
  public static Target target(int threads) {
    return Target.ofThreads(threads, Hardware::hasFma);
  }

  /** Whether the optimizing compiler is on. */
  static boolean hasC2() {
    return VmOptions.C2;
  }

  /** Whether the Vector API is there, and a compiler that turns it into instructions. */
  public static boolean hasVectors() {
    return HAS_VECTOR_API && hasC2();
  }

  private static boolean findVectors() {
    Optional<Module> vectors = ModuleLayer.boot().findModule("jdk.incubator.vector");
    if (vectors.isEmpty()) {
      System.getLogger("dev.pantograph")
          .log(
              System.Logger.Level.INFO,
              "Using plain loops. For vector kernels, start Java with --add-modules"
                  + " jdk.incubator.vector");
      return false;
    }
    Hardware.class.getModule().addReads(vectors.get());
    return true;
  }

  private static boolean isOn(String name) {
    return option(name).equals("true");
  }

  private static String option(String name) {
    try {
      return ManagementFactory.getPlatformMXBean(HotSpotDiagnosticMXBean.class)
          .getVMOption(name)
          .getValue();
    } catch (RuntimeException | LinkageError notHotSpot) {
      return "";
    }
  }

  /**
   * The width of the vectors to use. Asking loads the Vector API, which is slow, so only the
   * warm-up thread does.
   */
  static int vectorBits() {
    try {
      Class<?> shape = Class.forName("jdk.incubator.vector.VectorShape");
      int preferred =
          (Integer)
              shape
                  .getMethod("vectorBitSize")
                  .invoke(shape.getMethod("preferredShape").invoke(null));
      return Math.min(Integer.highestOneBit(preferred), Byte.SIZE * Lanes.GRAIN_BYTES);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("the Vector API has changed", e);
    }
  }
}
