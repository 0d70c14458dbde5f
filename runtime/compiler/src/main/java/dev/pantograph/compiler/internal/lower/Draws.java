package dev.pantograph.compiler.internal.lower;

import dev.pantograph.compiler.internal.kernel.Instruction;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.nest.NestWriter;
import dev.pantograph.compiler.internal.plan.Work;
import dev.pantograph.compiler.internal.size.Size;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.compiler.internal.view.Layout;
import dev.pantograph.compiler.internal.view.View;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.interpreter.Philox;
import dev.pantograph.graph.internal.op.RandomDraw;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.value.ArrayBytes;
import java.util.List;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Random numbers. Each point of the nest is one block of the {@link Philox} stream, which is a
 * function of the key and the block's own counter. All of that is in int32s, so it runs in vectors.
 */
record Draws(Tasks tasks) {
  private static final int WORDS = 4;

  /**
   * Up to this many, normal float32 numbers have the bits that the interpreter gives them. It makes
   * none of the larger draws, even eagerly.
   */
  private static final int MAX_EXACT = 1 << 12;

  View draw(RandomDraw op, View key, View counter, List<Size> dims) {
    int perBlock = WORDS * Integer.BYTES / ArrayBytes.width(op.dtype());
    Size count = Size.product(dims);
    Size blocks = count.partsOf(Size.of(perBlock));
    Buffer output = tasks.buffer(op.dtype(), List.of(blocks, Size.of(perBlock)));
    NestWriter nest = new NestWriter(List.of(blocks), false);
    BiFunction<View, Integer, Term> entry =
        (vector, position) ->
            nest.read(vector.sliced(0, Size.of(position), Size.ONE).broadcastTo(List.of(blocks)));
    List<Term> words =
        counter(
            nest,
            entry.apply(counter, 0),
            entry.apply(counter, 1),
            nest.count(Layout.dense(List.of(blocks))));
    List<Term> numbers = numbers(op, encrypt(nest, entry.apply(key, 0), words), count);
    for (int i = 0; i < perBlock; i++) {
      nest.write(
          View.whole(output).sliced(1, Size.of(i), Size.ONE).select(List.of(0)), numbers.get(i));
    }
    tasks.add("randomDraw", new Work.Nested(nest.finish()), List.of(key, counter), output);
    return View.of(output, Layout.dense(dims));
  }

  private static Term lowWord(Term bits) {
    return bits.cast(DType.INT32);
  }

  private static Term highWord(Term bits) {
    return bits.shift(-Integer.SIZE).cast(DType.INT32);
  }

  /**
   * The words of a 128-bit counter plus a block's number. What a carry would make of the upper
   * three is the same for all blocks.
   */
  private static List<Term> counter(NestWriter nest, Term low, Term high, Term block) {
    Term first = nest.let(lowWord(low).add(block));
    Term carries = first.add(Integer.MIN_VALUE).lt(lowWord(low).add(Integer.MIN_VALUE));
    Term second = highWord(low).add(1);
    Term rest = second.eq(Term.of(0)).select(high.add(1), high);
    return List.of(
        first,
        carries.select(second, highWord(low)),
        carries.select(lowWord(rest), lowWord(high)),
        carries.select(highWord(rest), highWord(high)));
  }

  private static List<Term> encrypt(NestWriter nest, Term key, List<Term> counter) {
    List<Term> words = counter.stream().map(nest::let).toList();
    Term first = Term.of((int) Philox.FIRST_FACTOR);
    Term second = Term.of((int) Philox.SECOND_FACTOR);
    for (int round = 0; round < Philox.ROUNDS; round++) {
      words =
          Stream.of(
                  words
                      .get(2)
                      .apply(Instruction.MULTIPLY_HIGH, DType.INT32, second)
                      .xor(words.get(1))
                      .xor(lowWord(key).add(round * Philox.FIRST_KEY_STEP)),
                  words.get(2).mul(second),
                  words
                      .get(0)
                      .apply(Instruction.MULTIPLY_HIGH, DType.INT32, first)
                      .xor(words.get(3))
                      .xor(highWord(key).add(round * Philox.SECOND_KEY_STEP)),
                  words.get(0).mul(first))
              .map(nest::let)
              .toList();
    }
    return words;
  }

  private List<Term> numbers(RandomDraw op, List<Term> words, Size count) {
    return switch (op.distribution()) {
      case BITS ->
          op.dtype() == DType.INT32
              ? words
              : pairs(words, (low, high) -> List.of(joined(high, low)));
      case UNIFORM -> uniform(op.dtype(), words);
      case NORMAL ->
          pairs(
              uniform(op.dtype(), words),
              (radial, turn) ->
                  normal(
                      radial,
                      turn,
                      !tasks.target.hasWorkGroups()
                              && (!tasks.target.hasFma()
                                  || tasks.shared.conditions().isWithin(count, 0, MAX_EXACT))
                          ? DType.FLOAT64
                          : op.dtype()));
    };
  }

  private static List<Term> pairs(List<Term> terms, BiFunction<Term, Term, List<Term>> function) {
    return IntStream.range(0, terms.size() / 2)
        .boxed()
        .flatMap(i -> function.apply(terms.get(2 * i), terms.get(2 * i + 1)).stream())
        .toList();
  }

  private static Term joined(Term high, Term low) {
    return high.cast(DType.INT64)
        .shift(Integer.SIZE)
        .or(low.cast(DType.INT64).and(Term.of(DType.INT64, 0xFFFFFFFFL)));
  }

  /** The low bits of one word, or of two for a double, are the fraction of a number from 1 to 2. */
  private static List<Term> uniform(DType dtype, List<Term> words) {
    List<Term> bits =
        dtype == DType.FLOAT32
            ? words.stream()
                .map(word -> word.and(Term.of(0x7FFFFF)).or(Term.of(0x3F800000)))
                .toList()
            : pairs(
                words,
                (high, low) ->
                    List.of(joined(high.and(Term.of(0xFFFFF)).or(Term.of(0x3FF00000)), low)));
    return bits.stream().map(each -> each.reinterpret().sub(Term.of(dtype, 1))).toList();
  }

  /**
   * The Box-Muller transform, computed in some dtype. In doubles, the error of the polynomials
   * almost never reaches a float32's last bit.
   */
  private static List<Term> normal(Term radial, Term turn, DType wide) {
    DType dtype = radial.dtype();
    Term least = Term.of(wide, Philox.MIN_RADIAL);
    Term radius =
        radial
            .cast(wide)
            .lt(least)
            .select(least, radial.cast(wide))
            .apply(Unary.LOG)
            .mul(least.like(-2))
            .apply(Unary.SQRT);
    Term circle = least.like(2 * Math.PI);
    // With 2π in two parts, a float32 product rounds as a double's would.
    Term angle =
        wide == DType.FLOAT64
            ? turn.cast(wide).mul(circle).cast(dtype).cast(wide)
            : turn.apply(
                Instruction.MULTIPLY_ADD,
                wide,
                circle,
                turn.mul(turn.like(2 * Math.PI - (float) (2 * Math.PI))));
    return List.of(
        radius.mul(angle.apply(Unary.SIN)).cast(dtype),
        radius.mul(angle.apply(Unary.COS)).cast(dtype));
  }
}
