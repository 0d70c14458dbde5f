package dev.pantograph.tracing.internal.bytecode;

import dev.pantograph.tracing.internal.frame.Frame;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** Makes an exception from interpreted code show the user's own calls. */
final class StackTraces {
  private StackTraces() {}

  /** Replaces the interpreter's frames by those that it was running, unless that has been done. */
  static void showInterpretedFrames(Throwable failure, Frame innermost) {
    List<StackTraceElement> actual = List.of(failure.getStackTrace());
    int[] ours =
        IntStream.range(0, actual.size())
            .filter(
                i -> actual.get(i).getClassName().startsWith(StackTraces.class.getPackageName()))
            .toArray();
    if (ours.length == 0) {
      return;
    }
    List<StackTraceElement> shown = new ArrayList<>(actual.subList(0, ours[0]));
    shown.removeIf(frame -> frame.getClassName().startsWith("java.lang.invoke."));
    for (Frame frame = innermost; frame != null; frame = frame.caller) {
      shown.add(frame.code.frameAt(frame.at));
    }
    shown.addAll(actual.subList(ours[ours.length - 1] + 1, actual.size()));
    failure.setStackTrace(shown.toArray(StackTraceElement[]::new));
  }
}
