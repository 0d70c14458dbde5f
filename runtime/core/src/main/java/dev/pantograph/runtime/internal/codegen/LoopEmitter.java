package dev.pantograph.runtime.internal.codegen;

import static java.util.Objects.requireNonNull;

import dev.pantograph.compiler.internal.kernel.Stmt;
import dev.pantograph.compiler.internal.kernel.Term;
import java.util.IdentityHashMap;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Emits a loop that kernels call as one flat method. For a row sum of {@code x * c}, in vectors of
 * 16, it stands for:
 *
 * <pre>{@code
 * var c = spread(argument);
 * for (int row = 0; row < rows; row++) {
 *   int start = offset + row * stride;
 *   var s0 = zero, s1 = zero;
 *   for (int j = from; j < to; j += 16) { var t = s0 + load(x, start + j) * c; s0 = s1; s1 = t; }
 *   store(s0 + s1, room, row * 16);
 * }
 * for (int row = 0; row < rows; row++) { out[row] += halve(room, row * 16); }
 * }</pre>
 */
final class LoopEmitter {
  /** Which of a loop's forms to emit. */
  enum Form {
    /** Plain, and accumulates one lane after another. */
    SEQUENTIAL,
    /** Plain, but accumulates in the same order as the vector form. */
    STRIPED,
    /** The same in {@link Stages}. */
    STAGED,
    VECTOR
  }

  private final LoopShape loop;
  private final GeneratedClass<KernelBody> generated;
  private final KernelEmitter scalars;

  /** Null for a plain form. */
  private final @Nullable VectorValues vectors;

  private final IdentityHashMap<Stmt, Accumulator> accumulators = new IdentityHashMap<>();

  /** The lanes that one copy of the body computes. */
  private final int step;

  /** The number of lanes, if the body is written out for each step along a row; otherwise 0. */
  private final int width;

  private LoopEmitter(LoopShape loop, Form form, int lanes, int draft) {
    this.loop = loop;
    generated =
        new GeneratedClass<>(form == Form.VECTOR ? "VectorLoop" : "PlainLoop", KernelBody.class);
    VectorSyntax syntax =
        form == Form.VECTOR ? new VectorSyntax(generated, loop.dtype(), draft) : null;
    step = syntax == null ? 1 : syntax.lanes(loop.dtype());
    width = lanes / step * loop.operations() <= loop.budget() ? lanes : 0;
    vectors = syntax == null ? null : new VectorValues(generated, syntax, loop, width == 0);
    List<Stmt> stages = form == Form.STAGED ? Stages.of(loop) : null;
    scalars =
        stages == null
            ? new KernelEmitter(generated, loop.kernel())
            : new StageEmitter(generated, loop.kernel(), stages, this::accumulatorOf);
    for (Stmt.Accumulate fold : loop.folds()) {
      accumulators.put(
          fold,
          syntax != null
              ? new Accumulator.Vectors(fold, generated, scalars, syntax, width == 0)
              : form != Form.SEQUENTIAL && Accumulator.dependsOnOrder(fold)
                  ? new Accumulator.Striped(fold, generated, scalars)
                  : new Accumulator.Sequential(fold, generated, scalars));
    }
  }

  static KernelBody plain(LoopShape loop, Form form) {
    return new LoopEmitter(loop, form, 0, 0).emit();
  }

  /**
   * @param lanes for code that serves only rows of so many; otherwise 0. If they are few enough it
   *     has no inner loop, which costs as much to enter as several steps do
   */
  static KernelBody vector(LoopShape loop, int lanes, int draft) {
    return new LoopEmitter(loop, Form.VECTOR, lanes, draft).emit();
  }

  private KernelBody emit() {
    List<Accumulator> folds = loop.folds().stream().map(accumulators::get).toList();
    Term row = loop.rows().index();
    if (vectors != null) {
      vectors.spreadArguments(scalars);
    }
    scalars.count(
        loop.rows(),
        1,
        () -> {
          scalars.block(loop.perRow());
          if (vectors != null) {
            vectors.spreadRow(scalars);
          }
          folds.forEach(Accumulator::start);
          emitLanes();
          folds.forEach(fold -> fold.stop(row));
          if (vectors == null) {
            folds.forEach(fold -> fold.finish(row));
          }
        });
    if (vectors != null && !folds.isEmpty()) {
      // Reading the lanes of a vector that has only just been stored would stall.
      scalars.count(
          loop.rows(),
          1,
          () -> {
            scalars.block(loop.perRow());
            folds.forEach(fold -> fold.finish(row));
          });
    }
    if (vectors != null) {
      generated.forbidInlining();
    }
    return generated.instantiate();
  }

  /** For the stages' copy of an accumulation. */
  private Accumulator accumulatorOf(Stmt.Accumulate staged) {
    return accumulators.values().stream()
        .filter(each -> each.fold.room().equals(staged.room()))
        .findFirst()
        .orElseThrow();
  }

  private void emitLanes() {
    if (scalars instanceof StageEmitter staged) {
      staged.emitStages();
      return;
    }
    if (width == 0) {
      scalars.count(loop.lanes(), step, this::emitBody);
    }
    for (int lane = 0; lane < width; lane += step) {
      scalars.assign(new Stmt.Assign(loop.lanes().index(), Term.of(lane)));
      emitBody();
    }
  }

  private void emitBody() {
    for (Stmt statement : loop.lanes().body()) {
      if (statement instanceof Stmt.Accumulate fold) {
        requireNonNull(accumulators.get(fold))
            .add(
                vectors != null ? vectors.of(fold.value(), scalars) : scalars.held(fold.value()),
                loop.lanes().index());
      } else if (vectors != null) {
        vectors.emit(statement, scalars);
      } else {
        statement.accept(scalars);
      }
    }
  }
}
