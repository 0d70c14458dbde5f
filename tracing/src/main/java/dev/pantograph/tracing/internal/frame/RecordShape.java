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
import java.lang.reflect.Modifier;
import java.lang.reflect.Type;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * How to take one record class apart and put it together. A Kotlin data class of nothing but its
 * {@code val} parameters counts as a record.
 */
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

  private static final ClassValue<Boolean> DESCRIBED =
      new ClassValue<>() {
        @Override
        protected Boolean computeValue(Class<?> type) {
          return type.isRecord() || (ClassFiles.isUsers(type) && isDataClass(type));
        }
      };

  private final List<Component> components = new ArrayList<>();
  private final Constructor<?> constructor;
  private final boolean onlyStores;

  private RecordShape(Class<?> type) {
    List<Field> fields = fieldsOf(type);
    try {
      constructor =
          ClassFiles.accessible(
              type.getDeclaredConstructor(
                  fields.stream().map(Field::getType).toArray(Class<?>[]::new)));
    } catch (NoSuchMethodException e) {
      throw new LinkageError("a record has a canonical constructor", e);
    }
    onlyStores = ClassFiles.onlyStores(constructor);
    for (Field field : fields) {
      int index = components.size();
      Spec spec =
          type.isRecord()
              ? type.getRecordComponents()[index].getAnnotation(Spec.class)
              : constructor.getParameters()[index].getAnnotation(Spec.class);
      components.add(
          new Component(
              field.getName(), field.getGenericType(), spec, ClassFiles.accessible(field)));
    }
  }

  /** Whether a class is a record, or a data class that counts as one. */
  public static boolean describes(Class<?> type) {
    return DESCRIBED.get(type);
  }

  public static boolean isRecord(@Nullable Object value) {
    return value instanceof Record || (value != null && describes(value.getClass()));
  }

  /** In the order of their declarations. */
  private static List<Field> fieldsOf(Class<?> type) {
    return Stream.of(type.getDeclaredFields())
        .filter(field -> !Modifier.isStatic(field.getModifiers()))
        .toList();
  }

  private static boolean isDataClass(Class<?> type) {
    if (Stream.of(type.getDeclaredAnnotations())
        .noneMatch(annotation -> annotation.annotationType().getName().equals("kotlin.Metadata"))) {
      return false;
    }
    List<Field> fields = fieldsOf(type);
    Object[] types = fields.stream().map(Field::getType).toArray();
    return type.getSuperclass() == Object.class
        && fields.stream().allMatch(field -> Modifier.isFinal(field.getModifiers()))
        && Stream.of(type.getDeclaredMethods())
            .anyMatch(method -> method.getName().equals("component1"))
        && Stream.of(type.getDeclaredMethods())
            .anyMatch(
                method ->
                    method.getName().equals("copy")
                        && Arrays.equals(method.getParameterTypes(), types))
        && Stream.of(type.getDeclaredConstructors())
            .anyMatch(constructor -> Arrays.equals(constructor.getParameterTypes(), types));
  }

  /** Whether its constructor does nothing but store its arguments. */
  public boolean onlyStores() {
    return onlyStores;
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
