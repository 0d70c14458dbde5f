package dev.pantograph.runtime.internal.codegen;

import dev.pantograph.compiler.internal.kernel.Lanes;
import dev.pantograph.compiler.internal.kernel.Stmt;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.graph.internal.value.HostArray;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntConsumer;
import org.objectweb.asm.Type;
import org.objectweb.asm.commons.GeneratorAdapter;
import org.objectweb.asm.commons.Method;

/**
 * Emits the running result of one {@link Stmt.Accumulate} along a row. The striped and the vector
 * kinds combine in the order that {@link Lanes#STRIPE_BYTES} lays down, and so give the same bits.
 */
abstract class Accumulator {
  final Stmt.Accumulate fold;
  final DType dtype;
  final GeneratedClass<?> generated;
  final GeneratorAdapter code;
  final ScalarSyntax scalar;

  final KernelEmitter terms;

  private Accumulator(Stmt.Accumulate fold, GeneratedClass<?> generated, KernelEmitter terms) {
    this.fold = fold;
    this.terms = terms;
    this.dtype = fold.value().dtype();
    this.generated = generated;
    code = generated.code;
    scalar = new ScalarSyntax(code);
  }

  static boolean dependsOnOrder(Stmt.Accumulate fold) {
    return fold.value().dtype().isFloating()
        && fold.kind() != Reduction.MAX
        && fold.kind() != Reduction.MIN;
  }

  /** Before a row's first column. */
  abstract void start();

  /** Takes in a local variable, which holds the values from {@code column} on. */
  abstract void add(int value, Term column);

  /** After a row's last column. */
  void stop(Term row) {}

  /** Pushes the row's result. */
  abstract void pushResult(Term row);

  /** Combines the row's result with its element. */
  final void finish(Term row) {
    terms.pushAddress(fold.total());
    combineIntoElement(() -> pushResult(row));
  }

  /** Pushes an array and an index within the room for partial results. */
  final void pushRoom(Term offset) {
    terms.pushAddress(fold.room().array().at(fold.room().index().add(offset)));
  }

  /** {@code (array, index) -> ()}: {@code array[index] = array[index] op value}. */
  final void combineIntoElement(Runnable value) {
    scalar.load(dtype, code::dup2);
    value.run();
    scalar.combine(fold.kind(), dtype);
    code.arrayStore(scalar.valueType(dtype));
  }

  final void pushIdentity() {
    HostArray identity = fold.kind().identity(dtype);
    scalar.push(
        dtype, dtype.isFloating() ? (Number) identity.getDouble(0) : (Number) identity.getLong(0));
  }

  final int stripes() {
    return Lanes.stripes(dtype);
  }

  /**
   * Pushes the combination of the elements {@code first}, {@code first + step}, ... below {@code
   * count}.
   */
  final void pushHalved(IntConsumer address, int first, int step, int count) {
    if (step == count) {
      scalar.load(dtype, () -> address.accept(first));
    } else {
      pushHalved(address, first, 2 * step, count);
      pushHalved(address, first + step, 2 * step, count);
      scalar.combine(fold.kind(), dtype);
    }
  }

  /** One variable, which takes one column after another. */
  static final class Sequential extends Accumulator {
    private final int total;

    Sequential(Stmt.Accumulate fold, GeneratedClass<?> generated, KernelEmitter terms) {
      super(fold, generated, terms);
      total = code.newLocal(scalar.valueType(dtype));
    }

    @Override
    void start() {
      pushIdentity();
      code.storeLocal(total);
    }

    @Override
    void add(int value, Term column) {
      scalar.apply(fold.kind().combiner(), dtype, List.of(total, value));
      code.storeLocal(total);
    }

    @Override
    void pushResult(Term row) {
      code.loadLocal(total);
    }
  }

  /** An element of the room for each stripe. */
  static final class Striped extends Accumulator {
    Striped(Stmt.Accumulate fold, GeneratedClass<?> generated, KernelEmitter terms) {
      super(fold, generated, terms);
    }

    @Override
    void start() {
      pushRoom(Term.of(0));
      fold.room().index().add(stripes()).accept(terms);
      pushIdentity();
      code.invokeStatic(
          Type.getType(Arrays.class),
          new Method(
              "fill",
              Type.VOID_TYPE,
              new Type[] {
                GeneratedClass.arrayOf(dtype), Type.INT_TYPE, Type.INT_TYPE, scalar.valueType(dtype)
              }));
    }

    @Override
    void add(int value, Term column) {
      pushRoom(column.and(Term.of(stripes() - 1)));
      combineIntoElement(() -> code.loadLocal(value));
    }

    @Override
    void pushResult(Term row) {
      pushHalved(stripe -> pushRoom(Term.of(stripe)), 0, 1, stripes());
    }
  }

  /** A few vectors, which at the end of the row are combined into one and stored for later. */
  static final class Vectors extends Accumulator {
    private final Syntax syntax;
    private final boolean loops;
    private final int chains;

    /** The local variables that hold the vectors. */
    private final List<Integer> partial = new ArrayList<>();

    private int added;

    /** {@code loops} says whether one {@link #add} stands for all of a row's. */
    Vectors(
        Stmt.Accumulate fold,
        GeneratedClass<?> generated,
        KernelEmitter terms,
        Syntax syntax,
        boolean loops) {
      super(fold, generated, terms);
      this.syntax = syntax;
      this.loops = loops;
      // A maximum or a minimum has a long latency, and is the same in any order.
      chains =
          fold.kind() == Reduction.MAX || fold.kind() == Reduction.MIN
              ? 4
              : stripes() / syntax.lanes(dtype);
    }

    @Override
    void start() {
      if (loops) {
        syntax.spread(dtype, this::pushIdentity);
        partial.addAll(generated.saveCopies(syntax.valueType(dtype), chains));
      }
    }

    @Override
    void add(int value, Term column) {
      int turn = added++ % chains;
      if (loops) {
        rotate(value);
      } else if (turn == partial.size()) {
        // The identity could change only a zero's sign, and the total starts from it anyway.
        partial.add(value);
      } else {
        partial.set(turn, combine(partial.get(turn), value));
      }
    }

    /**
     * The vectors take turns by rotating, so that one copy of the body feeds them all. However far
     * round a row leaves them, the halving that follows pairs the same ones.
     */
    private void rotate(int value) {
      code.loadLocal(combine(partial.get(0), value));
      for (int i = 1; i < chains; i++) {
        code.loadLocal(partial.get(i));
        code.storeLocal(partial.get(i - 1));
      }
      code.storeLocal(partial.get(chains - 1));
    }

    private int combine(int a, int b) {
      syntax.apply(fold.kind().combiner(), dtype, List.of(a, b));
      return generated.save(syntax.valueType(dtype));
    }

    @Override
    void stop(Term row) {
      for (int half = chains / 2; half > 0; half /= 2) {
        for (int i = 0; i < half && i + half < partial.size(); i++) {
          partial.set(i, combine(partial.get(i), partial.get(i + half)));
        }
      }
      syntax.store(dtype, partial.get(0), () -> pushLane(row, 0));
    }

    @Override
    void pushResult(Term row) {
      pushHalved(lane -> pushLane(row, lane), 0, 1, syntax.lanes(dtype));
    }

    private void pushLane(Term row, int lane) {
      pushRoom(row.mul(Term.of(syntax.lanes(dtype))).add(lane));
    }
  }
}
