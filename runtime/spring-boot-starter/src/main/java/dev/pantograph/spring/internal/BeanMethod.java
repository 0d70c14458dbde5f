package dev.pantograph.spring.internal;

import dev.pantograph.runtime.TracedFunction;
import java.util.concurrent.atomic.LongAdder;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A traced method of a bean's class, with the number of its calls and their total time. Its
 * function takes the bean first.
 */
record BeanMethod(String name, TracedFunction function, LongAdder calls, LongAdder nanos) {
  @Nullable Object call(Object bean, Object[] arguments) {
    long start = System.nanoTime();
    try {
      return function.call(Stream.concat(Stream.of(bean), Stream.of(arguments)).toArray());
    } finally {
      nanos.add(System.nanoTime() - start);
      calls.increment();
    }
  }
}
