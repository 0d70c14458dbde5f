package dev.pantograph.spring.internal;

import io.micrometer.core.instrument.FunctionCounter;
import io.micrometer.core.instrument.FunctionTimer;
import io.micrometer.core.instrument.MeterRegistry;
import java.util.concurrent.TimeUnit;

/** The meters of a traced method. */
final class Meters {
  private Meters() {}

  static void register(BeanMethod method, MeterRegistry registry) {
    FunctionCounter.builder("pantograph.traces", method, each -> each.function().traceCount())
        .tag("method", method.name())
        .description("How often the method has been traced")
        .register(registry);
    FunctionCounter.builder(
            "pantograph.compilations", method, each -> each.function().compileCount())
        .tag("method", method.name())
        .description("How often its traces have been compiled")
        .register(registry);
    FunctionTimer.builder(
            "pantograph.calls",
            method,
            each -> each.calls().sum(),
            each -> each.nanos().doubleValue(),
            TimeUnit.NANOSECONDS)
        .tag("method", method.name())
        .description("Its calls")
        .register(registry);
  }
}
