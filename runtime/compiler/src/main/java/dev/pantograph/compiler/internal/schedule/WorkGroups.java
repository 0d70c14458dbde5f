package dev.pantograph.compiler.internal.schedule;

import static java.util.Objects.requireNonNull;

import dev.pantograph.compiler.internal.kernel.Array;
import dev.pantograph.compiler.internal.kernel.Stmt;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.nest.Launch;
import dev.pantograph.compiler.internal.nest.LaunchWriter;
import dev.pantograph.compiler.internal.nest.Line;
import dev.pantograph.compiler.internal.nest.Nest;
import dev.pantograph.compiler.internal.nest.NestWriter;
import dev.pantograph.compiler.internal.plan.Target;
import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.compiler.internal.view.Buffers;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Reduction;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.BiConsumer;
import java.util.function.IntPredicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A nest for a GPU. Without a reduction, each work item takes one point. With one, the axes that
 * are kept make the rows, and those that are reduced the columns, which a row's team shares. A nest
 * that works by rows keeps them in registers between its folds.
 */
public final class WorkGroups {
  /**
   * The fewest and the most columns for one work item: enough to pay for the tree, and few enough
   * for an accurate sum.
   */
  private static final int MIN_SERIAL = 16;

  private static final int MAX_SERIAL = 4096;

  /** The fewest elements of a row that a work item keeps. */
  private static final int MIN_KEPT = 4;

  private final Nest nest;
  private final Target target;
  private final Extents extents;
  private final LaunchWriter code = new LaunchWriter();
  private final Map<Term.Var, Term> values = new HashMap<>();
  private final Map<DType, Array> shared = new EnumMap<>(DType.class);

  /** The axes that teams share. */
  private final IntPredicate reduced;

  private WorkGroups(Nest nest, Target target) {
    this.nest = nest;
    this.target = target;
    this.extents = new Extents(nest);
    List<Line.Accumulate> totals = nest.lines(Line.Accumulate.class);
    reduced =
        axis ->
            nest.byRow()
                ? axis == nest.dims().size() - 1
                : !totals.isEmpty() && !totals.get(0).view().moves(axis);
  }

  static List<Launch> schedule(Nest nest, Target target, Buffers buffers) {
    WorkGroups groups = new WorkGroups(nest, target);
    if (nest.byRow()) {
      return List.of(groups.byRow());
    }
    if (!nest.lines(Line.Accumulate.class).isEmpty()) {
      return groups.reduction(buffers);
    }
    return List.of(
        Transposition.suits(nest)
            ? Transposition.schedule(nest, target.groupSize())
            : groups.pointwise(null));
  }

  /**
   * A product's epilogue, with a work item for each point. The kernel's first scalar stands for the
   * product's element, and has no size.
   */
  public static Launch epilogue(Nest nest, Buffer product, Target target) {
    return new WorkGroups(nest, target).pointwise(product);
  }

  private Launch pointwise(@Nullable Buffer given) {
    Term element = given == null ? Term.of(0) : code.scalarArgument(Array.loaded(given.dtype()));
    code.forEachItem(
        item -> {
          Point point = point(coordinates(item, Term.of(0)));
          for (Line line : nest.lines()) {
            values.put(
                line.name(),
                line instanceof Line.Read read && read.view().buffer() == given
                    ? element
                    : point.write(line));
          }
        });
    return code.finish(nest.points(), nest.points());
  }

  private Point point(List<Term> coordinates) {
    return new Point(
        code,
        layout -> code.address(layout, coordinates),
        name -> requireNonNull(values.get(name)),
        null);
  }

  private List<Size> dims(IntPredicate axes) {
    return IntStream.range(0, nest.dims().size()).filter(axes).mapToObj(nest.dims()::get).toList();
  }

  private long rows() {
    return Size.product(dims(reduced.negate())).value();
  }

  private long columns() {
    return Size.product(dims(reduced)).value();
  }

  private List<Term> coordinates(Term row, Term column) {
    Iterator<Term> kept = code.unravel(row, code.sizes(dims(reduced.negate()))).iterator();
    Iterator<Term> along = code.unravel(column, code.sizes(dims(reduced))).iterator();
    return IntStream.range(0, nest.dims().size())
        .mapToObj(axis -> reduced.test(axis) ? along.next() : kept.next())
        .toList();
  }

  /**
   * Writes a kernel of whole work-groups. {@code body} is given a group's number, and a work item's
   * place in it.
   */
  private Launch inGroups(long groups, BiConsumer<Term, Term> body) {
    nest.lines().stream()
        .filter(line -> line instanceof Line.Fold || line instanceof Line.Accumulate)
        .forEach(
            line ->
                shared.computeIfAbsent(
                    line.terms().get(0).dtype(),
                    dtype -> code.declare(dtype, target.groupSize(), true)));
    code.forEachInGroups(target.groupSize(), body);
    return code.finish(Size.of(groups * target.groupSize()), nest.points());
  }

  private Term.Var start(Reduction kind, Term value) {
    return code.variable(Term.of(kind.identity(value.dtype()), 0));
  }

  private Term finish(Teams.Member member, Reduction kind, Term total) {
    return Teams.combine(code, member, requireNonNull(shared.get(total.dtype())), kind, total);
  }

  private void ifFirst(Teams.Member member, Runnable write) {
    code.when(member.live().and(member.lane().eq(Term.of(0))), write);
  }

  /**
   * Few long rows are split among several work-groups, so as to fill the device, and a second
   * launch combines their results.
   */
  private List<Launch> reduction(Buffers buffers) {
    Teams teams =
        Teams.of(target.groupSize(), rows(), columns(), reduced.test(nest.dims().size() - 1));
    long serial = columns() / teams.width();
    long splits =
        Math.max(
            1,
            Math.min(
                Math.max(target.groups() / teams.groups(rows()), serial / MAX_SERIAL),
                serial / MIN_SERIAL));
    List<Line.Accumulate> lines = nest.lines(Line.Accumulate.class);
    List<Buffer> outputs =
        lines.stream()
            .map(
                line ->
                    splits == 1
                        ? line.view().buffer()
                        : buffers.tensor(line.view().dtype(), Size.listOf(splits, rows())))
            .toList();
    List<Launch> launches =
        new ArrayList<>(
            List.of(
                inGroups(
                    teams.groups(rows()) * splits,
                    (group, id) -> {
                      Term parts = code.argument(Size.of(splits));
                      Term split = code.let(group.mod(parts));
                      Teams.Member member = teams.member(code, group.div(parts), id, rows());
                      List<Term.Var> totals =
                          lines.stream().map(line -> start(line.kind(), line.value())).toList();
                      Term.Var column = code.variable(split.mul(member.width()).add(member.lane()));
                      Term columns = code.argument(Size.of(columns()));
                      code.repeat(
                          false,
                          () -> member.live().and(column.lt(columns)),
                          () -> {
                            Point point = point(coordinates(member.row(), column));
                            nest.lines().stream()
                                .filter(line -> !(line instanceof Line.Accumulate))
                                .forEach(line -> values.put(line.name(), point.write(line)));
                            IntStream.range(0, lines.size())
                                .forEach(
                                    i ->
                                        code.assign(
                                            totals.get(i),
                                            totals
                                                .get(i)
                                                .apply(
                                                    lines.get(i).kind().combiner(),
                                                    point.write(lines.get(i)))));
                            code.assign(column, column.add(parts.mul(member.width())));
                          });
                      Term place = split.mul(code.argument(Size.of(rows()))).add(member.row());
                      IntStream.range(0, lines.size())
                          .forEach(
                              i -> {
                                Term total = finish(member, lines.get(i).kind(), totals.get(i));
                                ifFirst(
                                    member,
                                    () -> code.store(code.array(outputs.get(i)).at(place), total));
                              });
                    })));
    for (int i = 0; splits > 1 && i < lines.size(); i++) {
      launches.addAll(
          schedule(
              NestWriter.combine(outputs.get(i), lines.get(i).view().buffer(), lines.get(i).kind()),
              target,
              buffers));
    }
    return launches;
  }

  /** A line belongs to the phase after the last fold that it depends on. */
  private Launch byRow() {
    int kept = (int) Math.max(MIN_KEPT, Teams.covering((columns() - 1) / target.groupSize() + 1));
    Teams teams = Teams.of(target.groupSize(), rows(), (columns() - 1) / kept + 1, true);
    IdentityHashMap<Line, Integer> phases = new IdentityHashMap<>();
    Set<Term.Var> lasting = new HashSet<>();
    for (Line line : nest.lines()) {
      int phase =
          extents.sources(line).stream()
              .mapToInt(
                  source ->
                      requireNonNull(phases.get(source)) + (source instanceof Line.Fold ? 1 : 0))
              .max()
              .orElse(0);
      phases.put(line, phase);
      extents.sources(line).stream()
          .filter(
              source ->
                  extents.of(source) == Extents.Extent.POINT
                      && requireNonNull(phases.get(source)) < phase)
          .forEach(source -> lasting.add(source.name()));
    }
    return inGroups(
        teams.groups(rows()),
        (group, id) -> {
          Teams.Member member = teams.member(code, group, id, rows());
          List<Term> row = coordinates(member.row(), Term.of(0));
          Map<Term.Var, Array> registers = new LinkedHashMap<>();
          nest.lines().stream()
              .map(Line::name)
              .filter(lasting::contains)
              .forEach(
                  name ->
                      registers.put(name, code.declare(requireNonNull(name).dtype(), kept, false)));
          nest.lines().stream()
              .collect(Collectors.groupingBy(phases::get, TreeMap::new, Collectors.toList()))
              .values()
              .forEach(lines -> phase(lines, member, row, kept, registers));
        });
  }

  /** Every lane of a team computes what is per row, and the first stores it. */
  private void phase(
      List<Line> lines,
      Teams.Member member,
      List<Term> row,
      int kept,
      Map<Term.Var, Array> registers) {
    List<Line> perPoint = new ArrayList<>();
    Map<Line.Fold, Term.Var> totals = new LinkedHashMap<>();
    for (Line line : lines) {
      if (line instanceof Line.Fold fold) {
        totals.put(fold, start(fold.kind(), fold.value()));
      }
      if (line instanceof Line.Fold || extents.of(line) == Extents.Extent.POINT) {
        perPoint.add(line);
      } else if (line instanceof Line.Write) {
        ifFirst(member, () -> point(row).write(line));
      } else {
        values.put(line.name(), point(row).write(line));
      }
    }
    if (!perPoint.isEmpty()) {
      code.forEach(
          Term.of(0),
          Term.of(kept),
          Stmt.Spread.UNROLLED,
          slot -> {
            List<Term> coordinates = new ArrayList<>(row);
            coordinates.set(row.size() - 1, code.let(slot.mul(member.width()).add(member.lane())));
            registers.forEach((name, array) -> values.put(name, array.at(slot)));
            code.when(
                member
                    .live()
                    .and(coordinates.get(row.size() - 1).lt(code.argument(nest.columns()))),
                () -> {
                  for (Line line : perPoint) {
                    Term value = point(coordinates).write(line);
                    Array register = registers.get(line.name());
                    if (line instanceof Line.Fold fold) {
                      Term.Var total = requireNonNull(totals.get(fold));
                      code.assign(total, total.apply(fold.kind().combiner(), value));
                    } else if (register != null) {
                      code.store(register.at(slot), value);
                    } else {
                      values.put(line.name(), value);
                    }
                  }
                });
          });
    }
    totals.forEach((fold, total) -> values.put(fold.name(), finish(member, fold.kind(), total)));
  }
}
