package dev.pantograph.spring.internal;

import static java.util.Objects.requireNonNull;

import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.internal.context.SharedMethod;
import dev.pantograph.tracing.Traced;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.autoproxy.AbstractBeanFactoryAwareAdvisingPostProcessor;
import org.springframework.aop.support.AopUtils;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.aop.support.annotation.AnnotationMatchingPointcut;
import org.springframework.core.annotation.AnnotatedElementUtils;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * Puts a proxy in front of each bean that has traced methods. Its advice comes last, so that any
 * other, such as a transaction's, still runs on every call.
 */
final class TracedBeans extends AbstractBeanFactoryAwareAdvisingPostProcessor {
  private final Supplier<Context> context;
  private final Map<Method, BeanMethod> methods = new ConcurrentHashMap<>();
  private final List<Consumer<BeanMethod>> listeners = new ArrayList<>();

  TracedBeans(Supplier<Context> context, boolean eager) {
    this.context = context;
    setProxyTargetClass(true);
    MethodInterceptor advice = this::call;
    advisor =
        eager
            ? null
            : new DefaultPointcutAdvisor(
                new AnnotationMatchingPointcut(null, Traced.class, true), advice);
  }

  /** For the methods that have been called, and then for each at its first call. */
  synchronized void onEachMethod(Consumer<BeanMethod> listener) {
    methods.values().forEach(listener);
    listeners.add(listener);
  }

  /**
   * No proxy can stand in for a final class. Such a class, like a final or a static method, needs
   * the weaver.
   */
  @Override
  protected boolean isEligible(Class<?> type) {
    if (!super.isEligible(type)) {
      return false;
    }
    boolean isFinal =
        Modifier.isFinal(type.getModifiers())
            || Stream.of(ReflectionUtils.getUniqueDeclaredMethods(ClassUtils.getUserClass(type)))
                .anyMatch(
                    method ->
                        Modifier.isFinal(method.getModifiers())
                            && AnnotatedElementUtils.hasAnnotation(method, Traced.class));
    if (isFinal) {
      System.getLogger("dev.pantograph")
          .log(
              System.Logger.Level.WARNING,
              type.getName()
                  + " or one of its @Traced methods is final, so its methods run eagerly unless"
                  + " pantograph-weaver has changed the class.");
    }
    return !isFinal;
  }

  private @Nullable Object call(MethodInvocation invocation) throws Throwable {
    if (!SharedMethod.compiles()) {
      return invocation.proceed();
    }
    Object bean = requireNonNull(invocation.getThis());
    Method method = AopUtils.getMostSpecificMethod(invocation.getMethod(), bean.getClass());
    BeanMethod known = methods.get(method);
    return (known != null ? known : add(method)).call(bean, invocation.getArguments());
  }

  private BeanMethod add(Method method) {
    BeanMethod added =
        new BeanMethod(
            method.getDeclaringClass().getSimpleName() + "." + method.getName(),
            context.get().call(new SharedMethod(method)::function),
            new LongAdder(),
            new LongAdder());
    synchronized (this) {
      BeanMethod earlier = methods.putIfAbsent(method, added);
      if (earlier != null) {
        return earlier;
      }
      listeners.forEach(listener -> listener.accept(added));
      return added;
    }
  }
}
