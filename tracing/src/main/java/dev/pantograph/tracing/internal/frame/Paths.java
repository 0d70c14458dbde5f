package dev.pantograph.tracing.internal.frame;

import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import dev.pantograph.tracing.internal.guard.HeldTensor;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The places that a call may have got to. When the function runs, exactly one of them is real. With
 * none, every path has failed an assertion.
 */
public record Paths(List<Path> all) {
  public static final Paths NONE = new Paths(List.of());

  /**
   * {@code flag} is the boolean scalar that says whether this is the real path; null if there is no
   * other.
   */
  public record Path(Frame frame, @Nullable Tensor flag) {
    public Tensor condition() {
      return flag != null ? flag : Tensor.scalar(true);
    }

    public boolean isKnownToBe(boolean real) {
      HostArray value =
          flag == null || flag instanceof HeldTensor ? null : TensorHandle.unread(flag).constant();
      return value != null && (value.getLong(0) != 0) == real;
    }
  }

  public Paths {
    all = all.size() == 1 ? List.of(new Path(all.get(0).frame(), null)) : List.copyOf(all);
  }

  public static Paths of(Frame frame) {
    return new Paths(List.of(new Path(frame, null)));
  }

  /** The last frame needs no flag of its own: it is real if no other is. */
  public static Paths of(List<Frame> frames, List<Tensor> flags) {
    return new Paths(
        IntStream.range(0, frames.size())
            .mapToObj(
                i ->
                    new Path(
                        frames.get(i),
                        i < flags.size()
                            ? flags.get(i)
                            : flags.stream().reduce(Tensor::or).map(Tensor::not).orElse(null)))
            .toList());
  }

  public boolean isCertain() {
    return all.size() == 1;
  }

  public Frame first() {
    return all.get(0).frame();
  }

  public List<Path> where(Predicate<Frame> test) {
    return all.stream().filter(path -> test.test(path.frame())).toList();
  }

  public boolean any(Predicate<Frame> test) {
    return isCertain() ? test.test(first()) : !where(test).isEmpty();
  }

  /** Without the paths that constants rule out. */
  public Paths pruned() {
    return isCertain()
        ? this
        : new Paths(
            all.stream()
                .filter(path -> path.isKnownToBe(true))
                .findAny()
                .map(List::of)
                .orElseGet(() -> all.stream().filter(path -> !path.isKnownToBe(false)).toList()));
  }
}
