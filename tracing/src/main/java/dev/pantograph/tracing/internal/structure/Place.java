package dev.pantograph.tracing.internal.structure;

import dev.pantograph.tracing.Spec;
import dev.pantograph.tracing.internal.frame.RecordShape;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.Type;
import org.jspecify.annotations.Nullable;

/**
 * Where a value stands within an argument or a result, and what is declared for it there.
 *
 * @param key a parameter's or component's name, an index, or a map's key
 */
public record Place(@Nullable Place parent, Object key, Type type, @Nullable Spec spec) {
  public static final Place UNNAMED = new Place(null, "", Object.class, null);

  Place element(Object key) {
    Type[] arguments =
        type instanceof ParameterizedType generic
            ? generic.getActualTypeArguments()
            : new Type[] {Object.class};
    return new Place(
        this,
        key,
        rawType().isArray() ? rawType().getComponentType() : arguments[arguments.length - 1],
        null);
  }

  Place component(RecordShape.Component component) {
    return new Place(this, component, component.type(), component.spec());
  }

  public Class<?> rawType() {
    Type raw = type instanceof ParameterizedType generic ? generic.getRawType() : type;
    return raw instanceof Class<?> known ? known : Object.class;
  }

  /** The nearest declaration. */
  public @Nullable Spec effectiveSpec() {
    return spec != null || parent == null ? spec : parent.effectiveSpec();
  }

  /** The name in an export; empty if there is nothing to call it by. */
  public String name() {
    if (spec != null && !spec.name().isEmpty()) {
      return spec.name();
    }
    if (parent == null) {
      return key.toString();
    }
    // The components of a record that is the whole argument go by their own names.
    boolean standsAlone =
        key instanceof RecordShape.Component
            && parent.parent == null
            && (parent.spec == null || parent.spec.name().isEmpty());
    String prefix = standsAlone ? "" : parent.name();
    return !prefix.isEmpty() ? prefix + "_" + key : key instanceof Integer ? "" : key.toString();
  }
}
