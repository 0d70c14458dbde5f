package dev.pantograph.compiler.internal.step;

import static java.util.Objects.requireNonNull;

import dev.pantograph.compiler.internal.kernel.Array;
import dev.pantograph.compiler.internal.kernel.Kernel;
import dev.pantograph.compiler.internal.kernel.Stmt;
import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.kernel.Transcriber;
import dev.pantograph.compiler.internal.nest.Launch;
import dev.pantograph.compiler.internal.nest.LaunchWriter;
import dev.pantograph.compiler.internal.schedule.Schedules;
import dev.pantograph.compiler.internal.view.Buffer;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.HostArray;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * Replaces each small array of a kernel by variables, if every index into it is a literal. The
 * elements of constants become literals.
 */
final class Scalars {
  private Scalars() {}

  /**
   * {@code outside} are the buffers that have a value before the kernel, or need one after it. The
   * kernel has no arguments but arrays.
   */
  static Launch replace(Launch launch, Set<Buffer> outside) {
    Kernel kernel = launch.kernel();
    Set<Array> indexed = new HashSet<>();
    Stmt.within(kernel.body())
        .forEach(
            statement ->
                statement
                    .terms()
                    .forEach(
                        term ->
                            term.parts()
                                .forEach(
                                    part -> {
                                      boolean wholeArray =
                                          part.equals(term)
                                              && (statement instanceof Stmt.Copy
                                                  || (statement instanceof Stmt.Call call
                                                      && call.arrays().contains(term)));
                                      if (part instanceof Term.Load load
                                          && (wholeArray
                                              || !(load.index() instanceof Term.Literal))) {
                                        indexed.add(load.array());
                                      }
                                    })));
    LaunchWriter code = new LaunchWriter();
    Set<Array> written = kernel.written();
    Map<Term.Load, Term> elements = new HashMap<>();
    List<Runnable> stores = new ArrayList<>();
    for (Array array : kernel.arrays()) {
      Buffer buffer = launch.buffers().get(array.id());
      HostArray constant = buffer.constant();
      DType dtype = Array.loaded(array.stored());
      boolean fits =
          !indexed.contains(array)
              && buffer.size().isAtMost(Schedules.MAX_UNROLLED)
              && (dtype == array.stored() || constant != null);
      for (int i = 0; fits && i < buffer.size().value(); i++) {
        Term index = Term.of(i);
        Term value =
            constant != null
                ? Term.of(constant, i)
                : code.variable(
                    outside.contains(buffer) ? code.array(buffer).at(index) : Term.of(dtype, 0));
        elements.put(array.at(index), value);
        if (outside.contains(buffer) && written.contains(array)) {
          stores.add(() -> code.store(code.array(buffer).at(index), value));
        }
      }
    }
    Map<Term.Var, Term> sizes = new HashMap<>();
    IntStream.range(0, launch.sizes().size())
        .forEach(i -> sizes.put(kernel.scalars().get(i), code.argument(launch.sizes().get(i))));
    new Transcriber(
            code,
            sizes,
            load ->
                elements.containsKey(load)
                    ? requireNonNull(elements.get(load))
                    : code.array(launch.buffers().get(load.array().id())).at(load.index()))
        .write(kernel.body());
    stores.forEach(Runnable::run);
    launch.failures().forEach(code::addSite);
    return code.finish(launch.items(), launch.work());
  }
}
