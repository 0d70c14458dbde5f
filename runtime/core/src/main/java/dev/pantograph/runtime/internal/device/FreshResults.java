package dev.pantograph.runtime.internal.device;

import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.DeviceDatum;
import dev.pantograph.graph.internal.value.TensorType;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** Runs programs, and notes the tensors that they make in the memory of a GPU. */
final class FreshResults implements Program.Caller<Datum, Datum> {
  private final List<Datum> noted = new ArrayList<>();

  static boolean shareMemory(Datum a, Datum b) {
    return a.storage() == b.storage();
  }

  static boolean isPinned(Datum value) {
    return value instanceof DeviceDatum resident && resident.isPinned();
  }

  @Override
  public Datum open(Datum argument) {
    return argument;
  }

  @Override
  public Datum wrap(Datum result, boolean fresh) {
    if (fresh && result instanceof DeviceDatum && result.type() instanceof TensorType) {
      noted.add(result);
    }
    return result;
  }

  /** Takes over a value's memory, if it is noted and nobody has taken it. */
  boolean claim(Datum value) {
    return noted.removeIf(each -> shareMemory(each, value)) && !isPinned(value);
  }

  /** Gives up what is noted, except for the memory of values that are still in use. */
  void recycleAllBut(List<Datum> live, Consumer<Datum> recycler) {
    List<Datum> dead =
        noted.stream()
            .filter(each -> live.stream().noneMatch(value -> shareMemory(each, value)))
            .toList();
    dead.forEach(this::claim);
    dead.forEach(recycler);
  }
}
