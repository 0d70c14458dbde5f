package dev.pantograph.runtime.internal.codegen;

import dev.pantograph.compiler.internal.kernel.Array;
import dev.pantograph.compiler.internal.kernel.Kernel;
import dev.pantograph.compiler.internal.kernel.Stmt;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.graph.DType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.objectweb.asm.Type;
import org.objectweb.asm.commons.Method;

/**
 * Prints a loop's {@link Stages}, each as a method of its own. With all of them in one, C2 would
 * spend seconds on finding registers, and compile nothing else meanwhile.
 */
final class StageEmitter extends KernelEmitter {
  /** A method has room for 255 words of parameters. */
  private static final int MAX_PARAMETERS = 127;

  private final List<Stmt> stages;
  private final Function<Stmt.Accumulate, Accumulator> accumulators;

  /** The local variable with the thread's {@link Strips} of each dtype. */
  private final Map<DType, Integer> strips = new HashMap<>();

  StageEmitter(
      GeneratedClass<KernelBody> generated,
      Kernel kernel,
      List<Stmt> stages,
      Function<Stmt.Accumulate, Accumulator> accumulators) {
    super(generated, kernel);
    this.stages = stages;
    this.accumulators = accumulators;
  }

  void emitStages() {
    block(stages);
  }

  /** Stages pass their values on in arrays, so nothing reads a variable that another assigns. */
  @Override
  public void count(Stmt.For stage) {
    List<Stmt> all = Stmt.within(List.of(stage)).toList();
    List<Term> terms =
        all.stream().flatMap(each -> each.terms().stream()).flatMap(Term::parts).toList();
    List<Array> used = only(Term.Load.class, terms).map(Term.Load::array).distinct().toList();
    List<Term.Var> free = new ArrayList<>(only(Term.Var.class, terms).distinct().toList());
    only(Stmt.Assign.class, all).map(Stmt.Assign::name).forEach(free::remove);
    only(Stmt.For.class, all).map(Stmt.For::index).forEach(free::remove);
    if (all.stream().anyMatch(Stmt.Accumulate.class::isInstance)
        || used.size() + free.size() > MAX_PARAMETERS) {
      count(stage, 1, () -> stage.body().forEach(each -> emitInPlace(each, stage.index())));
      return;
    }
    List<Type> parameters = new ArrayList<>();
    for (Array array : used) {
      pushArray(array);
      parameters.add(GeneratedClass.arrayOf(array.stored()));
    }
    free.forEach(name -> parameters.add(name.accept(this)));
    generated.callPart(parameters, part -> new KernelEmitter(part, used, free).count(stage));
  }

  private static <T> Stream<T> only(Class<T> kind, List<? super T> all) {
    return all.stream().filter(kind::isInstance).map(kind::cast);
  }

  private void emitInPlace(Stmt statement, Term lane) {
    if (statement instanceof Stmt.Accumulate fold) {
      accumulators.apply(fold).add(held(fold.value()), lane);
    } else {
      statement.accept(this);
    }
  }

  @Override
  public void declare(Stmt.Declare statement) {
    Array array = statement.array();
    code.loadLocal(strips.computeIfAbsent(array.stored(), this::findStrips));
    code.push(-1 - array.id());
    code.arrayLoad(Type.getType(Object.class));
    popArray(array);
  }

  private int findStrips(DType stored) {
    Type dtype = Type.getType(DType.class);
    Type table = Type.getType(Object[].class);
    code.getStatic(dtype, stored.name(), dtype);
    code.push((int) only(Stmt.Declare.class, stages).count());
    code.invokeStatic(
        Type.getType(Strips.class), new Method("get", table, new Type[] {dtype, Type.INT_TYPE}));
    return generated.save(table);
  }
}
