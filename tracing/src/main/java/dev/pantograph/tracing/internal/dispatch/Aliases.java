package dev.pantograph.tracing.internal.dispatch;

import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ResourceType;
import dev.pantograph.tracing.Tensor;
import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Collectors;

/**
 * Which of the tensors that enter one trace are the same tensor. A variable may be passed twice, or
 * passed and also captured, and eager code can tell: through {@code ==}, a map, a tape or an
 * optimizer.
 *
 * <p>The trace has a stand-in for each way in, so that it can serve other tensors too. Whatever
 * asks which tensor one is gets the answer of this call, and the trace is then kept for calls with
 * the same {@link AliasPattern}.
 */
public final class Aliases {
  private final List<TensorHandle> arguments = new ArrayList<>();
  private final Map<TensorHandle, Integer> parameters = new HashMap<>();

  /** What was told apart from others, and whether its own identity was asked for. */
  private final Map<TensorHandle, Boolean> met = new LinkedHashMap<>();

  /** For each real tensor, the first of its stand-ins that was met. */
  private final Map<TensorHandle, TensorHandle> representatives = new HashMap<>();

  private volatile boolean ended;

  /** Those of the thread's trace. Outside one, every tensor is only itself. */
  public static Aliases current() {
    Trace trace = Scope.current().trace();
    return trace == null ? new Aliases() : trace.aliases();
  }

  /** Notes what this call passes for the trace's next parameter. */
  public void add(TensorHandle parameter, Tensor argument) {
    parameters.put(parameter, arguments.size());
    arguments.add(TensorHandle.unread(argument));
  }

  /** From now on, a variable's stand-in that was left behind is the variable itself. */
  public void end() {
    ended = true;
  }

  private TensorHandle real(TensorHandle handle) {
    Integer position = parameters.get(handle);
    return position != null
        ? arguments.get(position)
        : handle instanceof StandIn held ? held.original() : handle;
  }

  TensorHandle afterwards(TensorHandle parameter) {
    return ended ? real(parameter) : parameter;
  }

  private boolean isFromOutside(TensorHandle handle) {
    return handle instanceof SymbolicHandle
        ? parameters.containsKey(handle)
        : !(handle instanceof BareHandle);
  }

  /** One operand for all that stand for the same tensor. */
  Operand representative(Operand operand) {
    if (!(operand instanceof TensorHandle handle) || !isFromOutside(handle)) {
      return operand;
    }
    met.putIfAbsent(handle, false);
    return representatives.computeIfAbsent(real(handle), key -> handle);
  }

  /** An object that is the same for two tensors exactly if they are one in eager code. */
  public Object identityOf(Tensor tensor) {
    TensorHandle handle = TensorHandle.unread(tensor);
    if (isFromOutside(handle)) {
      met.put(handle, true);
    }
    return real(handle);
  }

  public boolean areSame(Tensor a, Tensor b) {
    return a == b || identityOf(a) == identityOf(b);
  }

  /** The tensor that one stands for in this call. The trace then serves no other in its place. */
  public Tensor pin(Tensor tensor) {
    Tensor real = ((TensorHandle) identityOf(tensor)).asUserSees();
    identityOf(real);
    return real;
  }

  /** What the trace depends on, once it is complete. */
  public AliasPattern pattern() {
    if (!met.containsValue(true)) {
      return new AliasPattern(List.of(), arguments);
    }
    Map<Boolean, List<TensorHandle>> byKind =
        met.keySet().stream()
            .collect(Collectors.partitioningBy(handle -> handle.type() instanceof ResourceType));
    List<AliasPattern.Term> terms =
        byKind.values().stream()
            .filter(
                kind ->
                    kind.stream().anyMatch(this::isAsked)
                        && kind.stream().anyMatch(handle -> real(handle) != handle))
            .flatMap(List::stream)
            .map(handle -> new AliasPattern.Term(finder(handle), isAsked(handle)))
            .toList();
    return new AliasPattern(terms, arguments);
  }

  private boolean isAsked(TensorHandle handle) {
    return met.getOrDefault(handle, false);
  }

  private Function<List<? extends Tensor>, Object> finder(TensorHandle handle) {
    Integer position = parameters.get(handle);
    if (position != null) {
      return passed -> TensorHandle.unread(passed.get(position));
    }
    if (handle instanceof StandIn held) {
      return passed -> held.current();
    }
    WeakReference<Object> fixed = new WeakReference<>(handle);
    return passed -> Objects.requireNonNullElse(fixed.get(), fixed);
  }
}
