package dev.pantograph.savedmodel.internal.ops;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.formula.Indexing;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.fourier.ComplexExpr;
import dev.pantograph.graph.internal.fourier.Fourier;
import dev.pantograph.graph.internal.importing.ImportRules;
import dev.pantograph.graph.internal.importing.ImportedNode;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.Unary;
import java.util.function.LongFunction;

/** Ops that take the spectrum of a sound. */
final class Audio {
  /** The least energy of which a logarithm is taken. */
  private static final double SILENCE = 1e-12;

  private Audio() {}

  static void addTo(ImportRules rules) {
    rules.single("AudioSpectrogram", 1, "spectrogram", Audio::spectrogram);
    rules.single("Mfcc", 2, "output", Audio::cepstrum);
  }

  /**
   * From {@code [samples, channels]} to {@code [channels, frames, frequencies]}, under a Hann
   * window.
   */
  private static Expr spectrogram(ImportedNode node) {
    long window = node.integer("window_size");
    long stride = node.integer("stride");
    require(
        window > 1 && window < Integer.MAX_VALUE && stride > 0,
        "a spectrogram needs a window of at least 2 samples, and a positive stride.");
    Expr sound = Layouts.transpose(node.input(0), 1, 0).cast(DType.FLOAT64);
    Expr within = Layouts.positions(sound.index(window));
    Expr starts =
        Indexing.range(
            sound.index(0), sound.size(1).add(sound.index(1 - window)), sound.index(stride));
    Expr hann =
        within
            .cast(DType.FLOAT64)
            .mul(2 * Math.PI / (double) window)
            .apply(Unary.COS)
            .mul(-0.5)
            .add(0.5);
    Fourier fourier = new Fourier(-1, false);
    ComplexExpr spectrum =
        fourier.ofReal(
            fourier.resized(
                sound.apply(new Gather(1, 0), Layouts.expandDims(starts, 1).add(within)).mul(hann),
                sound.index(Long.highestOneBit(2 * window - 1))));
    Expr power = spectrum.real().square().add(spectrum.imag().square());
    return (node.flag("magnitude_squared", false) ? power : power.apply(Unary.SQRT))
        .cast(DType.FLOAT32);
  }

  /**
   * Mel-frequency cepstral coefficients: triangular filters of the magnitudes, a logarithm, and a
   * cosine transform.
   */
  private static Expr cepstrum(ImportedNode node) {
    Expr magnitudes = node.input(0).cast(DType.FLOAT64).apply(Unary.SQRT);
    long filters = node.integer("filterbank_channel_count", 40);
    Expr lowest = magnitudes.like(node.real("lower_frequency_limit", 20));
    Expr highest = magnitudes.like(node.real("upper_frequency_limit", 4000));
    LongFunction<Expr> upTo =
        count -> Layouts.positions(magnitudes.index(count)).cast(DType.FLOAT64);
    Expr bins = Layouts.expandDims(Layouts.positions(magnitudes.size(-1)), 1).cast(DType.FLOAT64);
    Expr binWidth =
        node.input(1)
            .cast(DType.FLOAT64)
            .mul(0.5)
            .div(magnitudes.size(-1).add(-1).cast(DType.FLOAT64));
    Expr used =
        bins.apply(Compare.GE, lowest.div(binWidth).add(1.5).apply(Unary.FLOOR))
            .apply(Binary.AND, bins.apply(Compare.LE, highest.div(binWidth)));
    Expr place =
        mel(bins.mul(binWidth))
            .sub(mel(lowest))
            .div(mel(highest).sub(mel(lowest)))
            .mul((double) filters + 1);
    Expr weights =
        used.select(
            place.sub(upTo.apply(filters)).add(-1).apply(Unary.ABS).neg().add(1).max(place.like(0)),
            place.like(0));
    Expr cosines =
        Layouts.expandDims(upTo.apply(filters).add(0.5), 1)
            .mul(upTo.apply(node.integer("dct_coefficient_count", 13)))
            .mul(Math.PI / (double) filters)
            .apply(Unary.COS)
            .mul(Math.sqrt(2.0 / (double) filters));
    return Numerics.matmul(
            Numerics.matmul(magnitudes, weights).max(place.like(SILENCE)).apply(Unary.LOG), cosines)
        .cast(DType.FLOAT32);
  }

  /** The mel scale, but for a constant factor. */
  private static Expr mel(Expr hertz) {
    return hertz.mul(1.0 / 700).apply(Unary.LOG1P);
  }
}
