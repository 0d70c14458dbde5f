package dev.pantograph.conformance;

import static dev.pantograph.conformance.OpSamples.fixed;
import static dev.pantograph.conformance.OpSamples.floats;
import static dev.pantograph.conformance.OpSamples.row;
import static dev.pantograph.conformance.ReferenceValuesTest.parts;
import static dev.pantograph.tracing.Ops.einsum;
import static dev.pantograph.tracing.Ops.eye;
import static dev.pantograph.tracing.Ops.linspace;
import static dev.pantograph.tracing.Ops.logSumExp;
import static dev.pantograph.tracing.Ops.norm;
import static dev.pantograph.tracing.Ops.roll;
import static dev.pantograph.tracing.Ops.takeAlongAxis;
import static dev.pantograph.tracing.Ops.tanh;
import static dev.pantograph.tracing.Ops.tril;
import static dev.pantograph.tracing.Ops.triu;

import dev.pantograph.conformance.Sample.Input;
import dev.pantograph.tracing.Fft;
import dev.pantograph.tracing.Nn;
import dev.pantograph.tracing.RandomKey;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Transforms;
import java.util.List;

/** The rows of the op table for statistics, updates, attention, sampling and Fourier transforms. */
final class FormulaSamples {
  private static final Input X = floats(-2, 2, 3, 4);
  private static final Input ROW = floats(-2, 2, 4);
  private static final Input CUBE = floats(-2, 2, 2, 3, 4);
  private static final Input QUERY = floats(-1, 1, 1, 2, 2, 3);
  private static final Input KEYS = floats(-1, 1, 1, 2, 3, 3);
  private static final Input ONE = fixed(Tensor.scalar(1));
  private static final Input KEY = fixed(RandomKey.of(7).state());

  private FormulaSamples() {}

  static List<Sample> rows() {
    return List.of(
        row("variance", CUBE, x -> x.variance(0, 2)),
        row("std", X, x -> x.std(-1, true)),
        row("norm", X, x -> norm(x)),
        row("logSumExp", CUBE, x -> logSumExp(x, 1)),
        row("swapAxes", CUBE, x -> x.swapAxes(0, -1)),
        row("with subscripts", CUBE, ROW, (x, y) -> x.with("1:, ::-2", y)),
        row("withAdded", X, floats(-1, 1, 3), (x, y) -> x.withAdded("..., -1", y)),
        new Sample(
            "with an index",
            List.of(X, ONE, ROW),
            in -> List.of(in.get(0).with(in.get(1), in.get(2)))),
        new Sample(
            "withSlice",
            List.of(CUBE, ONE, floats(-1, 1, 2, 2, 4)),
            in -> List.of(in.get(0).withSlice(1, in.get(1), in.get(2)))),
        row("eye", X, x -> x.matmul(eye(x.dtype(), 4))),
        row("linspace", X, x -> x.mul(linspace(x.dtype(), 1, 4, 4))),
        row("tril", CUBE, x -> tril(x, -1)),
        row("triu", X, x -> triu(x, 1)),
        row("roll", X, x -> roll(x, 5, 1)),
        row(
            "takeAlongAxis",
            X,
            fixed(Tensor.of(new int[][] {{3, -4, 1, 3, 0}})),
            (x, picks) -> takeAlongAxis(x, picks, 1)),
        row("einsum in another order", X, ROW, (x, y) -> einsum("ij,kj,kl,l->i", x, x, x, y)),
        row("attention", QUERY, KEYS, (q, k) -> Nn.attention(q, k, k)),
        row(
            "attention with a mask",
            QUERY,
            KEYS,
            (q, k) ->
                Nn.attention(
                    q,
                    k,
                    k,
                    Tensor.of(new boolean[][] {{true, false, true}, {false, false, false}}))),
        row("causalAttention", QUERY, KEYS, (q, k) -> Nn.causalAttention(q, k, k)),
        row(
            "remat",
            X,
            ROW,
            (x, y) -> Transforms.remat((Tensor z) -> tanh(z.mul(y)).sum(0)).apply(x)),
        row("categorical", KEY, X, (key, x) -> new RandomKey(key).categorical(x)),
        row("permutation", KEY, key -> new RandomKey(key).permutation(9)),
        row("foldIn", KEY, ONE, (key, i) -> new RandomKey(key).foldIn(i).uniform(5)),
        row("fft", X, X, (x, y) -> parts(Fft.fft(new Fft.Complex(x, y), 0))),
        row("ifft", X, X, (x, y) -> parts(Fft.ifft(new Fft.Complex(x, y), -1))),
        row("rfft", X, x -> parts(Fft.rfft(x, 1))),
        row("irfft", X, X, (x, y) -> Fft.irfft(new Fft.Complex(x, y), 7, 0)));
  }
}
