package dev.pantograph.runtime.internal.context;

import static dev.pantograph.graph.internal.Errors.require;
import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.tracing.internal.classfile.ClassFiles;
import dev.pantograph.tracing.internal.classfile.Members;
import dev.pantograph.tracing.internal.classfile.Throwables;
import dev.pantograph.tracing.internal.function.Traceable;
import java.lang.invoke.MethodType;
import java.lang.reflect.Array;
import java.lang.reflect.Constructor;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The generated subclass of one user's class, in which each traced method calls its compiled
 * function.
 */
public final class TracedSubclass {
  private static final ClassValue<TracedSubclass> ALL =
      new ClassValue<>() {
        @Override
        protected TracedSubclass computeValue(Class<?> type) {
          return new TracedSubclass(type);
        }
      };

  private final List<Method> methods;
  private final Class<?> generated;

  private TracedSubclass(Class<?> type) {
    boolean extensible =
        !type.isInterface()
            && !type.isSealed()
            && (type.getModifiers() & (Modifier.FINAL | Modifier.ABSTRACT)) == 0;
    require(
        extensible,
        "instantiate needs a class that it can extend, but %s is final, sealed or abstract. Change"
            + " that, or use context.function.",
        type.getName());
    methods = TracedMethods.annotated(type);
    require(!methods.isEmpty(), "%s has no @Traced method.", type.getName());
    generated = SubclassEmitter.define(type, methods);
  }

  /**
   * One instance's way into one traced method. The constructor may call it, so it learns its
   * instance from the first call.
   */
  private static final class Stub implements BiFunction<Object, Object[], @Nullable Object> {
    private final Engine engine;
    private final Method method;
    private final AtomicReference<@Nullable CachedFunction> function = new AtomicReference<>();

    Stub(Engine engine, Method method) {
      this.engine = engine;
      this.method = method;
    }

    CachedFunction function(Object instance) {
      if (function.get() == null) {
        function.compareAndSet(null, new CachedFunction(engine, Traceable.of(method, instance)));
      }
      return requireNonNull(function.get());
    }

    @Override
    public @Nullable Object apply(Object instance, Object[] arguments) {
      return function(instance).invoke(arguments);
    }
  }

  public static <T> T instantiate(Engine engine, Class<T> type, @Nullable Object[] arguments) {
    TracedSubclass subclass = ALL.get(type);
    Class<?>[] parameters = constructorFor(type, arguments).getParameterTypes();
    List<Stub> stubs = new ArrayList<>();
    for (Method method : subclass.methods) {
      stubs.add(new Stub(engine, method));
    }
    try {
      Constructor<?> constructor =
          subclass.generated.getDeclaredConstructor(
              MethodType.methodType(void.class, List.class, parameters).parameterArray());
      List<@Nullable Object> values = new ArrayList<>(Arrays.asList(arguments));
      values.add(0, List.copyOf(stubs));
      return type.cast(ClassFiles.accessible(constructor).newInstance(values.toArray()));
    } catch (InvocationTargetException e) {
      throw Throwables.unchecked(e.getTargetException());
    } catch (ReflectiveOperationException e) {
      throw new PantographException(
          Code.INVALID_ARGUMENT,
          "the constructor of " + type.getName() + " is private, so a subclass cannot call it.",
          e);
    }
  }

  /** The most specific constructor that takes the arguments. */
  private static Constructor<?> constructorFor(Class<?> type, @Nullable Object[] arguments) {
    List<Constructor<?>> applicable =
        Stream.of(type.getDeclaredConstructors())
            .filter(
                constructor ->
                    constructor.getParameterCount() == arguments.length
                        && IntStream.range(0, arguments.length)
                            .allMatch(
                                i ->
                                    Members.accepts(
                                        constructor.getParameterTypes()[i], arguments[i])))
            .toList();
    if (applicable.size() == 1) {
      return applicable.get(0);
    }
    List<Constructor<?>> best =
        applicable.stream()
            .filter(
                constructor ->
                    applicable.stream().allMatch(other -> isAsSpecific(constructor, other)))
            .toList();
    require(
        best.size() == 1,
        "%s has %s constructor for the arguments %s.",
        type.getName(),
        applicable.isEmpty() ? "no" : "more than one",
        Stream.of(arguments)
            .map(argument -> argument == null ? null : argument.getClass().getSimpleName())
            .toList());
    return best.get(0);
  }

  private static boolean isAsSpecific(Constructor<?> constructor, Constructor<?> other) {
    return IntStream.range(0, constructor.getParameterCount())
        .allMatch(
            i -> {
              Class<?> own = constructor.getParameterTypes()[i];
              Class<?> theirs = other.getParameterTypes()[i];
              return own.isPrimitive()
                  ? Members.accepts(theirs, Array.get(Array.newInstance(own, 1), 0))
                  : theirs.isAssignableFrom(own);
            });
  }

  /** The class that the user wrote, whether or not an object came from {@link #instantiate}. */
  static Class<?> userClassOf(Object object) {
    return ClassFiles.isTracedSubclass(object.getClass())
        ? object.getClass().getSuperclass()
        : object.getClass();
  }

  /**
   * The function behind a traced method of an instantiated object; null for any other object or
   * method.
   */
  static @Nullable CachedFunction functionOf(Object object, Method method) {
    if (!ClassFiles.isTracedSubclass(object.getClass())) {
      return null;
    }
    try {
      List<?> stubs =
          (List<?>)
              ClassFiles.accessible(object.getClass().getDeclaredField(SubclassEmitter.STUBS))
                  .get(object);
      return stubs.stream()
          .map(Stub.class::cast)
          .filter(stub -> stub.method.equals(method))
          .findFirst()
          .map(stub -> stub.function(object))
          .orElse(null);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("a generated subclass has its stubs", e);
    }
  }
}
