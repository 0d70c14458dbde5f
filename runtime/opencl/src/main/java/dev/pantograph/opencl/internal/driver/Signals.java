package dev.pantograph.opencl.internal.driver;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.lwjgl.system.JNI;
import org.lwjgl.system.MemoryStack;
import org.lwjgl.system.MemoryUtil;
import org.lwjgl.system.Platform;
import org.lwjgl.system.linux.DynamicLinkLoader;

/** Keeps drivers on Linux from taking over the signals that the JVM raises in its ordinary work. */
final class Signals {
  /** The signals below this are the standard ones. */
  private static final int END = 32;

  /** More than a {@code struct sigaction} takes on any processor. */
  private static final int ACTION_BYTES = 256;

  private Signals() {}

  /**
   * PoCL would install a SIGFPE handler that skips the faulting instruction, after which Java's own
   * 1 / 0 no longer throws. It reads this variable when it starts, so it is set whatever its value
   * was. Our kernels never divide by zero.
   */
  static void keepDivisionByZero() {
    try (MemoryStack stack = MemoryStack.stackPush()) {
      int status =
          JNI.invokePPI(
              MemoryUtil.memAddress(stack.ASCII("POCL_SIGFPE_HANDLER")),
              MemoryUtil.memAddress(stack.ASCII("0")),
              1,
              Loader.global("setenv"));
      if (status != 0) {
        throw new IllegalStateException("cannot stop a driver from taking over SIGFPE");
      }
    }
  }

  /**
   * A driver's LLVM installs handlers when it first builds a kernel. Its handler for SIGSEGV serves
   * only once, so two threads that reach a safepoint or a null together then kill the process. This
   * has it install them now, and puts the JVM's back. It takes them to be in place from then on.
   */
  static void keepFromCompilers() {
    if (Platform.get() != Platform.LINUX) {
      return;
    }
    for (String path : loadedCompilers()) {
      long library =
          DynamicLinkLoader.dlopen(
              path, DynamicLinkLoader.RTLD_LAZY | DynamicLinkLoader.RTLD_NOLOAD);
      if (library != MemoryUtil.NULL) {
        long install = DynamicLinkLoader.dlsym(library, "LLVMEnablePrettyStackTrace");
        if (install != MemoryUtil.NULL) {
          callAndRestore(install);
        }
        DynamicLinkLoader.dlclose(library);
      }
    }
  }

  private static List<String> loadedCompilers() {
    try (Stream<String> mappings =
        Files.lines(Path.of("/proc/self/maps"), StandardCharsets.ISO_8859_1)) {
      return mappings
          .filter(line -> line.contains("/libLLVM"))
          .map(line -> line.substring(line.indexOf('/')))
          .distinct()
          .toList();
    } catch (IOException noProc) {
      return List.of();
    }
  }

  private static void callAndRestore(long function) {
    long sigaction = Loader.global("sigaction");
    try (MemoryStack stack = MemoryStack.stackPush()) {
      long saved = stack.ncalloc(Long.BYTES, END, ACTION_BYTES);
      for (int signal = 1; signal < END; signal++) {
        JNI.invokePPI(signal, MemoryUtil.NULL, saved + (long) signal * ACTION_BYTES, sigaction);
      }
      JNI.invokeV(function);
      for (int signal = 1; signal < END; signal++) {
        JNI.invokePPI(signal, saved + (long) signal * ACTION_BYTES, MemoryUtil.NULL, sigaction);
      }
    }
  }
}
