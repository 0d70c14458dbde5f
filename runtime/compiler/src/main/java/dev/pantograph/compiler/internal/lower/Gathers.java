package dev.pantograph.compiler.internal.lower;

import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.nest.Failure;
import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.compiler.internal.view.Layout;
import dev.pantograph.compiler.internal.view.View;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.Slice;
import dev.pantograph.graph.internal.value.TensorType;
import java.util.List;
import java.util.function.ToLongFunction;

/**
 * Slices and gathers. Each is a view, after a task that checks whichever indices are not known to
 * be in range.
 */
record Gathers(Tasks tasks) {
  /**
   * The indices as int32s from {@code least} to {@code last}. If {@code least} is -1, lower ones
   * become that rather than fail.
   */
  View checked(View indices, int least, Size last, Failure failure) {
    if (last.isKnown() && tasks.ranges.of(indices).isWithin(least, last.value())) {
      return tasks.strided(tasks.cast(indices, DType.INT32));
    }
    Failure located = tasks.located(failure);
    List<Size> dims = indices.dims();
    return tasks.ranges.note(
        tasks.map(
            "check",
            DType.INT32,
            dims,
            List.of(indices),
            new Layout(last, List.of(), List.of()).broadcastTo(dims),
            (nest, operands) -> {
              Term given = operands.get(0);
              Term above = operands.get(1).cast(given.dtype()).lt(given);
              Term below = given.lt(given.like(0));
              nest.refuse(least < 0 ? above : above.or(below), given.cast(DType.INT64), located);
              return above.or(below).select(given.like(least), given).cast(DType.INT32);
            }),
        new Ranges.Interval(least, Integer.MAX_VALUE));
  }

  /** The type that a view has in some call. */
  static TensorType typeOf(View view, ToLongFunction<Size> sizes) {
    return TensorType.of(view.dtype(), view.dims().stream().mapToLong(sizes).toArray());
  }

  View checked(Gather op, View x, View indices) {
    return checked(
        indices,
        0,
        x.dims().get(op.axis()).plus(-1),
        (index, sizes) -> op.outOfRange(typeOf(x, sizes), index));
  }

  View gather(Gather op, View source, View indices) {
    int axis = op.axis();
    View x = source.looksUpAlong(axis) ? tasks.whole(source) : source;
    View picked = x.map(layout -> layout.without(axis));
    List<Size> picks = indices.dims().subList(op.batchDims(), indices.dims().size());
    for (int i = 0; i < picks.size(); i++) {
      picked = repeated(picked, axis + i, picks.get(i));
    }
    View spread = checked(op, x, indices);
    for (int i = op.batchDims(); i < picked.dims().size(); i++) {
      spread =
          i >= axis && i < axis + picks.size() ? spread : repeated(spread, i, picked.dims().get(i));
    }
    return picked.lookingUp(spread, x.layout().stride(axis));
  }

  private static View repeated(View view, int axis, Size size) {
    return view.map(layout -> layout.repeated(axis, size));
  }

  /**
   * {@code count} elements along an axis, from a scalar that is known only when the function runs.
   */
  View slice(View source, int axis, View begin, Size count) {
    View x = source.looksUpAlong(axis) ? tasks.whole(source) : source;
    View sliced = x.sliced(axis, Size.ZERO, count);
    return sliced.lookingUp(
        checked(
                begin,
                0,
                x.dims().get(axis).minus(count),
                (index, sizes) ->
                    Slice.outOfRange(typeOf(x, sizes), axis, index, sizes.applyAsLong(count)))
            .broadcastTo(sliced.dims()),
        x.layout().stride(axis));
  }
}
