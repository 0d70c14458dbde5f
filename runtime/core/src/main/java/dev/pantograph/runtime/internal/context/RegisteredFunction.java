package dev.pantograph.runtime.internal.context;

import dev.pantograph.graph.internal.importing.Definition;
import dev.pantograph.graph.internal.importing.Importer;
import dev.pantograph.graph.internal.importing.Library;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.graph.internal.wire.Signature;
import dev.pantograph.runtime.internal.codegen.Warmer;
import dev.pantograph.runtime.internal.routing.Binding;
import dev.pantograph.runtime.internal.routing.CompiledFunction;
import dev.pantograph.runtime.internal.routing.Router;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.internal.dispatch.GroupHandle;
import dev.pantograph.tracing.internal.dispatch.Scope;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import dev.pantograph.tracing.internal.dispatch.VariableHandle;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A FunctionDef on a context, with what has been compiled from it. It is linked to its callees when
 * it is first called.
 */
public final class RegisteredFunction {
  private final Router router;
  private final Definition definition;
  private final Signature signature;
  private final Library.Source callees;
  private final CompiledFunction compiled;
  private final int inputCount;
  private volatile @Nullable Library library;

  RegisteredFunction(Definition definition, Library.Source callees, Router router) {
    this.definition = definition;
    this.router = router;
    this.signature = definition.signature();
    this.callees = callees;
    this.inputCount = signature.inputNames().size();
    this.compiled =
        new CompiledFunction(
            definition.name(),
            definition::name,
            router,
            types -> Importer.lower(link(), types),
            IntStream.range(0, inputCount).mapToObj(signature::openInputType).toList(),
            new AtomicInteger());
  }

  /**
   * A function of the context that is bound to the thread, which has callees of its own and is in
   * no registry. It can also use that context's ops.
   */
  public static RegisteredFunction unlisted(Definition definition, Library.Source callees) {
    Binding binding = Binding.current();
    RegisteredFunction function =
        new RegisteredFunction(definition, callees.withOpsOf(binding), binding.router());
    function.link();
    return function;
  }

  /** A variable is passed as itself where the function takes one, and is read elsewhere. */
  public List<Tensor> apply(List<? extends Tensor> arguments) {
    router.checkOpen();
    List<TensorHandle> inputs = new ArrayList<>(arguments.size());
    for (Tensor argument : arguments) {
      inputs.add(
          TensorHandle.unread(
              argument instanceof VariableHandle variable && !signature.takesVariable(inputs.size())
                  ? router.binding().bind(variable::read)
                  : argument));
    }
    supplyGroup(inputs);
    return List.copyOf(compiled.call(inputs));
  }

  Graph lower(List<ValueType> types) {
    return compiled.lower(types);
  }

  void warmUp(List<ValueType> types, List<TensorHandle> inputs) {
    router.checkOpen();
    Warmer.await(() -> compiled.promote(types, inputs, Scope.current().device()));
  }

  Definition definition() {
    return definition;
  }

  Signature signature() {
    return signature;
  }

  private Library link() {
    Library linked = library;
    if (linked == null) {
      linked = Library.link(definition, callees);
      library = linked;
    }
    return linked;
  }

  /**
   * Adds the inputs that tell collectives of their group, if those are the ones that the caller has
   * left out.
   */
  private void supplyGroup(List<TensorHandle> inputs) {
    if (inputs.size() < inputCount) {
      List<String> names = signature.inputNames();
      if (inputs.size()
          == names.stream().filter(name -> GroupHandle.forInput(name).isEmpty()).count()) {
        IntStream.range(0, names.size())
            .forEach(
                i -> GroupHandle.forInput(names.get(i)).ifPresent(handle -> inputs.add(i, handle)));
      }
    }
  }

  int kernelCount() {
    return compiled.size();
  }

  boolean calls(String name) {
    Library linked = library;
    return linked != null && linked.names().contains(name);
  }

  /** Forgets the callees and all that was compiled. */
  void evict() {
    library = null;
    compiled.clear();
  }
}
