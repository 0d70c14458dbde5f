package dev.pantograph.runtime.internal.codegen;

import dev.pantograph.compiler.internal.kernel.Lanes;
import dev.pantograph.compiler.internal.kernel.Pairing;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.runtime.internal.device.RecentlyUsed;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The generated code that products of one pairing and order share, in its tiers. */
public final class ProductCode {
  private static final Map<DType, Tiered<RunCopy>> COPIES = new ConcurrentHashMap<>();
  private static final RecentlyUsed<List<Object>, ProductCode> CACHE = new RecentlyUsed<>(256);

  /**
   * The code for one run of a product.
   *
   * @param identities an array as wide as any tile, of what the pairing's reduction starts from
   * @param low as wide as {@code tall}, for the last rows. It may be the same one
   * @param copy null if tiles are not whole vectors wide
   */
  public record Kernels(
      Pairing pairing,
      LeftOrder order,
      Object identities,
      MicroKernel tall,
      MicroKernel low,
      @Nullable RunCopy copy) {
    /**
     * The tile for the first of so many rows: a tall one, unless low ones would leave less unused.
     */
    public MicroKernel forRows(int rows) {
      return rows <= low.rows() || (rows > tall.rows() && rows <= 2 * low.rows()) ? low : tall;
    }
  }

  private final Pairing pairing;
  private final LeftOrder order;
  private final HostArray identities;
  private final MicroKernel plain;
  private final Tiered<MicroKernel> tall;
  private final Tiered<MicroKernel> low;
  private final Tiered<RunCopy> copy;

  private ProductCode(Pairing pairing, LeftOrder order) {
    this.pairing = pairing;
    this.order = order;
    DType dtype = pairing.dtype();
    identities = HostArray.zeros(TensorType.of(dtype, 2L * Lanes.grain(dtype)));
    for (int i = 0; i < identities.size(); i++) {
      System.arraycopy(pairing.kind().identity(dtype).storage(), 0, identities.storage(), i, 1);
    }
    plain = MicroKernel.plain(pairing, order);
    tall = tiers(true);
    low = pairing.isMatmul() ? tiers(false) : tall;
    copy = COPIES.computeIfAbsent(dtype, VectorCopy::of);
  }

  public static ProductCode of(Pairing pairing, LeftOrder order) {
    return CACHE.get(List.of(pairing, order), key -> new ProductCode(pairing, order));
  }

  private Tiered<MicroKernel> tiers(boolean isTall) {
    DType dtype = pairing.dtype();
    return new Tiered<>(
        pairing,
        plain,
        () -> VectorSyntax.multiplies(dtype) ? MicroKernel.vector(pairing, order, isTall) : plain,
        kernel -> kernel.exercise(dtype));
  }

  /** The best that is ready, for a product of so many rows and, in all, multiplications. */
  public Kernels use(int rows, long work) {
    MicroKernel best = tall.use(work / Lanes.grain(DType.FLOAT32));
    if (best.code() == plain.code()) {
      return new Kernels(pairing, order, identities.storage(), best, best, null);
    }
    RunCopy mover = copy.use(work);
    MicroKernel last = rows % best.rows() == 0 ? best : low.use(work);
    return new Kernels(
        pairing,
        order,
        identities.storage(),
        best,
        last.columns() == best.columns() ? last : best,
        mover);
  }

  /** Asks for the vector tier now. */
  public void promote() {
    tall.promote();
    copy.promote();
    low.promote();
  }
}
