package dev.pantograph.tracing.internal.function;

import static dev.pantograph.graph.internal.Errors.invalidArgument;
import static dev.pantograph.graph.internal.Errors.require;
import static java.util.Objects.requireNonNull;

import dev.pantograph.graph.TensorSpec;
import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Spec;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.Variable;
import dev.pantograph.tracing.internal.bytecode.Closure;
import dev.pantograph.tracing.internal.classfile.ClassFiles;
import dev.pantograph.tracing.internal.classfile.Members;
import dev.pantograph.tracing.internal.dispatch.ForeignType;
import dev.pantograph.tracing.internal.structure.Assembler;
import dev.pantograph.tracing.internal.structure.Place;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Parameter;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import java.util.List;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A method or lambda to trace, with what it declares of its parameters and its result. */
public record Traceable(String name, Closure body, List<Place> parameters, Place result) {
  /** The receiver is ignored for a static method. */
  public static Traceable of(Method method, @Nullable Object receiver) {
    boolean generated =
        receiver != null
            && (method.getDeclaringClass().isHidden()
                || Proxy.isProxyClass(method.getDeclaringClass())
                || Modifier.isAbstract(method.getModifiers()));
    return of(
        method.getName(),
        generated
            ? Closure.virtual(Members.inInterface(method), requireNonNull(receiver))
            : Closure.of(method, receiver),
        method.getParameterCount());
  }

  /** A method whose receiver, if it has one, is its first argument. */
  public static Traceable unbound(Method method) {
    Traceable bound = of(method.getName(), Closure.unbound(method), method.getParameterCount());
    return Modifier.isStatic(method.getModifiers())
        ? bound
        : new Traceable(
            bound.name,
            bound.body,
            Stream.concat(
                    Stream.of(new Place(null, "this", method.getDeclaringClass(), null)),
                    bound.parameters.stream())
                .toList(),
            bound.result);
  }

  /** With the specs of an interface's method, for the parameters that have none of their own. */
  public Traceable declaredAs(Method method) {
    return new Traceable(
        name,
        body,
        IntStream.range(0, parameters.size())
            .mapToObj(
                i -> {
                  Place own = parameters.get(i);
                  return own.spec() != null
                      ? own
                      : new Place(
                          null,
                          own.key(),
                          own.type(),
                          method.getParameters()[i].getAnnotation(Spec.class));
                })
            .toList(),
        result);
  }

  public static Traceable of(Fn<?, ?> function) {
    Closure body = Closure.of(function);
    Method method = body.body().method();
    return of(method == null || method.isSynthetic() ? "lambda" : method.getName(), body, 1);
  }

  /**
   * The function's parameters are the last {@code count} of its body; any before them were
   * captured.
   */
  private static Traceable of(String name, Closure body, int count) {
    Method method = body.body().method();
    if (method == null || method.getParameterCount() < count) {
      // A constructor, or a method of the argument itself.
      return new Traceable(
          name,
          body,
          List.of(new Place(null, "", body.body().type().lastParameterType(), null)),
          Place.UNNAMED);
    }
    List<String> names = ClassFiles.parameterNames(method);
    Parameter[] declared = method.getParameters();
    List<Place> parameters =
        IntStream.range(declared.length - count, declared.length)
            .mapToObj(
                i ->
                    new Place(
                        null,
                        names.get(i),
                        declared[i].getParameterizedType(),
                        declared[i].getAnnotation(Spec.class)))
            .toList();
    return new Traceable(
        name,
        body,
        parameters,
        new Place(null, "", method.getGenericReturnType(), method.getAnnotation(Spec.class)));
  }

  /** Arguments that hold these tensors. */
  public Object[] assemble(List<? extends Tensor> tensors) {
    return assemble(
        tensors.size(),
        (index, place) -> index < tensors.size() ? tensors.get(index) : missing(place));
  }

  /** Arguments that stand for tensors of these specs; with none, of what the parameters declare. */
  public Object[] placeholders(List<TensorSpec> specs) {
    return assemble(
        specs.size(),
        (index, place) -> {
          TensorSpec spec =
              index < specs.size()
                  ? specs.get(index)
                  : specs.isEmpty() ? Specs.declared(place) : null;
          Spec partial = specs.isEmpty() ? place.effectiveSpec() : null;
          require(
              spec != null || partial == null,
              "%s cannot be traced with no specs, since the @Spec of '%s' has no %s. Add that, or"
                  + " pass a TensorSpec for each tensor.",
              name,
              place.name(),
              partial != null && partial.dtype().length == 1 ? "shape" : "dtype");
          return spec == null
              ? missing(place)
              : Placeholder.of(spec, place.rawType() == Variable.class);
        });
  }

  /** The arguments, with a stand-in for each spec that is passed for a tensor. */
  public @Nullable Object[] withPlaceholders(@Nullable Object[] arguments) {
    @Nullable Object[] replaced = Arrays.copyOf(arguments, arguments.length, Object[].class);
    for (int i = 0; i < Math.min(arguments.length, parameters.size()); i++) {
      Class<?> type = parameters.get(i).rawType();
      if (arguments[i] instanceof TensorSpec spec && type != TensorSpec.class) {
        Tensor placeholder = Placeholder.of(spec, type == Variable.class);
        ForeignType foreign = ForeignType.of(type);
        replaced[i] = foreign == null ? placeholder : foreign.standIn(placeholder);
      }
    }
    return replaced;
  }

  private Object[] assemble(int count, BiFunction<Integer, Place, Tensor> source) {
    Assembler assembler = new Assembler(count, source);
    Object[] arguments = parameters.stream().map(assembler::assemble).toArray();
    require(
        assembler.used() >= count,
        "%s takes %d tensors, but got %d.",
        name,
        assembler.used(),
        count);
    return arguments;
  }

  private Tensor missing(Place place) {
    throw invalidArgument(
        "%s takes more tensors than it got: there is none for '%s'.", name, place.name());
  }
}
