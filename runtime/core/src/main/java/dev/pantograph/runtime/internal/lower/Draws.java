package dev.pantograph.runtime.internal.lower;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.interpreter.Philox;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.RandomDraw;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.value.ArrayBytes;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.runtime.internal.kernel.KernelWriter;
import dev.pantograph.runtime.internal.kernel.Launch;
import dev.pantograph.runtime.internal.kernel.Term;
import java.util.List;
import java.util.function.BiFunction;
import java.util.stream.IntStream;

/**
 * Random numbers. Each work item is one block of the {@link Philox} stream, which is a function of
 * the key and the block's own counter.
 */
public final class Draws {
  private static final int WORDS = 4;
  private static final long LOW = 0xFFFFFFFFL;
  private static final int BLOCK_COST = 100;

  private final KernelWriter code;
  private final DType dtype;

  private Draws(DType dtype) {
    this.code = new KernelWriter(List.of(DType.INT64, DType.UINT64, DType.UINT64, dtype));
    this.dtype = dtype;
  }

  /** Not normal float64 numbers, whose bits only the interpreter's functions give. */
  public static boolean covers(RandomDraw op) {
    return op.distribution() != RandomDraw.Distribution.NORMAL || op.dtype() != DType.FLOAT64;
  }

  /** Takes the op's inputs and its result. */
  public static Launch of(RandomDraw op, TensorType result) {
    return new Draws(op.dtype()).write(op.distribution(), result.shape().elementCount());
  }

  private Launch write(RandomDraw.Distribution distribution, long size) {
    int perBlock = WORDS * Integer.BYTES / ArrayBytes.width(dtype);
    Term count = code.size(size);
    Term key = code.let(code.argument(1).at(Term.of(0)));
    Term low = code.let(code.argument(2).at(Term.of(0)));
    Term high = code.let(code.argument(2).at(Term.of(1)));
    code.forEachItem(
        block -> {
          Term own = code.let(low.add(block.cast(DType.INT64)));
          Term.Var carried = code.let(high);
          code.when(
              Orders.signed(own, DType.UINT64).lt(Orders.signed(low, DType.UINT64)),
              () -> code.assign(carried, high.add(1)));
          List<Term> numbers = numbers(distribution, encrypt(key, own, carried));
          for (int i = 0; i < perBlock; i++) {
            Term at = code.let(block.mul(Term.of(perBlock)).add(i));
            Term number = numbers.get(i);
            code.when(at.lt(count), () -> code.store(code.result(), at, number));
          }
        });
    long blocks = (size - 1) / perBlock + 1;
    return code.finish(blocks, blocks * BLOCK_COST);
  }

  private static Term lowWord(Term bits) {
    return bits.cast(DType.INT32);
  }

  private static Term highWord(Term bits) {
    return bits.shift(-Integer.SIZE).cast(DType.INT32);
  }

  private static Term masked(Term word, long mask) {
    return word.cast(DType.INT64).apply(Binary.AND, Term.of(DType.INT64, mask));
  }

  private List<Term> encrypt(Term key, Term low, Term high) {
    List<Term> words = List.of(lowWord(low), highWord(low), lowWord(high), highWord(high));
    for (int round = 0; round < Philox.ROUNDS; round++) {
      Term first = code.let(masked(words.get(0), LOW).mul(key.like(Philox.FIRST_FACTOR)));
      Term second = code.let(masked(words.get(2), LOW).mul(key.like(Philox.SECOND_FACTOR)));
      words =
          List.of(
              mixed(second, words.get(1), lowWord(key).add(round * Philox.FIRST_KEY_STEP)),
              lowWord(second),
              mixed(first, words.get(3), highWord(key).add(round * Philox.SECOND_KEY_STEP)),
              lowWord(first));
    }
    return words;
  }

  private Term mixed(Term product, Term word, Term key) {
    return code.let(highWord(product).apply(Binary.XOR, word.apply(Binary.XOR, key)));
  }

  private List<Term> numbers(RandomDraw.Distribution distribution, List<Term> words) {
    return switch (distribution) {
      case BITS -> dtype == DType.INT32 ? words : pairs(words, (a, b) -> joined(b, a, LOW));
      case UNIFORM -> uniform(words);
      case NORMAL -> pairs(uniform(words), this::normal).stream().flatMap(List::stream).toList();
    };
  }

  private static <R> List<R> pairs(List<Term> terms, BiFunction<Term, Term, R> function) {
    return IntStream.range(0, terms.size() / 2)
        .mapToObj(i -> function.apply(terms.get(2 * i), terms.get(2 * i + 1)))
        .toList();
  }

  private static Term joined(Term high, Term low, long highMask) {
    return masked(high, highMask).shift(Integer.SIZE).apply(Binary.OR, masked(low, LOW));
  }

  /** The low bits of one word, or of two for a double, are the fraction. */
  private List<Term> uniform(List<Term> words) {
    return dtype == DType.FLOAT32
        ? words.stream()
            .map(
                word ->
                    word.apply(Binary.AND, Term.of(0x7FFFFF))
                        .cast(dtype)
                        .mul(Term.of(dtype, 0x1p-23)))
            .toList()
        : pairs(words, (a, b) -> joined(a, b, 0xFFFFF).cast(dtype).mul(Term.of(dtype, 0x1p-52)));
  }

  /**
   * The Box-Muller transform. It works in doubles, so that the error of the polynomials almost
   * never reaches a float32's last bit.
   */
  private List<Term> normal(Term radial, Term turn) {
    Term.Var positive = code.let(radial.cast(DType.FLOAT64));
    Term least = positive.like(Philox.MIN_RADIAL);
    code.when(positive.lt(least), () -> code.assign(positive, least));
    Term radius = code.let(positive.apply(Unary.LOG).mul(positive.like(-2)).apply(Unary.SQRT));
    Term angle =
        code.let(
            turn.cast(DType.FLOAT64)
                .mul(positive.like(2 * Math.PI))
                .cast(dtype)
                .cast(DType.FLOAT64));
    return List.of(
        code.let(radius.mul(angle.apply(Unary.SIN))), code.let(radius.mul(angle.apply(Unary.COS))));
  }
}
