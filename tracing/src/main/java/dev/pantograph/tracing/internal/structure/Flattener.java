package dev.pantograph.tracing.internal.structure;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import dev.pantograph.tracing.internal.bytecode.BytecodeInterpreter;
import dev.pantograph.tracing.internal.dispatch.ForeignType;
import dev.pantograph.tracing.internal.dispatch.ListHandle;
import dev.pantograph.tracing.internal.frame.RecordShape;
import dev.pantograph.tracing.internal.frame.Symbol;
import dev.pantograph.tracing.internal.guard.Snapshots;
import java.lang.reflect.Array;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Takes the tensors out of values, in a fixed order, and notes where each was. */
public final class Flattener {
  private static final Set<Class<?>> VALUE_CLASSES =
      Set.of(Shape.class, TensorSpec.class, DeviceName.class);

  private final List<Tensor> tensors = new ArrayList<>();
  private final List<Place> places = new ArrayList<>();
  private final List<Structure.ByIdentity> objects = new ArrayList<>();

  public List<Tensor> tensors() {
    return tensors;
  }

  public List<Place> places() {
    return places;
  }

  /** The objects that were neither tensors, constants nor containers. */
  public List<Structure.ByIdentity> objects() {
    return objects;
  }

  public Structure flatten(@Nullable Object value) {
    return flatten(value, Place.UNNAMED);
  }

  public Structure flatten(@Nullable Object value, Place place) {
    if (value instanceof Tensor tensor) {
      return hole(tensor, place, Structure.Hole.TENSOR);
    }
    if (value instanceof ListHandle list) {
      return hole(list.value(), place, Structure.Hole.LIST);
    }
    if (value instanceof Symbol symbol) {
      return hole(
          symbol.as(place.rawType()),
          place,
          new Structure.Primitive(symbol.primitiveFor(place.rawType())));
    }
    if (value == null
        || value instanceof Enum<?>
        || Snapshots.isValue(value)
        || VALUE_CLASSES.contains(value.getClass())) {
      return new Structure.Fixed(value);
    }
    if (value instanceof Map<?, ?> map) {
      return dictionary(map, place);
    }
    List<Structure> parts = new ArrayList<>();
    if (RecordShape.isRecord(value)) {
      for (RecordShape.Component component : RecordShape.of(value.getClass()).components()) {
        parts.add(
            flatten(
                actual(value, component.name(), RecordShape.read(value, component)),
                place.component(component)));
      }
      return new Structure.Sequence(value.getClass(), parts);
    }
    if (value.getClass().isArray()) {
      for (int i = 0; i < Array.getLength(value); i++) {
        parts.add(flatten(actual(value, i, Array.get(value, i)), place.element(i)));
      }
      return new Structure.Sequence(value.getClass(), parts);
    }
    if (value instanceof Collection<?> collection) {
      for (Object element : collection) {
        parts.add(flatten(element, place.element(parts.size())));
      }
      require(
          place
              .rawType()
              .isAssignableFrom(value instanceof Set<?> ? LinkedHashSet.class : ArrayList.class),
          "declare '%s' as a List or a Set, not as a %s.",
          place.name(),
          place.rawType().getSimpleName());
      return new Structure.Sequence(value instanceof Set<?> ? Set.class : List.class, parts);
    }
    ForeignType foreign = ForeignType.of(value.getClass());
    if (foreign != null) {
      return hole(foreign.toTensor(value), place, new Structure.Foreign(foreign));
    }
    Structure.ByIdentity object = new Structure.ByIdentity(value);
    objects.add(object);
    return object;
  }

  private Structure hole(Tensor tensor, Place place, Structure hole) {
    tensors.add(tensor);
    places.add(place);
    return hole;
  }

  /** While tracing, a primitive in a record or an array may only hold the place of a symbol. */
  private static @Nullable Object actual(Object owner, Object member, @Nullable Object stored) {
    BytecodeInterpreter interpreter =
        stored instanceof Tensor ? null : BytecodeInterpreter.active();
    Symbol symbol = interpreter == null ? null : interpreter.symbolAt(owner, member);
    return symbol != null ? symbol : stored;
  }

  private Structure dictionary(Map<?, ?> map, Place place) {
    require(
        place.rawType().isAssignableFrom(TreeMap.class),
        "declare '%s' as a Map, not as a %s.",
        place.name(),
        place.rawType().getSimpleName());
    Map<Object, @Nullable Object> sorted = new TreeMap<>();
    try {
      map.forEach(sorted::put);
    } catch (ClassCastException e) {
      throw new PantographException(
          Code.INVALID_ARGUMENT,
          "the keys of a map that is traced must be comparable, such as strings, numbers or enums.",
          e);
    }
    SortedMap<Object, Structure> parts = new TreeMap<>();
    sorted.forEach((key, element) -> parts.put(key, flatten(element, place.element(key))));
    return new Structure.Dictionary(parts);
  }

  /** The tensors, with each variable read. */
  public List<Tensor> values() {
    return tensors.stream()
        .map(tensor -> tensor instanceof Variable variable ? variable.read() : tensor)
        .toList();
  }

  /** Fills a structure that was taken from a {@code T}. */
  @SuppressWarnings({
    "unchecked",
    "TypeParameterUnusedInFormals",
    "NullAway"
  }) // It is null only if the T was.
  public static <T> T rebuild(Structure structure, List<? extends Tensor> tensors) {
    return (T) structure.rebuild(tensors.iterator());
  }
}
