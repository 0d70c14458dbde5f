package dev.pantograph.tracing.internal.control;

import dev.pantograph.tracing.internal.frame.Frame;
import dev.pantograph.tracing.internal.frame.Heap;
import dev.pantograph.tracing.internal.frame.Paths;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** What walking a method's paths needs of whatever runs its instructions. */
public interface Stepper {
  /**
   * Runs one instruction. It gives null if the frame simply goes on, and otherwise the paths that
   * take its place.
   */
  @Nullable Paths step(Frame frame);

  Heap heap();

  FrameFlattener flattener(boolean lenient, UnaryOperator<Object> change);

  /** Logs a warning, unless this trace has had one. */
  void warnOnce(String message);
}
