package dev.pantograph.tracing.internal.function;

import static dev.pantograph.graph.internal.Errors.invalidArgument;

import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.internal.classfile.Members;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import dev.pantograph.tracing.internal.structure.Flattener;
import dev.pantograph.tracing.internal.structure.Place;
import dev.pantograph.tracing.internal.structure.Structure;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One call's arguments, taken apart into tensors and the key under which their trace is cached. */
public final class Arguments {
  /**
   * All that a trace depends on in its arguments.
   *
   * @param names the names that specs gave, by position
   */
  record Key(List<Structure> structures, List<ValueType> types, Map<Integer, String> names) {}

  private final Flattener flattener = new Flattener();
  private final Key key;

  public Arguments(Traceable function, @Nullable Object[] values) {
    List<Place> parameters = function.parameters();
    if (values.length != parameters.size()) {
      throw invalidArgument(
          "%s takes %d arguments, but got %d.", function.name(), parameters.size(), values.length);
    }
    List<Structure> structures = new ArrayList<>(values.length);
    for (int i = 0; i < values.length; i++) {
      structures.add(flattener.flatten(checked(values[i], parameters.get(i)), parameters.get(i)));
    }
    List<ValueType> types = new ArrayList<>();
    Map<Integer, String> names = new HashMap<>();
    for (Tensor tensor : flattener.tensors()) {
      TensorHandle handle = TensorHandle.unread(tensor);
      if (handle instanceof Placeholder placeholder && !placeholder.name().isEmpty()) {
        names.put(types.size(), placeholder.name());
      }
      types.add(Specs.widen(handle.exactType(), flattener.places().get(types.size())));
    }
    key = new Key(structures, types, names);
  }

  private static @Nullable Object checked(@Nullable Object value, Place parameter) {
    Class<?> type = parameter.rawType();
    if (!Members.accepts(type, value)) {
      throw invalidArgument(
          "'%s' must be a %s, not %s.",
          parameter.name(),
          type.getSimpleName(),
          value == null
              ? null
              : value instanceof Tensor ? "a Tensor" : "a " + value.getClass().getSimpleName());
    }
    return value;
  }

  public List<Tensor> tensors() {
    return flattener.tensors();
  }

  Key key() {
    return key;
  }

  List<Structure.ByIdentity> objects() {
    return flattener.objects();
  }

  String nameOf(int tensor) {
    return key.names().getOrDefault(tensor, flattener.places().get(tensor).name());
  }
}
