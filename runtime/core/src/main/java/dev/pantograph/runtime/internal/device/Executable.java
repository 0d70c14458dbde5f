package dev.pantograph.runtime.internal.device;

import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A function on one device. It compiles a program for each set of argument types that it meets, and
 * keeps the recent ones.
 */
public final class Executable implements Program {
  private static final int CAPACITY = 32;

  private record Specialization(List<ValueType> types, Program program) {}

  private final @Nullable GenericFunction generic;
  private final Function<List<ValueType>, Program> compiler;
  private final RecentlyUsed<List<ValueType>, Specialization> programs =
      new RecentlyUsed<>(CAPACITY);

  /** Most calls have the types of the one before, and are spared the lookup. */
  private volatile @Nullable Specialization latest;

  public Executable(Function<List<ValueType>, Program> compiler) {
    this(null, compiler);
  }

  /** {@code compiler} serves the calls that {@code generic} has no program for. */
  public Executable(
      @Nullable GenericFunction generic, Function<List<ValueType>, Program> compiler) {
    this.generic = generic;
    this.compiler = compiler;
  }

  /**
   * A graph whose parameters may have unknown sizes. Calls share programs where the device can
   * follow those.
   */
  public static Executable of(Graph graph, Device device) {
    GenericFunction generic =
        graph.parameters().stream().allMatch(parameter -> parameter.type().isStatic())
            ? null
            : new GenericFunction("a branch, a loop or an op", graph, device, new AtomicInteger());
    return new Executable(generic, types -> device.compile(graph, types));
  }

  /** A single op as a function of its inputs. */
  public static Executable of(Op op, Device device) {
    return new Executable(types -> device.compile(Region.of(op, types), types));
  }

  @Override
  public List<Datum> run(List<Datum> arguments) {
    return programFor(arguments).run(arguments);
  }

  @Override
  public <A, R> List<R> run(List<A> arguments, Caller<A, R> caller) {
    ValueType[] types = new ValueType[arguments.size()];
    for (int i = 0; i < types.length; i++) {
      types[i] = caller.open(arguments.get(i)).type();
    }
    return specialize(Arrays.asList(types)).run(arguments, caller);
  }

  public Program programFor(List<Datum> arguments) {
    Specialization match = latest;
    return match != null && areOf(match.types(), arguments)
        ? match.program()
        : specialize(Operand.typesOf(arguments));
  }

  /**
   * Compiles for these types, unless a size is unknown, and asks for the fastest tier of the code.
   */
  public void promote(List<ValueType> types) {
    if (types.stream().allMatch(ValueType::isStatic)) {
      specialize(types).promote();
    }
  }

  static boolean areOf(List<ValueType> types, List<Datum> arguments) {
    boolean same = arguments.size() == types.size();
    for (int i = 0; same && i < types.size(); i++) {
      same = types.get(i).equals(arguments.get(i).type());
    }
    return same;
  }

  /**
   * A size that is new takes the same way through here as any other, which HotSpot has therefore
   * compiled.
   */
  private Program specialize(List<ValueType> types) {
    Program shared = generic == null ? null : generic.programFor(types);
    if (shared != null) {
      return shared;
    }
    Specialization match = programs.get(types, key -> new Specialization(key, compiler.apply(key)));
    latest = match;
    return match.program();
  }

  /** How many programs are cached. */
  public int size() {
    return programs.size() + (generic == null ? 0 : generic.size());
  }
}
