package dev.pantograph.compiler.internal.lower;

import dev.pantograph.compiler.internal.kernel.Array;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.nest.Failure;
import dev.pantograph.compiler.internal.plan.Fuser;
import dev.pantograph.compiler.internal.plan.Group;
import dev.pantograph.compiler.internal.plan.Pipelines;
import dev.pantograph.compiler.internal.plan.Target;
import dev.pantograph.compiler.internal.plan.Task;
import dev.pantograph.compiler.internal.plan.Work;
import dev.pantograph.compiler.internal.shape.Unpredictable;
import dev.pantograph.compiler.internal.size.Conditions;
import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.compiler.internal.view.Buffers;
import dev.pantograph.compiler.internal.view.Layout;
import dev.pantograph.compiler.internal.view.View;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.Limits;
import dev.pantograph.graph.internal.interpreter.ScalarMath;
import dev.pantograph.graph.internal.ir.GraphPrinter;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Cast;
import dev.pantograph.graph.internal.op.Elementwise;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Opaque;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The tasks of a region in the making, and the kinds of them that every family of ops is built
 * from.
 */
final class Tasks {
  private static final Work.Formula COPY = (nest, operands) -> operands.get(0);

  /** What all regions of a plan share. */
  record Shared(Target target, Buffers buffers, Conditions conditions, Ranges ranges) {}

  final Shared shared;
  final Target target;
  final Ranges ranges;
  final Arithmetic arithmetic;
  final List<Task> all = new ArrayList<>();
  private final Map<View, View> copies = new HashMap<>();

  /** Where the tasks that are added next come from. */
  Site site = Site.NONE;

  Tasks(Shared shared) {
    this.shared = shared;
    this.target = shared.target();
    this.ranges = shared.ranges();
    this.arithmetic = new Arithmetic(target);
  }

  Buffer buffer(DType dtype, List<Size> dims) {
    Buffer buffer = shared.buffers().tensor(dtype, dims);
    if (!buffer.type().isStatic()) {
      Unpredictable.unless(shared.conditions().isWithin(buffer.size(), 0, Limits.MAX_LENGTH));
    }
    return buffer;
  }

  /** Adds a task with one output and no effect, and gives that output. */
  View add(String name, Work work, List<View> inputs, Buffer output) {
    all.add(new Task(name, work, site, false, inputs, List.of(output)));
    return View.whole(output);
  }

  /** One of two ways to make a tensor, by a boolean. {@code used} is all that they read. */
  View choose(
      View condition,
      List<View> used,
      Function<Tasks, View> whenTrue,
      Function<Tasks, View> whenFalse) {
    List<Work.Block> blocks =
        Stream.of(whenTrue, whenFalse)
            .map(
                way -> {
                  Tasks inner = new Tasks(shared);
                  inner.site = site;
                  return inner.finish(List.of(inner.whole(way.apply(inner))));
                })
            .toList();
    View result = blocks.get(0).results().get(0);
    return add(
        "if",
        new Work.Branch(blocks),
        Stream.concat(Stream.of(condition), used.stream()).toList(),
        buffer(result.dtype(), result.dims()));
  }

  /**
   * Fuses the tasks. The results are whole views. A tensor that is too large is refused only if it
   * is needed.
   */
  Work.Block finish(List<View> results) {
    List<Group> groups = Fuser.fuse(all, results, target, shared.conditions());
    for (Group group : groups) {
      for (Task task : group.tasks()) {
        for (Buffer output : task.outputs()) {
          if (output.type() instanceof TensorType type && type.isStatic()) {
            HostArray.sizeOf(type);
          }
        }
      }
    }
    return new Work.Block(Pipelines.form(groups, results, target, shared.buffers()), results);
  }

  /** A failure that names the place where the current op was written. */
  Failure located(Failure failure) {
    Site where = site;
    return (detail, sizes) -> where.locate(failure.explain(detail, sizes));
  }

  /** The inputs are broadcast to the result's axes. */
  View map(String name, DType dtype, List<Size> dims, List<View> inputs, Work.Formula formula) {
    return map(name, dtype, dims, inputs, null, formula);
  }

  View map(
      String name,
      DType dtype,
      List<Size> dims,
      List<View> inputs,
      @Nullable Layout counted,
      Work.Formula formula) {
    List<View> operands = new ArrayList<>(inputs);
    operands.replaceAll(input -> readable(input.broadcastTo(dims)));
    return add(
        name,
        new Work.Pointwise(formula, Layout.dense(dims), null, counted),
        operands,
        buffer(dtype, dims));
  }

  View apply(Elementwise op, DType result, List<Size> dims, List<View> inputs) {
    View last = inputs.get(inputs.size() - 1);
    Failure failure =
        op instanceof Binary binary && ranges.mayFail(binary, last)
            ? located(
                (detail, sizes) ->
                    op == Binary.POW
                        ? ScalarMath.negativePower(detail)
                        : ScalarMath.divisionByZero())
            : null;
    return ranges.note(
        map(
            nameOf(op),
            result,
            dims,
            inputs,
            (nest, operands) -> {
              if (failure == null) {
                return arithmetic.apply(op, last.dtype(), operands);
              }
              Term right = operands.get(1);
              Term bad = op == Binary.POW ? right.lt(right.like(0)) : right.eq(right.like(0));
              nest.refuse(bad, right.cast(DType.INT64), failure);
              return arithmetic.apply(
                  op, last.dtype(), List.of(operands.get(0), bad.select(right.like(1), right)));
            }),
        ranges.after(op, inputs));
  }

  static String nameOf(Op op) {
    String name =
        op instanceof Enum<?> || op instanceof Opaque
            ? GraphPrinter.name(op)
            : op.getClass().getSimpleName();
    return Character.toLowerCase(name.charAt(0)) + name.substring(1);
  }

  /** Arithmetic on views of the same axes. */
  View apply(Binary op, View a, View b) {
    return apply(op, a.dtype(), a.dims(), List.of(a, b));
  }

  View cast(View x, DType dtype) {
    return x.dtype() == dtype ? x : apply(new Cast(dtype), dtype, x.dims(), List.of(x));
  }

  /** Narrow dtypes are combined in 32 bits, and rounded or wrapped once. */
  View reduce(Reduction kind, View x, List<Integer> axes, List<Size> dims) {
    if (axes.stream().allMatch(axis -> x.dims().get(axis).is(1))) {
      return reshaped(x, dims);
    }
    DType stored = x.dtype();
    UnaryOperator<Term> ordered =
        value ->
            kind == Reduction.MAX || kind == Reduction.MIN
                ? Arithmetic.ordered(value, stored)
                : value;
    List<Size> kept = new ArrayList<>(x.dims());
    axes.forEach(axis -> kept.set(axis, Size.ONE));
    View totals =
        add(
            kind.name().toLowerCase(Locale.ROOT),
            new Work.Pointwise(
                (nest, operands) -> ordered.apply(operands.get(0)),
                Layout.dense(kept).broadcastTo(x.dims()),
                kind,
                null),
            List.of(readable(x)),
            buffer(Array.loaded(stored), dims));
    return totals.dtype() == stored
        ? ranges.note(
            totals,
            kind == Reduction.MAX || kind == Reduction.MIN ? ranges.of(x) : Ranges.Interval.ANY)
        : map(
            "cast",
            stored,
            dims,
            List.of(totals),
            (nest, operands) -> ordered.apply(operands.get(0)).narrowed(stored));
  }

  /** Copies a view into a part of a buffer. */
  void place(View x, Buffer output, Layout part) {
    add("copy", new Work.Pointwise(COPY, part, null, null), List.of(readable(x)), output);
  }

  /**
   * A view that is slow to read and that repeats is copied first. So is a transpose, where that
   * takes a kernel of its own.
   */
  private View readable(View view) {
    View squeezed = view.map(Layout::squeezed);
    if (squeezed.dims().isEmpty() || !squeezed.skips(-1)) {
      return view;
    }
    View once = view;
    for (int axis = 0; axis < view.dims().size(); axis++) {
      once = view.moves(axis) ? once : once.sliced(axis, Size.ZERO, Size.ONE);
    }
    return once.dims().equals(view.dims()) && !(target.hasWorkGroups() && Task.transposes(view))
        ? view
        : whole(once).broadcastTo(view.dims());
  }

  View reshaped(View view, List<Size> dims) {
    View direct = view.reshaped(dims);
    return direct != null ? direct : View.of(whole(view).buffer(), Layout.dense(dims));
  }

  View whole(View view) {
    return view.isWhole() ? view : copies.computeIfAbsent(view, this::copy);
  }

  /** With a plain stride along each axis. */
  View strided(View view) {
    return view.lookups().isEmpty() ? view : whole(view);
  }

  View copy(View view) {
    return ranges.note(
        add(
            "copy",
            new Work.Pointwise(COPY, Layout.dense(view.dims()), null, null),
            List.of(view),
            buffer(view.dtype(), view.dims())),
        ranges.of(view));
  }
}
