package dev.pantograph.tracing.internal.control;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.internal.dispatch.Dispatch;
import dev.pantograph.tracing.internal.dispatch.ListHandle;
import dev.pantograph.tracing.internal.dispatch.Scope;
import dev.pantograph.tracing.internal.dispatch.SymbolicHandle;
import dev.pantograph.tracing.internal.dispatch.Trace;
import dev.pantograph.tracing.internal.frame.Frame;
import dev.pantograph.tracing.internal.frame.Paths;
import dev.pantograph.tracing.internal.frame.Symbol;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Joins the paths that several <em>sides</em> leave: the branches of a conditional, or the start of
 * a loop and the passes over its body. Frames at one position with one skeleton become one. A leaf
 * that differs between the sides becomes a <em>column</em>, which the op gives as a result.
 */
final class Merger {
  /** The paths at the end of a region; {@code trace} is null for those that are outside any. */
  record Side(Paths paths, @Nullable Trace trace) {}

  /**
   * A value for each side, or null where it will never be read. {@code place} is a slot and a leaf
   * within it.
   */
  private record Column(List<Integer> place, ValueType type, List<@Nullable Object> values) {}

  /**
   * The frames that become one: for each side, the leaves by place, or null if it has no such
   * frame.
   */
  private record Group(
      Frame model,
      List<@Nullable Map<List<Integer>, Object>> leaves,
      List<Object> flags,
      List<List<Object>> containers) {}

  /** A leaf of the result that is the value of a column. */
  private record Hole(int column) {}

  private final Stepper interpreter;
  private final List<Side> sides;
  private final @Nullable Tensor condition;
  private final boolean lenient;
  private final Map<List<Object>, Group> groups = new LinkedHashMap<>();
  private final List<Column> columns = new ArrayList<>();
  private final List<List<Object>> leaves = new ArrayList<>();
  private final List<Object> flags = new ArrayList<>();

  /** {@code condition} chooses the first of two sides; it is null for a loop. */
  Merger(Stepper interpreter, List<Side> sides, @Nullable Tensor condition, boolean lenient) {
    this.interpreter = interpreter;
    this.sides = List.copyOf(sides);
    this.condition = condition;
    this.lenient = lenient;
    for (int side = 0; side < sides.size(); side++) {
      for (Paths.Path path : sides.get(side).paths().all()) {
        add(side, path);
      }
    }
    for (Group group : groups.values()) {
      Set<List<Integer>> places =
          group.leaves().stream().filter(Objects::nonNull).findFirst().orElseThrow().keySet();
      leaves.add(
          places.stream()
              .map(
                  place ->
                      resolve(
                          place,
                          group.leaves().stream()
                              .<@Nullable Object>map(own -> own == null ? null : own.get(place))
                              .toList()))
              .toList());
      if (leaves.size() < groups.size()) {
        flags.add(resolve(List.of(-1, flags.size()), new ArrayList<>(group.flags())));
      }
    }
  }

  private void add(int side, Paths.Path path) {
    Frame frame = path.frame();
    List<Object> key = new ArrayList<>(List.of(frame.next, frame.monitors));
    Map<List<Integer>, Object> found = new LinkedHashMap<>();
    List<Object> containers = new ArrayList<>();
    for (int slot : frame.liveSlots()) {
      int first = found.size();
      FrameFlattener flattener =
          interpreter.flattener(
              lenient,
              leaf -> {
                found.put(List.of(slot, found.size() - first), leaf);
                return leaf;
              });
      flattener.walk(frame.slot(slot));
      key.add(flattener.skeleton);
      containers.addAll(flattener.containers);
    }
    Group group =
        groups.computeIfAbsent(
            key,
            absent ->
                new Group(
                    frame,
                    new ArrayList<>(Collections.nCopies(sides.size(), null)),
                    new ArrayList<>(Collections.nCopies(sides.size(), 0)),
                    new ArrayList<>()));
    group.leaves().set(side, found);
    group.flags().set(side, path.flag() == null ? (Object) 1 : new Symbol(path.flag()));
    group.containers().add(containers);
  }

  /** A leaf of the result: a value that is at hand outside the op, or else a hole. */
  private Object resolve(List<Integer> place, List<@Nullable Object> values) {
    List<Object> present = values.stream().filter(Objects::nonNull).toList();
    boolean outside =
        IntStream.range(0, sides.size())
            .noneMatch(side -> isWithin(sides.get(side).trace(), values.get(side)));
    if (outside && present.stream().distinct().count() == 1) {
      return present.get(0);
    }
    boolean bits = present.stream().allMatch(Merger::isBit);
    if (outside
        && condition != null
        && (present.get(0) instanceof Number || present.get(0) instanceof Symbol)) {
      Function<Object, Tensor> tensor = bits ? Symbol::truth : Symbol::number;
      return new Symbol(
          present.equals(List.of(1, 0))
              ? condition
              : present.equals(List.of(0, 1))
                  ? condition.not()
                  : Ops.where(
                      condition, tensor.apply(present.get(0)), tensor.apply(present.get(1))));
    }
    boolean logical =
        bits && (place.get(0) < 0 || present.stream().anyMatch(Symbol.class::isInstance));
    ValueType type =
        logical
            ? TensorType.of(DType.BOOL)
            : present.stream().map(Merger::typeOf).reduce(ValueType::join).orElseThrow();
    for (int i = 0; i < columns.size(); i++) {
      if (columns.get(i).place().equals(place)
          && columns.get(i).type().equals(type)
          && absorb(columns.get(i).values(), values)) {
        return new Hole(i);
      }
    }
    columns.add(new Column(place, type, new ArrayList<>(values)));
    return new Hole(columns.size() - 1);
  }

  /** Frames at different positions share a column if they agree wherever both exist. */
  private static boolean absorb(List<@Nullable Object> column, List<@Nullable Object> values) {
    boolean agree =
        IntStream.range(0, values.size())
            .allMatch(
                side ->
                    column.get(side) == null
                        || values.get(side) == null
                        || Objects.equals(column.get(side), values.get(side)));
    IntStream.range(0, values.size())
        .filter(side -> agree && column.get(side) == null)
        .forEach(side -> column.set(side, values.get(side)));
    return agree;
  }

  private static boolean isBit(Object leaf) {
    return leaf.equals(0)
        || leaf.equals(1)
        || (leaf instanceof Symbol symbol && symbol.isBoolean());
  }

  private static @Nullable Tensor tensorOf(@Nullable Object leaf) {
    return leaf instanceof Symbol symbol
        ? symbol.tensor()
        : leaf instanceof ListHandle list
            ? list.handle()
            : leaf instanceof Tensor tensor ? tensor : null;
  }

  private static boolean isWithin(@Nullable Trace region, @Nullable Object leaf) {
    return region != null && tensorOf(leaf) instanceof SymbolicHandle handle && region.made(handle);
  }

  private static ValueType typeOf(Object leaf) {
    return leaf instanceof Tensor tensor
        ? new TensorType(tensor.dtype(), tensor.shape())
        : leaf instanceof ListHandle list ? list.type() : TensorType.of(Symbol.dtypeOf(leaf));
  }

  List<ValueType> types() {
    return columns.stream().map(Column::type).toList();
  }

  /** Equal for two mergers whose results differ only in the values of their columns. */
  Object signature() {
    return List.of(List.copyOf(groups.keySet()), leaves, flags, types());
  }

  /** A frame for each path of the result, from one of the sides. */
  List<Frame> models() {
    return groups.values().stream().map(Group::model).toList();
  }

  /**
   * One side's value for each column, emitted into the current trace. {@code spare} serves where it
   * has none, if it is not empty.
   */
  List<Tensor> outputs(int side, List<Tensor> spare) {
    return IntStream.range(0, columns.size())
        .mapToObj(
            i -> {
              Object leaf = columns.get(i).values().get(side);
              ValueType type = columns.get(i).type();
              if (leaf instanceof Number || leaf instanceof Symbol) {
                return ((TensorType) type).dtype() == DType.BOOL
                    ? Symbol.truth(leaf)
                    : Symbol.number(leaf);
              }
              Tensor tensor = tensorOf(leaf);
              return tensor != null
                  ? tensor
                  : leaf == null && !spare.isEmpty()
                      ? spare.get(i)
                      : Dispatch.applyAll(
                              Scope.current().trace(),
                              List.of(),
                              (emitter, none) -> List.of(Numerics.placeholder(emitter, type)))
                          .get(0);
            })
        .toList();
  }

  /** The merged paths, given the value of each column. */
  Paths rebuild(List<Tensor> values) {
    List<Frame> frames = new ArrayList<>();
    for (Group group : groups.values()) {
      Iterator<Object> next = leaves.get(frames.size()).iterator();
      FrameFlattener flattener =
          interpreter.flattener(lenient, leaf -> filled(next.next(), leaf, values));
      Frame frame = group.model().copyAt(group.model().next);
      IntStream.of(frame.liveSlots())
          .forEach(slot -> frame.setSlot(slot, flattener.walk(frame.slot(slot))));
      freezeStandIns(
          Stream.concat(group.containers().stream(), Stream.of(flattener.containers)).toList());
      frames.add(frame);
    }
    return Paths.of(
        frames, flags.stream().map(flag -> Symbol.truth(filled(flag, 0, values))).toList());
  }

  private Object filled(Object leaf, Object model, List<Tensor> values) {
    if (!(leaf instanceof Hole hole)) {
      return leaf;
    }
    Tensor value = values.get(hole.column());
    interpreter.heap().markMerged(value);
    return model instanceof Tensor
        ? value
        : model instanceof ListHandle ? new ListHandle(value) : new Symbol(value);
  }

  /** Only a container that every side has is still the user's one object. */
  private void freezeStandIns(List<List<Object>> lists) {
    lists.stream()
        .flatMap(List::stream)
        .filter(
            container ->
                !lists.stream().allMatch(list -> list.stream().anyMatch(each -> each == container)))
        .forEach(
            container ->
                interpreter
                    .heap()
                    .freeze(container, "a branch or loop on a tensor may have replaced"));
  }
}
