package dev.pantograph.springtest;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.pantograph.runtime.Context;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Spec;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Traced;
import dev.pantograph.tracing.Variable;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.MeterBinder;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import org.junit.jupiter.api.Test;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.stereotype.Service;

class StarterTest {
  /** A bean as an application would write it. */
  @Service
  static class Scorer {
    final Variable weight = Variable.of(Tensor.scalar(2f));

    @Traced
    Tensor score(@Spec(shape = {-1}) Tensor x) {
      return x.mul(weight);
    }

    void reweigh(float value) {
      weight.assign(Tensor.scalar(value));
    }
  }

  @EnableAutoConfiguration
  static class Application {}

  private static ConfigurableApplicationContext start(String option) {
    return SpringApplication.run(
        new Class<?>[] {Application.class, Scorer.class},
        new String[] {"--spring.main.banner-mode=off", "--logging.level.root=warn", option});
  }

  @Test
  void aBeanRunsCompiledOnTheContextBeanAndHasMeters() {
    Context context;
    try (ConfigurableApplicationContext application = start("--pantograph.eager=false")) {
      context = application.getBean(Context.class);
      MeterRegistry registry = new SimpleMeterRegistry();
      application.getBean(MeterBinder.class).bindTo(registry);
      Scorer scorer = application.getBean(Scorer.class);
      assertThat(scorer.score(Ops.ones(3)).sum().floatValue()).isEqualTo(6);
      scorer.reweigh(5);
      assertThat(scorer.score(Ops.ones(4)).sum().floatValue()).isEqualTo(20);
      assertThat(context.functionNames()).singleElement().asString().startsWith("score");
      assertThat(
              registry
                  .get("pantograph.traces")
                  .tag("method", "Scorer.score")
                  .functionCounter()
                  .count())
          .isEqualTo(1);
      assertThat(registry.get("pantograph.compilations").functionCounter().count()).isPositive();
      assertThat(registry.get("pantograph.calls").functionTimer().count()).isEqualTo(2);
    }
    assertThatThrownBy(context::devices).hasMessageContaining("closed");
  }

  @Test
  void aPropertyMakesBeansEager() {
    try (ConfigurableApplicationContext application = start("--pantograph.eager=true")) {
      assertThat(application.getBean(Scorer.class).score(Ops.ones(3)).sum().floatValue())
          .isEqualTo(6);
      assertThat(application.getBean(Context.class).functionNames()).isEmpty();
    }
  }
}
