package dev.pantograph.runtime.internal.codegen;

import dev.pantograph.compiler.internal.kernel.Kernel;
import dev.pantograph.compiler.internal.kernel.Stmt;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.runtime.internal.device.RecentlyUsed;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A kernel as bytecode. Recent kernels keep their code, and so stay warm when the plans that used
 * them are gone.
 */
public final class CompiledKernel {
  /** HotSpot never compiles a longer method. */
  private static final int MAX_COMPILED_BYTES = 8000;

  private static final RecentlyUsed<Kernel, CompiledKernel> CACHE = new RecentlyUsed<>(2048);

  private final KernelBody body;
  private final List<Stmt.Call> calls;
  private final SharedLoop[] loops;
  private final boolean compilable;

  private CompiledKernel(Kernel kernel) {
    GeneratedClass<KernelBody> generated = new GeneratedClass<>("Kernel", KernelBody.class);
    KernelEmitter emitter = new KernelEmitter(generated, kernel);
    emitter.block(kernel.body());
    compilable = generated.code.mark().getOffset() < MAX_COMPILED_BYTES;
    body = generated.instantiate();
    calls = emitter.calls();
    loops = calls.stream().map(call -> SharedLoop.of(call.loop())).toArray(SharedLoop[]::new);
  }

  public static CompiledKernel of(Kernel kernel) {
    return CACHE.get(kernel, CompiledKernel::new);
  }

  /**
   * Null if the kernel is too long for HotSpot to compile, which matters if it has loops of its
   * own.
   */
  public static @Nullable CompiledKernel ifShort(Kernel kernel) {
    long parts =
        Stmt.within(kernel.body())
            .flatMap(statement -> statement.terms().stream())
            .flatMap(Term::parts)
            .count();
    return parts < MAX_COMPILED_BYTES / 2 && of(kernel).compilable ? of(kernel) : null;
  }

  /** See {@link KernelBody#run}. */
  public void run(Object[] arrays, int[] arguments, int thread, int from, int to) {
    body.run(arrays, arguments, loops, thread, from, to);
  }

  /** Asks for the vector tier of its loops. */
  public void promote() {
    for (int i = 0; i < loops.length; i++) {
      loops[i].promote(calls.get(i).width());
    }
  }
}
