package dev.pantograph.spring.internal;

import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.internal.context.SharedMethod;
import io.micrometer.core.instrument.binder.MeterBinder;
import org.springframework.beans.factory.ObjectProvider;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnClass;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;
import org.springframework.core.env.Environment;

/** Gives an application a context, and compiles its beans' traced methods on that. */
@AutoConfiguration
public class PantographAutoConfiguration {
  /** Spring closes it. */
  @Bean
  @ConditionalOnMissingBean
  Context pantographContext() {
    return Context.create();
  }

  @Bean
  static TracedBeans pantographTracedBeans(
      ObjectProvider<Context> context, Environment environment) {
    return new TracedBeans(
        context::getObject, environment.getProperty(SharedMethod.EAGER, Boolean.class, false));
  }

  /** Spring Boot's actuator binds these to its registries. */
  @Configuration(proxyBeanMethods = false)
  @ConditionalOnClass(MeterBinder.class)
  static class Metrics {
    @Bean
    MeterBinder pantographMeters(TracedBeans beans) {
      return registry -> beans.onEachMethod(method -> Meters.register(method, registry));
    }
  }
}
