package dev.pantograph.graph.internal.op;

import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * {@code (x, group size, group key, instance key) -> y}: an exchange among the members of a group,
 * each of which runs this op with the same int32 scalars, and with an x of the same type.
 *
 * @param timeoutSeconds how long to wait for the others; 0 leaves that to the context
 * @param rank this member's position, if the whole group is within one call of one function;
 *     otherwise {@link #UNRANKED}. Such members stand one after another, in the order of their
 *     ranks
 */
public record Collective(Kind kind, float timeoutSeconds, int rank) implements Op {
  public static final int UNRANKED = -1;

  public Collective(Kind kind, float timeoutSeconds) {
    this(kind, timeoutSeconds, UNRANKED);
  }

  /** The collectives that an op is, or has in its regions. */
  public static Stream<Collective> within(Op op) {
    return op instanceof Collective collective
        ? Stream.of(collective)
        : op.regions().stream()
            .flatMap(region -> region.nodes().stream())
            .flatMap(node -> within(node.op()));
  }

  /** The rank as which an op takes part in collectives, if there is just one. */
  public static int rankOf(Op op) {
    int[] ranks = within(op).mapToInt(Collective::rank).distinct().toArray();
    return ranks.length == 1 ? ranks[0] : UNRANKED;
  }

  /** What the members get. */
  public enum Kind {
    SUM(Reduction.SUM),
    PROD(Reduction.PROD),
    MIN(Reduction.MIN),
    MAX(Reduction.MAX),
    /** Every member's x, end to end along the first axis. */
    GATHER(null),
    /** Each x has a row for each member, and member i gets every member's row i. */
    ALL_TO_ALL(null),
    /** The x of the one member whose fifth input, a boolean scalar, holds. */
    BROADCAST(null);

    private final @Nullable Reduction reduction;

    Kind(@Nullable Reduction reduction) {
      this.reduction = reduction;
    }

    /** How an all-reduce combines elements; null for the other kinds. */
    public @Nullable Reduction reduction() {
      return reduction;
    }
  }

  @Override
  public List<ValueType> infer(List<? extends Operand> inputs) {
    Inputs in = new Inputs(this, inputs, 1);
    TensorType x = in.tensor(0, kind.reduction != null ? Domain.NUMERIC : Domain.ANY);
    for (int i = 1; i < inputs.size(); i++) {
      in.scalar(i, i < 4 ? Domain.INTEGER : Domain.BOOLEAN);
    }
    HostArray given = inputs.get(1).constant();
    long members = given == null ? Shape.UNKNOWN_SIZE : given.getLong(0);
    in.expect(given == null || members > 0, "a group cannot have %d members.", members);
    if (kind != Kind.GATHER && kind != Kind.ALL_TO_ALL) {
      return List.of(x);
    }
    long[] dims = in.dims(0);
    in.expect(dims.length > 0, "it needs at least one axis.");
    boolean known = members > 0 && dims[0] >= 0;
    if (kind == Kind.GATHER) {
      dims[0] = known ? dims[0] * members : Shape.UNKNOWN_SIZE;
    } else {
      in.expect(
          !known || dims[0] == members,
          "the first axis must have a row for each of %d members.",
          members);
    }
    return List.of(x.with(Shape.of(dims)));
  }

  @Override
  public boolean isStateful() {
    return true;
  }

  @Override
  public <R> R accept(Visitor<R> visitor) {
    return visitor.collective(this);
  }

  @Override
  public String toString() {
    return "collective " + kind.name().toLowerCase(Locale.ROOT);
  }
}
