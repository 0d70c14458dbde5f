package dev.pantograph.tracing.internal.structure;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.internal.dispatch.ForeignType;
import dev.pantograph.tracing.internal.frame.RecordShape;
import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/**
 * Builds values of declared types out of a flat run of tensors: the reverse of flattening, with no
 * value to go by.
 */
public final class Assembler {
  private final int count;
  private final BiFunction<Integer, Place, Tensor> source;
  private int used;

  /** {@code source} gives each of {@code count} tensors, knowing the place that it is for. */
  public Assembler(int count, BiFunction<Integer, Place, Tensor> source) {
    this.count = count;
    this.source = source;
  }

  public int used() {
    return used;
  }

  /** A list or an array takes all the tensors that are left. */
  public Object assemble(Place place) {
    Class<?> type = place.rawType();
    if (Tensor.class.isAssignableFrom(type) || type == Object.class) {
      return source.apply(used++, place);
    }
    ForeignType foreign = type.isInterface() && type != List.class ? ForeignType.of(type) : null;
    if (foreign != null) {
      return foreign.standIn(source.apply(used++, place));
    }
    List<@Nullable Object> parts = new ArrayList<>();
    if (RecordShape.describes(type)) {
      RecordShape shape = RecordShape.of(type);
      shape.components().forEach(component -> parts.add(assemble(place.component(component))));
      return shape.construct(parts);
    }
    require(
        type == List.class || Object[].class.isAssignableFrom(type),
        "'%s' is a %s, which cannot be made from tensors. Pass whole arguments instead.",
        place.name(),
        type.getSimpleName());
    while (used < count) {
      int before = used;
      parts.add(assemble(place.element(parts.size())));
      require(
          used > before,
          "the elements of '%s' hold no tensors. Pass whole arguments instead.",
          place.name());
    }
    return type.isArray()
        ? parts.toArray((Object[]) Array.newInstance(type.getComponentType(), 0))
        : parts;
  }
}
