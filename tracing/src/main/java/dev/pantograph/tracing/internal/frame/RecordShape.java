package dev.pantograph.tracing.internal.frame;

import static dev.pantograph.graph.internal.Errors.unimplemented;

import dev.pantograph.tracing.Spec;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.internal.classfile.ClassFiles;
import dev.pantograph.tracing.internal.classfile.Members;
import dev.pantograph.tracing.internal.classfile.Throwables;
import dev.pantograph.tracing.internal.dispatch.SourceLines;
import java.lang.invoke.MethodType;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.RecordComponent;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** How to take one record class apart and put it together. */
public final class RecordShape {
  /** One component. */
  public record Component(String name, Type type, @Nullable Spec spec, Field field) {
    @Override
    public String toString() {
      return name;
    }
  }

  private static final ClassValue<RecordShape> ALL =
      new ClassValue<>() {
        @Override
        protected RecordShape computeValue(Class<?> type) {
          return new RecordShape(type);
        }
      };

  private final List<Component> components = new ArrayList<>();
  private final Constructor<?> constructor;
  private final boolean onlyStores;

  private RecordShape(Class<?> type) {
    onlyStores = ClassFiles.onlyStores(type);
    try {
      for (RecordComponent component : type.getRecordComponents()) {
        Field field = ClassFiles.accessible(type.getDeclaredField(component.getName()));
        components.add(
            new Component(
                component.getName(),
                component.getGenericType(),
                component.getAnnotation(Spec.class),
                field));
      }
      constructor =
          ClassFiles.accessible(
              type.getDeclaredConstructor(
                  Stream.of(type.getRecordComponents())
                      .map(RecordComponent::getType)
                      .toArray(Class<?>[]::new)));
    } catch (NoSuchFieldException | NoSuchMethodException e) {
      throw new LinkageError(
          "a record has a field for each component, and a canonical constructor", e);
    }
  }

  public static RecordShape of(Class<?> type) {
    return ALL.get(type);
  }

  public List<Component> components() {
    return components;
  }

  public static @Nullable Object read(Object record, Component component) {
    return Members.read(component.field(), record);
  }

  public boolean isCanonical(MethodType type) {
    return Arrays.equals(type.parameterArray(), constructor.getParameterTypes());
  }

  /**
   * Throws if the constructor changes a tensor, which would happen once more each time that the
   * record is put together.
   */
  public Object construct(List<@Nullable Object> values) {
    Object record = newInstance(values);
    for (int i = 0; !onlyStores && i < values.size(); i++) {
      if (values.get(i) instanceof Tensor && read(record, components.get(i)) != values.get(i)) {
        throw SourceLines.locate(
            unimplemented(
                "the constructor of %s replaces its tensor '%s', so the record cannot be rebuilt."
                    + " Do that in a factory method.",
                this, components.get(i)));
      }
    }
    return record;
  }

  private Object newInstance(List<@Nullable Object> values) {
    try {
      return constructor.newInstance(values.toArray());
    } catch (InvocationTargetException e) {
      throw Throwables.unchecked(e.getTargetException());
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("the constructor was made accessible", e);
    }
  }

  @Override
  public String toString() {
    return constructor.getDeclaringClass().getSimpleName();
  }
}
