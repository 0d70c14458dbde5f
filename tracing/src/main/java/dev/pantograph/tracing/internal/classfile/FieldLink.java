package dev.pantograph.tracing.internal.classfile;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import org.jspecify.annotations.Nullable;

/**
 * A field as some class sees it. Links to the same field are equal. The owner is null for a static
 * field.
 */
public final class FieldLink {
  private final Field field;
  private final VarHandle handle;
  private final boolean reflective;

  public FieldLink(Field field, VarHandle handle) {
    this.field = field;
    this.handle = handle;
    this.reflective = field.trySetAccessible();
  }

  /** For a field that reflection may open. */
  public static FieldLink of(Field field) {
    try {
      return new FieldLink(
          field,
          MethodHandles.privateLookupIn(field.getDeclaringClass(), MethodHandles.lookup())
              .unreflectVarHandle(ClassFiles.accessible(field)));
    } catch (IllegalAccessException e) {
      throw new LinkageError("an open field cannot be linked", e);
    }
  }

  public Class<?> type() {
    return field.getType();
  }

  public boolean isFinal() {
    return Modifier.isFinal(field.getModifiers());
  }

  public boolean isStatic() {
    return Modifier.isStatic(field.getModifiers());
  }

  public boolean belongsTo(Object object) {
    return !isStatic() && field.getDeclaringClass().isInstance(object);
  }

  public String name() {
    return field.getName();
  }

  /**
   * Guards read on every call, and reflection is several times as fast as a handle that is no
   * constant.
   */
  public @Nullable Object get(@Nullable Object owner) {
    return reflective
        ? Members.read(field, owner)
        : owner == null ? handle.getVolatile() : handle.getVolatile(owner);
  }

  public void set(@Nullable Object owner, @Nullable Object value) {
    if (owner == null) {
      handle.setVolatile(value);
    } else {
      handle.setVolatile(owner, value);
    }
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof FieldLink that && field.equals(that.field);
  }

  @Override
  public int hashCode() {
    return field.hashCode();
  }

  @Override
  public String toString() {
    return "field " + field.getDeclaringClass().getSimpleName() + "." + field.getName();
  }
}
