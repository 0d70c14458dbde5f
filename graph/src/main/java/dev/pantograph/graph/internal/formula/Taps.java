package dev.pantograph.graph.internal.formula;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Convolution;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A window that slides along one axis, as one tensor for each of its cells. Each is a slice of the
 * same reshaped tensor, which a back end reads in place, and whose gradient is a padding.
 *
 * @param size of the axis
 */
public record Taps(int axis, int width, Convolution.Window window, Expr size) {
  public Taps {
    require(width > 0 && width <= 1 << 16, "a window cannot have %d cells.", width);
    Stream.ofNullable(size.known()).forEach(known -> window.positions(known, width));
  }

  private Expr stride() {
    return size.index(window.stride());
  }

  /** How many places the window takes. */
  public Expr count() {
    return size.add(
            window.same() ? -1 : (double) (window.low() + window.high() - window.span(width)))
        .add(stride())
        .apply(Binary.FLOOR_DIV, stride());
  }

  private Expr before() {
    return window.same()
        ? count()
            .add(-1)
            .mul(stride())
            .add((double) window.span(width))
            .sub(size)
            .max(size.index(0))
            .apply(Binary.FLOOR_DIV, size.index(2))
        : size.index(window.low());
  }

  /** The whole strides that cover every place of the window. */
  private Expr strides() {
    return count().add(size.index((window.span(width) - 1) / window.stride()));
  }

  private Expr after() {
    return strides().mul(stride()).sub(size).sub(before());
  }

  private Expr offset(int cell, boolean withinStride) {
    long distance = (long) cell * window.dilation();
    return size.index(withinStride ? distance % window.stride() : distance / window.stride());
  }

  /** With {@code fill} beyond the edges. */
  public List<Expr> read(Expr x, Expr fill) {
    Expr blocks =
        Layouts.unmerge(Layouts.pad(x, axis, before(), after(), fill), axis, strides(), stride());
    return IntStream.range(0, width)
        .mapToObj(
            cell ->
                Layouts.merge(
                    Layouts.slice(
                        Layouts.slice(blocks, axis, offset(cell, false), count()),
                        axis + 1,
                        offset(cell, true),
                        size.index(1)),
                    axis))
        .toList();
  }

  /** The transpose of {@link #read}: it adds each cell to where it came from. */
  public Expr spread(List<Expr> cells) {
    Expr zero = cells.get(0).like(0);
    // Cells that fill each stride exactly only take turns.
    Expr blocks =
        width == window.stride() && window.dilation() == 1
            ? Layouts.stack(cells, axis + 1)
            : IntStream.range(0, width)
                .mapToObj(
                    cell -> {
                      Expr inStride =
                          Layouts.pad(
                              Layouts.expandDims(cells.get(cell), axis + 1),
                              axis + 1,
                              offset(cell, true),
                              stride().add(-1).sub(offset(cell, true)),
                              zero);
                      return Layouts.pad(
                          inStride,
                          axis,
                          offset(cell, false),
                          strides().sub(count()).sub(offset(cell, false)),
                          zero);
                    })
                .reduce(Expr::add)
                .orElseThrow();
    return Layouts.pad(Layouts.merge(blocks, axis), axis, before().neg(), after().neg(), zero);
  }
}
