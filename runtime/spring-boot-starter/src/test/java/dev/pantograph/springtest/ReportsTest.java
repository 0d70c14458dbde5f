package dev.pantograph.springtest;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.read.ListAppender;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.JitFunction;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Tensor;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.logging.log4j.core.LogEvent;
import org.apache.logging.log4j.core.LoggerContext;
import org.apache.logging.log4j.core.appender.AbstractAppender;
import org.apache.logging.log4j.core.config.Property;
import org.junit.jupiter.api.Test;

/** What a traced method logs and counts, with the libraries that a Spring Boot application has. */
class ReportsTest {
  private static final Tensor X = Tensor.scalar(1f);

  private static int tracesOfThreeCalls(Fn<Tensor, Tensor> function) {
    JitFunction<Tensor, Tensor> compiled = Context.getDefault().jit(function);
    IntStream.range(0, 3).forEach(i -> assertThat(compiled.apply(X).floatValue()).isEqualTo(-1));
    return compiled.traceCount();
  }

  @Test
  void logbackLogsEveryCallAndFollowsItsLevel() {
    ch.qos.logback.classic.Logger logback =
        new ch.qos.logback.classic.LoggerContext().getLogger("test");
    ListAppender<ILoggingEvent> lines = new ListAppender<>();
    lines.start();
    logback.addAppender(lines);
    logback.setLevel(Level.INFO);
    org.slf4j.Logger log = logback;
    JitFunction<Tensor, Tensor> function =
        Context.getDefault()
            .jit(
                x -> {
                  log.info("{} of {} in {}", x.dtype(), x.shape(), 3);
                  if (log.isDebugEnabled()) {
                    log.debug("more");
                  }
                  return x.neg();
                });
    IntStream.range(0, 2).forEach(i -> assertThat(function.apply(X).floatValue()).isEqualTo(-1));
    assertThat(function.traceCount()).isEqualTo(1);
    logback.setLevel(Level.DEBUG);
    assertThat(function.apply(X).floatValue()).isEqualTo(-1);
    assertThat(lines.list)
        .map(ILoggingEvent::getFormattedMessage)
        .containsExactly("float32 of [] in 3", "float32 of [] in 3", "float32 of [] in 3", "more");
  }

  @Test
  void log4jLogsEveryCall() {
    List<String> lines = new ArrayList<>();
    try (LoggerContext loggers = new LoggerContext("test")) {
      AbstractAppender appender =
          new AbstractAppender("lines", null, null, false, Property.EMPTY_ARRAY) {
            @Override
            public void append(LogEvent event) {
              lines.add(event.getMessage().getFormattedMessage());
            }
          };
      appender.start();
      loggers.getLogger("test").addAppender(appender);
      loggers.getLogger("test").setAdditive(false);
      org.apache.logging.log4j.Logger log = loggers.getLogger("test");
      assertThat(
              tracesOfThreeCalls(
                  x -> {
                    log.error("step {}", 1);
                    return x.neg();
                  }))
          .isEqualTo(1);
    }
    assertThat(lines).containsExactly("step 1", "step 1", "step 1");
  }

  @Test
  void theJdksLoggerLogsEveryCallAndWhatPrecedesAFailure() {
    List<String> lines = new ArrayList<>();
    java.util.logging.Logger log = java.util.logging.Logger.getAnonymousLogger();
    log.setFilter(entry -> !lines.add(entry.getMessage()));
    assertThat(
            tracesOfThreeCalls(
                x -> {
                  log.severe("step");
                  return x.neg();
                }))
        .isEqualTo(1);
    assertThatThrownBy(
            () ->
                tracesOfThreeCalls(
                    x -> {
                      log.severe("last");
                      throw new IllegalStateException("no");
                    }))
        .hasMessage("no");
    assertThat(lines).containsExactly("step", "step", "step", "last");
  }

  @Test
  void aCounterCountsEveryCall() {
    Counter counter = new SimpleMeterRegistry().counter("calls");
    assertThat(
            tracesOfThreeCalls(
                x -> {
                  counter.increment(2);
                  return x.neg();
                }))
        .isEqualTo(1);
    assertThat(counter.count()).isEqualTo(6);
  }

  @Test
  void whatChangesFromCallToCallIsTracedAgain() {
    Counter counter = new SimpleMeterRegistry().counter("calls");
    int[] calls = {0};
    assertThat(
            tracesOfThreeCalls(
                x -> {
                  counter.increment(++calls[0]);
                  return x.neg();
                }))
        .isEqualTo(3);
    assertThat(counter.count()).isEqualTo(6);
  }
}
