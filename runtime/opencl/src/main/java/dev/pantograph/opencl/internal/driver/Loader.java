package dev.pantograph.opencl.internal.driver;

import java.nio.ByteBuffer;
import org.lwjgl.opencl.CL;
import org.lwjgl.system.Configuration;
import org.lwjgl.system.FunctionProviderLocal;
import org.lwjgl.system.MemoryStack;
import org.lwjgl.system.MemoryUtil;
import org.lwjgl.system.Platform;
import org.lwjgl.system.linux.DynamicLinkLoader;

/** Loads the OpenCL library. */
final class Loader {
  /** Makes dlsym search what the process has loaded already. */
  private static final long GLOBAL_SYMBOLS = 0;

  private Loader() {}

  /** Throws a {@link LinkageError} or a runtime exception if there is no library. */
  static void load() {
    Configuration.OPENCL_EXPLICIT_INIT.set(true);
    boolean linux = Platform.get() == Platform.LINUX;
    if (linux) {
      Signals.keepDivisionByZero();
    }
    if (isLoaded()) {
      return;
    }
    if (!linux || Configuration.OPENCL_LIBRARY_NAME.get() != null) {
      CL.create();
    } else if (global("clGetPlatformIDs") != MemoryUtil.NULL) {
      CL.create(new Preloaded());
    } else {
      // LWJGL looks for libOpenCL.so, which only development packages install.
      CL.create("libOpenCL.so.1");
    }
  }

  private static boolean isLoaded() {
    try {
      return CL.getFunctionProvider() != null;
    } catch (IllegalStateException notYet) {
      return false;
    }
  }

  static long global(String symbol) {
    try (MemoryStack stack = MemoryStack.stackPush()) {
      return global(stack.ASCII(symbol));
    }
  }

  private static long global(ByteBuffer symbol) {
    return DynamicLinkLoader.ndlsym(GLOBAL_SYMBOLS, MemoryUtil.memAddress(symbol));
  }

  /** An implementation that a tool such as Oclgrind put in front of the system's. */
  private static final class Preloaded implements FunctionProviderLocal {
    @Override
    public long getFunctionAddress(ByteBuffer name) {
      return global(name);
    }

    @Override
    public long getFunctionAddress(long platform, ByteBuffer name) {
      return MemoryUtil.NULL;
    }
  }
}
