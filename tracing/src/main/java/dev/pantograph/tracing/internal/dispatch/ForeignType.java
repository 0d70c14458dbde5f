package dev.pantograph.tracing.internal.dispatch;

import dev.pantograph.tracing.Tensor;
import java.util.List;
import java.util.ServiceLoader;
import org.jspecify.annotations.Nullable;

/**
 * Another library's array class, which traced functions take and give as if it were a tensor. It is
 * found through {@link ServiceLoader}.
 */
public interface ForeignType {
  boolean includes(Class<?> type);

  /** Copies an array, or unwraps a stand-in. */
  Tensor toTensor(Object array);

  /** Copies a tensor that has a value, and gives a stand-in for any other. */
  Object fromTensor(Tensor tensor);

  /** An array that only wraps a tensor. */
  Object standIn(Tensor tensor);

  static @Nullable ForeignType of(Class<?> type) {
    final class Known {
      static final List<ForeignType> ALL =
          ServiceLoader.load(ForeignType.class, ForeignType.class.getClassLoader()).stream()
              .map(ServiceLoader.Provider::get)
              .toList();
    }
    for (ForeignType foreign : Known.ALL) {
      if (foreign.includes(type)) {
        return foreign;
      }
    }
    return null;
  }
}
