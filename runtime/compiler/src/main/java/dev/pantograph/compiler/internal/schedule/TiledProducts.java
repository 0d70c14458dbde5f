package dev.pantograph.compiler.internal.schedule;

import static dev.pantograph.compiler.internal.schedule.GroupProducts.ceilDiv;

import dev.pantograph.compiler.internal.kernel.Array;
import dev.pantograph.compiler.internal.kernel.Instruction;
import dev.pantograph.compiler.internal.kernel.Pairing;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.nest.Launch;
import dev.pantograph.compiler.internal.nest.LaunchWriter;
import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Reduction;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/**
 * The kernel of some products for one {@link GroupTile}. While a work-group multiplies one half of
 * its {@link Panel panels}, the loads for the other are under way, so a turn needs one barrier.
 */
final class TiledProducts {
  private final GroupProducts products;
  private final GroupTile tile;
  private final LaunchWriter code = new LaunchWriter();
  private final Panel lefts;
  private final Panel rights;
  private final Array sums;

  private TiledProducts(GroupProducts products, GroupTile tile) {
    this.products = products;
    this.tile = tile;
    DType dtype = products.pairing().dtype();
    lefts = new Panel(code, products.left(), dtype, tile.down(), tile.blockRows());
    rights = new Panel(code, products.right(), dtype, tile.across(), tile.blockColumns());
    sums = code.declare(dtype, tile.blockRows() * tile.blockColumns(), false);
  }

  /** Each split's results follow those of the one before. */
  static Launch launch(GroupProducts products, GroupTile tile, long splitLength) {
    return new TiledProducts(products, tile).launch(splitLength);
  }

  private Launch launch(long splitLength) {
    int groupSize = tile.down() * tile.across();
    List<Size> counts =
        Size.listOf(
            products.outlets().size(),
            ceilDiv(products.depth(), splitLength),
            products.matrices(),
            ceilDiv(products.rows(), tile.rows()),
            ceilDiv(products.columns(), tile.columns()));
    code.forEachInGroups(
        (group, id) -> {
          // One tile shares its kernel with many. Most products have one of the rest, which frees
          // registers.
          List<Term> sizes = new ArrayList<>(code.sizes(counts.subList(0, 3)));
          counts.subList(3, 5).forEach(count -> sizes.add(code.argument(count)));
          List<Term> place = code.unravel(group, sizes);
          List<Term> thread =
              code.unravel(id, List.of(Term.of(tile.down()), Term.of(tile.across())));
          Term member = place.get(0);
          Term firstRow = code.let(place.get(3).mul(Term.of(tile.rows())));
          Term firstColumn = code.let(place.get(4).mul(Term.of(tile.columns())));
          lefts.assign(groupSize, id, place.get(2), firstRow);
          rights.assign(groupSize, id, place.get(2), firstColumn);
          Term length = code.argument(Size.of(splitLength));
          Term start = code.let(place.get(1).mul(length));
          sum(
              member,
              thread,
              start,
              code.let(code.argument(Size.of(products.depth())).sub(start).min(length)));
          Term matrix = code.let(place.get(1).mul(sizes.get(2)).add(place.get(2)));
          for (int i = 0; i < products.outlets().size(); i++) {
            Inlay outlet = products.outlets().get(i);
            code.when(
                member.eq(Term.of(i)), () -> finish(outlet, matrix, firstRow, firstColumn, thread));
          }
        });
    return code.finish(
        Size.product(counts).times(groupSize),
        Size.of(
            products.outlets().size()
                * products.matrices()
                * products.rows()
                * products.columns()
                * products.depth()));
  }

  private void sum(Term member, List<Term> thread, Term start, Term length) {
    Pairing pairing = products.pairing();
    code.unrolled(
        tile.blockRows() * tile.blockColumns(),
        cell -> code.store(sums.at(cell), Term.of(pairing.kind().identity(pairing.dtype()), 0)));
    Term depth = Term.of(GroupTile.DEPTH);
    Term turns = code.let(length.div(depth));
    UnaryOperator<Term> half = turn -> turn.and(Term.of(1));
    fetch(member, start).accept(Term.of(0));
    code.barrier();
    code.forEach(
        turns,
        turn -> {
          Consumer<Term> next = fetch(member, code.let(turn.add(1).mul(depth).add(start)));
          code.unrolled(GroupTile.DEPTH, step -> multiply(half.apply(turn), step, thread));
          next.accept(half.apply(turn.add(1)));
          code.barrier();
        });
    if (products.depth() % GroupTile.DEPTH != 0) {
      code.forEach(code.let(length.mod(depth)), step -> multiply(half.apply(turns), step, thread));
    }
  }

  private Consumer<Term> fetch(Term member, Term start) {
    return lefts.fetch(member, start).andThen(rights.fetch(member, start));
  }

  private void multiply(Term half, Term step, List<Term> thread) {
    Array left = lefts.read(half, step, thread.get(0));
    Array right = rights.read(half, step, thread.get(1));
    code.unrolled(
        tile.blockRows(),
        row ->
            code.unrolled(
                tile.blockColumns(),
                column ->
                    code.store(
                        sumAt(row, column),
                        combined(sumAt(row, column), left.at(row), right.at(column)))));
  }

  private Term.Load sumAt(Term row, Term column) {
    return sums.at(row.mul(Term.of(tile.blockColumns())).add(column));
  }

  private Term combined(Term sum, Term left, Term right) {
    Pairing pairing = products.pairing();
    Term term =
        pairing.term().substitute(name -> name.equals(Pairing.left(sum.dtype())) ? left : right);
    return pairing.kind() == Reduction.SUM
            && sum.dtype().isFloating()
            && term instanceof Term.Apply apply
            && apply.op() == Binary.MUL
        ? term.operands()
            .get(0)
            .apply(Instruction.MULTIPLY_ADD, sum.dtype(), term.operands().get(1), sum)
        : sum.apply(pairing.kind().combiner(), term);
  }

  private void finish(
      Inlay outlet, Term matrix, Term firstRow, Term firstColumn, List<Term> thread) {
    int length = products.columns() % rights.readLength() == 0 ? rights.readLength() : 1;
    Term rows = code.argument(Size.of(products.rows()));
    Term columns = code.argument(Size.of(products.columns()));
    code.unrolled(
        tile.blockRows(),
        blockRow ->
            code.unrolled(
                tile.blockColumns() / length,
                run -> {
                  Term blockColumn = run.mul(Term.of(length));
                  Term row = code.let(firstRow.add(lefts.placeOf(thread.get(0), blockRow)));
                  Term column =
                      code.let(firstColumn.add(rights.placeOf(thread.get(1), blockColumn)));
                  code.when(
                      row.lt(rows).and(column.lt(columns)),
                      () ->
                          outlet.take(
                              code,
                              matrix.mul(rows).add(row).mul(columns).add(column),
                              IntStream.range(0, length)
                                  .mapToObj(
                                      lane -> code.let(sumAt(blockRow, blockColumn).next(lane)))
                                  .toList()));
                }));
  }
}
