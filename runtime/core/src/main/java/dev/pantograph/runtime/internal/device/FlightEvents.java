package dev.pantograph.runtime.internal.device;

import java.util.function.Supplier;
import jdk.jfr.Category;
import jdk.jfr.Event;
import jdk.jfr.FlightRecorder;
import jdk.jfr.Label;
import jdk.jfr.Name;
import jdk.jfr.Threshold;

/**
 * Events for the JDK's Flight Recorder. None of their classes is loaded until a recording has
 * started, so the recorder's module may be absent.
 */
public final class FlightEvents {
  private static final boolean PRESENT = ModuleLayer.boot().findModule("jdk.jfr").isPresent();

  private FlightEvents() {}

  public static boolean areWanted() {
    return PRESENT && FlightRecorder.isInitialized();
  }

  public static <R> R tracing(String function, Supplier<String> reason, Supplier<R> work) {
    return areWanted() ? TraceEvent.around(function, reason.get(), work) : work.get();
  }

  public static <R> R compiling(String function, Object types, Supplier<R> work) {
    return areWanted() ? CompilationEvent.around(function, types.toString(), work) : work.get();
  }

  /** Only for when events {@link #areWanted}. */
  public static <R> R calling(String function, Supplier<R> work) {
    return CallEvent.around(function, work);
  }

  @Category("Pantograph")
  abstract static class FunctionEvent extends Event {
    @Label("Function")
    String function = "";

    <R> R time(String name, Supplier<R> work) {
      function = name;
      begin();
      try {
        return work.get();
      } finally {
        commit();
      }
    }
  }

  @Name("dev.pantograph.Trace")
  @Label("Trace")
  static final class TraceEvent extends FunctionEvent {
    @Label("Reason")
    String reason = "";

    static <R> R around(String function, String reason, Supplier<R> work) {
      TraceEvent event = new TraceEvent();
      event.reason = reason;
      return event.time(function, work);
    }
  }

  @Name("dev.pantograph.Compilation")
  @Label("Compilation")
  static final class CompilationEvent extends FunctionEvent {
    @Label("Argument types")
    String types = "";

    static <R> R around(String function, String types, Supplier<R> work) {
      CompilationEvent event = new CompilationEvent();
      event.types = types;
      return event.time(function, work);
    }
  }

  @Name("dev.pantograph.SlowCall")
  @Label("Slow call")
  @Threshold("20 ms")
  static final class CallEvent extends FunctionEvent {
    static <R> R around(String function, Supplier<R> work) {
      return new CallEvent().time(function, work);
    }
  }
}
