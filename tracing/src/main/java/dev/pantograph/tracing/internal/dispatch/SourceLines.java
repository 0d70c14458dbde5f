package dev.pantograph.tracing.internal.dispatch;

import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.Errors;
import dev.pantograph.tracing.internal.classfile.ClassFiles;
import org.jspecify.annotations.Nullable;

/** Finds the line of the user's code that is running. */
public final class SourceLines {
  private static final StackWalker WALKER =
      StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE);

  private SourceLines() {}

  /** For example {@code Mlp.java:42}; empty if no user's code is on the stack. */
  public static String current() {
    UserCode interpreter = UserCode.active();
    StackTraceElement frame = interpreter == null ? null : interpreter.currentFrame();
    if (frame == null) {
      frame =
          WALKER
              .walk(
                  frames ->
                      frames
                          .filter(each -> ClassFiles.isUsers(each.getDeclaringClass()))
                          .findFirst())
              .map(StackWalker.StackFrame::toStackTraceElement)
              .orElse(null);
    }
    if (frame == null) {
      return "";
    }
    return frame.getFileName() == null || frame.getLineNumber() < 0
        ? frame.getClassName() + "." + frame.getMethodName()
        : frame.getFileName() + ":" + frame.getLineNumber();
  }

  public static PantographException locate(PantographException failure) {
    return Errors.at(current(), failure);
  }

  /** Throws INVALID_ARGUMENT, with the user's line, unless the condition holds. */
  @SuppressWarnings("AnnotateFormatMethod") // Error Prone's annotations are not a dependency.
  public static void require(boolean condition, String format, @Nullable Object... arguments) {
    if (!condition) {
      throw locate(Errors.invalidArgument(format, arguments));
    }
  }
}
