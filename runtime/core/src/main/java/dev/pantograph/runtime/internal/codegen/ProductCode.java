package dev.pantograph.runtime.internal.codegen;

import dev.pantograph.compiler.internal.kernel.Lanes;
import dev.pantograph.compiler.internal.kernel.Pairing;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.runtime.internal.device.RecentlyUsed;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The generated code that products of one pairing and order share, in its tiers. */
public final class ProductCode {
  private static final Map<DType, Tiered<RunCopy>> COPIES = new ConcurrentHashMap<>();
  private static final RecentlyUsed<List<Object>, ProductCode> CACHE = new RecentlyUsed<>(256);

  /**
   * The vector code for one run of a product.
   *
   * @param low as wide as {@code tall}, for the last rows. It may be the same one
   */
  public record Tiles(MicroKernel tall, MicroKernel low, RunCopy copy) {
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
  private final Map<Boolean, RowProduct> plain = new ConcurrentHashMap<>();
  private final Tiered<Optional<MicroKernel>> tall;
  private final Tiered<Optional<MicroKernel>> low;
  private final Tiered<RunCopy> copy;

  private ProductCode(Pairing pairing, LeftOrder order) {
    this.pairing = pairing;
    this.order = order;
    DType dtype = pairing.dtype();
    identities = HostArray.zeros(TensorType.of(dtype, 2L * Lanes.grain(dtype)));
    for (int i = 0; i < identities.size(); i++) {
      System.arraycopy(pairing.kind().identity(dtype).storage(), 0, identities.storage(), i, 1);
    }
    tall = tiers(true);
    low = pairing.isMatmul() ? tiers(false) : tall;
    copy = COPIES.computeIfAbsent(dtype, VectorCopy::of);
  }

  public static ProductCode of(Pairing pairing, LeftOrder order) {
    return CACHE.get(List.of(pairing, order), key -> new ProductCode(pairing, order));
  }

  private Tiered<Optional<MicroKernel>> tiers(boolean isTall) {
    DType dtype = pairing.dtype();
    return new Tiered<>(
        pairing,
        Optional.empty(),
        draft ->
            VectorSyntax.multiplies(dtype)
                ? Optional.of(MicroKernel.emit(pairing, order, isTall, draft))
                : Optional.empty(),
        kernel -> kernel.map(tile -> tile.exercise(dtype)).orElse(() -> {}));
  }

  public Pairing pairing() {
    return pairing;
  }

  public LeftOrder order() {
    return order;
  }

  /** An array as wide as any tile, of what the pairing's reduction starts from. */
  public Object identities() {
    return identities.storage();
  }

  /** The plain tier's code, for a product or for its transpose. */
  public RowProduct plain(boolean transposed) {
    return plain.computeIfAbsent(transposed, key -> RowProductWriter.emit(pairing, order, key));
  }

  /**
   * For a product of so many rows and so many multiplications in all. It is null while the plain
   * code must serve, and {@code last} itself if nothing has changed since. If the rows vary from
   * call to call, the tile for leftover rows is asked for even when none are left over.
   */
  public @Nullable Tiles tiles(@Nullable Tiles last, int rows, boolean rowsVary, long work) {
    MicroKernel best = tall.use(work / Lanes.grain(DType.FLOAT32)).orElse(null);
    if (best == null) {
      return null;
    }
    MicroKernel rest = !rowsVary && rows % best.rows() == 0 ? best : low.use(work).orElse(best);
    RunCopy copier = copy.use(work);
    return last != null
            && last.tall().equals(best)
            && last.low().equals(rest)
            && last.copy().equals(copier)
        ? last
        : new Tiles(best, rest, copier);
  }

  /** Asks for the vector tier now. */
  public void promote() {
    tall.promote();
    copy.promote();
    low.promote();
  }
}
