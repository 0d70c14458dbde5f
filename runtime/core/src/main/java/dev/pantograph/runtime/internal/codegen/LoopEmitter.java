package dev.pantograph.runtime.internal.codegen;

import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.DType;
import dev.pantograph.runtime.internal.loop.Instruction;
import dev.pantograph.runtime.internal.loop.Loop;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.objectweb.asm.Type;
import org.objectweb.asm.commons.GeneratorAdapter;

/**
 * Emits a {@link LoopBody} as one flat method. For a row sum of {@code x * c}, in vectors of 16, it
 * stands for:
 *
 * <pre>{@code
 * var c = spread(arrays[1][layout[3]]);
 * for (int row = 0; row < rows; row++) {
 *   int x0 = layout[0] + row * layout[1], j = from;
 *   var s0 = zero, s1 = zero;
 *   for (; j < to; j += 16) { var t = s0 + load(x, x0 + j) * c; s0 = s1; s1 = t; }
 *   store(s0 + s1, scratch, row * 16);
 * }
 * for (int row = 0; row < rows; row++) {
 *   out[layout[6] + row * layout[7]] += halve(scratch, row * 16);
 * }
 * }</pre>
 */
final class LoopEmitter {
  /** Which of a loop's three forms to emit. */
  enum Form {
    /** Plain, and folds one column after another. */
    SEQUENTIAL,
    /** Plain, but folds in the same order as the vector form. */
    STRIPED,
    VECTOR
  }

  private static final int ARRAYS = 0;
  private static final int LAYOUT = 1;
  private static final int ROWS = 2;
  private static final int FROM = 3;
  private static final int TO = 4;

  private final List<Instruction> body;
  private final Form form;
  private final GeneratedClass<LoopBody> generated;
  private final GeneratorAdapter code;
  private final ScalarSyntax scalar;
  private final Syntax syntax;

  /** The columns that one copy of the body computes. */
  private final int step;

  /** The number of columns, if the body is written out for each step along a row; otherwise 0. */
  private final int width;

  /**
   * Whether literals are made once a call. As constants they are loaded at every use, but take none
   * of what C2 will inline.
   */
  private final boolean spreadsLiterals;

  private final Map<Instruction.Fold, Accumulator> accumulators = new LinkedHashMap<>();

  // Local variables: for each port; then for each instruction.
  private final List<Integer> arrays = new ArrayList<>();
  private final int[] rowStarts;
  private final int[] values;

  private LoopEmitter(Loop loop, DType lanes, Form form, int columns) {
    this.body = loop.body();
    this.form = form;
    generated =
        new GeneratedClass<>(form == Form.VECTOR ? "VectorLoop" : "PlainLoop", LoopBody.class);
    code = generated.code;
    scalar = new ScalarSyntax(code);
    syntax = form == Form.VECTOR ? new VectorSyntax(generated, lanes) : scalar;
    step = syntax.lanes(lanes);
    JvmTarget target = JvmTarget.INSTANCE;
    width = columns / step * loop.operations() <= target.budget(loop.folds().size()) ? columns : 0;
    spreadsLiterals = form == Form.VECTOR && width == 0 && body.size() <= target.budget(0);

    values = new int[body.size()];
    // C2 notices that a loop leaves a variable alone only among the first 63, and boxes a vector in
    // any other. So these come first.
    IntStream.range(0, values.length)
        .filter(i -> isSpread(body.get(i)))
        .forEach(i -> values[i] = code.newLocal(syntax.valueType(body.get(i).dtype())));
    rowStarts = new int[loop.ports().size()];
    loop.ports().forEach(this::unpackArray);
    for (Instruction.Fold fold : loop.folds()) {
      int scratch = unpackArray(fold.dtype());
      accumulators.put(
          fold,
          switch (form) {
            case SEQUENTIAL -> new Accumulator.Sequential(fold, generated);
            case STRIPED -> new Accumulator.Striped(fold, generated, scratch);
            case VECTOR -> new Accumulator.Vectors(fold, generated, syntax, scratch, width == 0);
          });
    }
  }

  /** {@code lanes} is the dtype that the loop computes in; the sequential form ignores it. */
  static LoopBody emit(Loop loop, DType lanes, Form form) {
    return new LoopEmitter(loop, lanes, form, 0).emitRows();
  }

  /**
   * The vector form for rows of exactly so many columns. If they are few enough it has no inner
   * loop, which costs as much to enter as several steps do.
   */
  static LoopBody emitNarrow(Loop loop, DType lanes, int columns) {
    return new LoopEmitter(loop, lanes, Form.VECTOR, columns).emitRows();
  }

  /** Whether an instruction fills a vector with one element, before the loop along a row. */
  private boolean isSpread(Instruction instruction) {
    return instruction instanceof Instruction.Load load
        ? load.access() == Instruction.Access.SCALAR || load.access() == Instruction.Access.PER_ROW
        : instruction instanceof Instruction.Literal && spreadsLiterals;
  }

  private int unpackArray(DType dtype) {
    code.loadArg(ARRAYS);
    code.push(arrays.size());
    code.arrayLoad(Type.getType(Object.class));
    code.checkCast(GeneratedClass.arrayOf(dtype));
    int array = generated.save(GeneratedClass.arrayOf(dtype));
    arrays.add(array);
    return array;
  }

  private int layoutEntry(int port, int entry) {
    code.loadArg(LAYOUT);
    code.push(port * LoopBody.LAYOUT_ENTRIES + entry);
    code.arrayLoad(Type.INT_TYPE);
    return generated.save(Type.INT_TYPE);
  }

  private LoopBody emitRows() {
    Arrays.setAll(rowStarts, port -> layoutEntry(port, 0));
    int[] rowStrides =
        IntStream.range(0, rowStarts.length).map(port -> layoutEntry(port, 1)).toArray();
    hoistLiterals();
    hoistLoads(Instruction.Access.SCALAR);
    List<Integer> folded = accumulators.keySet().stream().map(Instruction.Fold::port).toList();
    boolean defers = form == Form.VECTOR && !folded.isEmpty();
    forEachRow(
        rowStrides,
        port -> !(defers && folded.contains(port)),
        row -> {
          hoistLoads(Instruction.Access.PER_ROW);
          accumulators.values().forEach(Accumulator::start);
          emitColumns();
          accumulators.values().forEach(accumulator -> accumulator.stop(row));
          if (!defers) {
            finishFolds(row);
          }
        });
    if (defers) {
      // Reading the lanes of a vector that has only just been stored would stall.
      forEachRow(rowStrides, folded::contains, this::finishFolds);
    }
    return generated.instantiate();
  }

  /** {@code body} is given what pushes the row's number. */
  private void forEachRow(int[] rowStrides, IntPredicate moves, Consumer<Runnable> body) {
    code.push(0);
    int row = generated.save(Type.INT_TYPE);
    generated.loop(
        row,
        () -> code.loadArg(ROWS),
        1,
        () -> {
          body.accept(() -> code.loadLocal(row));
          IntStream.range(0, rowStarts.length)
              .filter(moves)
              .forEach(
                  port -> {
                    code.loadLocal(rowStarts[port]);
                    code.loadLocal(rowStrides[port]);
                    code.math(GeneratorAdapter.ADD, Type.INT_TYPE);
                    code.storeLocal(rowStarts[port]);
                  });
        });
  }

  private void hoistLiterals() {
    for (int i = 0; i < body.size(); i++) {
      if (body.get(i) instanceof Instruction.Literal literal) {
        if (spreadsLiterals) {
          syntax.spread(literal.dtype(), () -> scalar.push(literal.dtype(), literal.value()));
          code.storeLocal(values[i]);
        } else {
          syntax.push(literal.dtype(), literal.value());
          values[i] = generated.save(syntax.valueType(literal.dtype()));
        }
      }
    }
  }

  private void hoistLoads(Instruction.Access access) {
    for (int i = 0; i < body.size(); i++) {
      if (body.get(i) instanceof Instruction.Load load && load.access() == access) {
        syntax.spread(
            load.dtype(), () -> scalar.load(load.dtype(), () -> pushRowElement(load.port())));
        code.storeLocal(values[i]);
      }
    }
  }

  private void emitColumns() {
    if (width > 0) {
      IntStream.range(0, width / step).forEach(i -> emitBody(() -> code.push(i * step)));
    } else {
      code.loadArg(FROM);
      int column = generated.save(Type.INT_TYPE);
      generated.loop(
          column, () -> code.loadArg(TO), step, () -> emitBody(() -> code.loadLocal(column)));
    }
  }

  private void emitBody(Runnable column) {
    for (int i = 0; i < body.size(); i++) {
      Instruction instruction = body.get(i);
      List<Integer> operands =
          instruction.arguments().stream().map(argument -> values[argument]).toList();
      if (instruction instanceof Instruction.Store store) {
        syntax.store(
            store.dtype(), operands.get(0), () -> pushElement(store.port(), column, false));
      } else if (instruction instanceof Instruction.Fold fold) {
        requireNonNull(accumulators.get(fold)).add(operands.get(0), column);
      } else if (instruction instanceof Instruction.Load load && !isSpread(load)) {
        syntax.load(
            load.dtype(),
            () -> pushElement(load.port(), column, load.access() == Instruction.Access.STRIDED));
        values[i] = generated.save(syntax.valueType(load.dtype()));
      } else if (!operands.isEmpty()) {
        syntax.compute(body, instruction, operands);
        values[i] = generated.save(syntax.valueType(instruction.dtype()));
      }
    }
  }

  private void pushRowElement(int port) {
    code.loadLocal(arrays.get(port));
    code.loadLocal(rowStarts[port]);
  }

  private void pushElement(int port, Runnable column, boolean strided) {
    pushRowElement(port);
    column.run();
    if (strided) {
      code.loadLocal(layoutEntry(port, 2));
      code.math(GeneratorAdapter.MUL, Type.INT_TYPE);
    }
    code.math(GeneratorAdapter.ADD, Type.INT_TYPE);
  }

  private void finishFolds(Runnable row) {
    accumulators.forEach(
        (fold, accumulator) -> {
          pushRowElement(fold.port());
          accumulator.combineIntoElement(() -> accumulator.pushResult(row));
        });
  }
}
