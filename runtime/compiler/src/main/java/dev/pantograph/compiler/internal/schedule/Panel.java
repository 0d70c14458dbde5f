package dev.pantograph.compiler.internal.schedule;

import dev.pantograph.compiler.internal.kernel.Array;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.nest.LaunchWriter;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.ArrayBytes;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A tile's part of one factor in shared memory, with a row for each step along the inner axis. It
 * has two halves, so that one can be filled while the other is multiplied.
 *
 * <p>Past the factor's edges it holds the last elements again, so no load needs a guard. Those
 * reach only sums that are thrown away, or steps that are not taken.
 */
final class Panel {
  private final LaunchWriter code;
  private final Factor factor;
  private final int threads;
  private final int block;
  private final int extent;

  /** How many elements a work item reads of it at once, and how many of the factor. */
  private final int readLength;

  private final int loadLength;

  /** Between rows. The padding keeps a store that goes down a column off a single bank. */
  private final int pitch;

  private final Array shared;

  /**
   * One run that a work item loads.
   *
   * @param target where it goes in a half
   * @param address where it is in the factor, but for the turn's start and for {@code step}
   * @param exists null if every work item has this slot
   */
  private record Slot(Term target, Term address, Term step, @Nullable Term exists) {}

  private final List<Slot> slots = new ArrayList<>();

  /** {@code threads} work items lie along it, each with {@code block} elements of a row. */
  Panel(LaunchWriter code, Factor factor, DType dtype, int threads, int block) {
    this.code = code;
    this.factor = factor;
    this.threads = threads;
    this.block = block;
    extent = threads * block;
    readLength = Math.min(block, Run.longest(dtype));
    loadLength = factor.runLength(Math.min(extent, Run.longest(dtype)));
    pitch = extent + Run.longest(dtype);
    shared = code.declare(dtype, bytes(extent, dtype) / ArrayBytes.width(dtype), true);
  }

  static int bytes(int extent, DType dtype) {
    return 2 * GroupTile.DEPTH * (extent + Run.longest(dtype)) * ArrayBytes.width(dtype);
  }

  int readLength() {
    return readLength;
  }

  /** Shares the loads among a group's work items, for the tile that begins at {@code first}. */
  void assign(int groupSize, Term id, Term matrix, Term first) {
    boolean alongOuter = factor.liesAlongOuter();
    int runs = GroupTile.DEPTH * extent / loadLength;
    Term base = code.let(Factor.address(code, factor.batch(), matrix));
    Term last = code.argument(factor.outer().size().plus(alongOuter ? -loadLength : -1));
    for (int start = 0; start < runs; start += groupSize) {
      Term element = code.let(id.add(start).and(Term.of(runs - 1)).mul(Term.of(loadLength)));
      List<Term> at =
          code.unravel(
              element,
              List.of(
                  Term.of(alongOuter ? GroupTile.DEPTH : extent),
                  Term.of(alongOuter ? extent : GroupTile.DEPTH)));
      Term step = at.get(alongOuter ? 0 : 1);
      Term place = at.get(alongOuter ? 1 : 0);
      Term address = base.add(Factor.address(code, factor.outer(), first.add(place).min(last)));
      slots.add(
          new Slot(
              code.let(step.mul(Term.of(pitch)).add(place)),
              code.let(
                  isEven() ? address.add(Factor.address(code, factor.inner(), step)) : address),
              isEven() ? Term.of(0) : step,
              runs < groupSize ? id.lt(Term.of(runs)) : null));
    }
  }

  /** Whether all turns are whole and evenly spaced. A slot then needs no register for its step. */
  private boolean isEven() {
    return factor.inner().rank() == 1 && factor.inner().size().value() % GroupTile.DEPTH == 0;
  }

  /** Starts to load the rows from {@code start} on. What it gives puts them into one half. */
  Consumer<Term> fetch(Term member, Term start) {
    Term last =
        code.argument(
            factor
                .inner()
                .size()
                .plus(isEven() ? -GroupTile.DEPTH : factor.liesAlongOuter() ? -1 : -loadLength));
    List<Supplier<List<Term>>> runs =
        slots.stream()
            .map(
                slot ->
                    factor.fetch(
                        code,
                        member,
                        slot.address()
                            .add(
                                Factor.address(
                                    code, factor.inner(), start.add(slot.step()).min(last))),
                        loadLength))
            .toList();
    return half -> {
      for (int i = 0; i < slots.size(); i++) {
        Slot slot = slots.get(i);
        Supplier<List<Term>> run = runs.get(i);
        Runnable store = () -> store(rowOf(half, Term.of(0)).add(slot.target()), run.get());
        Term exists = slot.exists();
        if (exists == null) {
          store.run();
        } else {
          code.when(exists, store);
        }
      }
    };
  }

  private void store(Term index, List<Term> run) {
    if (factor.liesAlongOuter()) {
      code.storeRun(shared.at(index), run);
    } else {
      IntStream.range(0, run.size())
          .forEach(i -> code.store(shared.at(index).next(i * pitch), run.get(i)));
    }
  }

  private Term rowOf(Term half, Term step) {
    return half.mul(Term.of(GroupTile.DEPTH)).add(step).mul(Term.of(pitch));
  }

  /**
   * Where in a row a work item has an element of its block. Its runs are spread over the row, so
   * that neighbours read different banks, and write neighbouring results.
   */
  Term placeOf(Term thread, Term element) {
    Term length = Term.of(readLength);
    return element
        .div(length)
        .mul(Term.of(threads))
        .add(thread)
        .mul(length)
        .add(element.mod(length));
  }

  /** A work item's elements of one row, in an array of its own. */
  Array read(Term half, Term step, Term thread) {
    Array own = code.declare(shared.stored(), block, false);
    for (int first = 0; first < block; first += readLength) {
      List<Term> run =
          code.loadRun(
              shared.at(rowOf(half, step).add(placeOf(thread, Term.of(first)))), readLength);
      for (int i = 0; i < readLength; i++) {
        code.store(own.at(Term.of(first + i)), run.get(i));
      }
    }
    return own;
  }
}
