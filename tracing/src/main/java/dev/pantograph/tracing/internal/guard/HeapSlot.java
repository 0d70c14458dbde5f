package dev.pantograph.tracing.internal.guard;

import dev.pantograph.tracing.internal.classfile.FieldLink;
import java.lang.ref.WeakReference;
import java.lang.reflect.Array;
import org.jspecify.annotations.Nullable;

/** A field, an array element, or what a query answers. It does not keep its owner alive. */
final class HeapSlot {
  private final @Nullable WeakReference<Object> owner;

  /** A {@link FieldLink}, a {@link Query}, or an index. */
  private final Object member;

  HeapSlot(@Nullable Object owner, Object member) {
    this.owner = owner == null ? null : new WeakReference<>(owner);
    this.member = member;
  }

  /**
   * The value now; {@code otherwise} if the owner is gone, in which case nothing can have changed
   * it.
   */
  @Nullable Object read(@Nullable Object otherwise) {
    Object object = owner == null ? null : owner.get();
    if (owner != null && object == null) {
      return otherwise;
    }
    return member instanceof FieldLink field
        ? field.get(object)
        : member instanceof Query query ? query.ask(object) : Array.get(object, (Integer) member);
  }

  @Override
  public String toString() {
    return member instanceof Integer ? "element " + member + " of an array" : member.toString();
  }
}
