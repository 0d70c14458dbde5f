package dev.pantograph.tracing.internal.dispatch;

import static dev.pantograph.graph.internal.Errors.failedPrecondition;
import static dev.pantograph.graph.internal.Errors.require;
import static dev.pantograph.graph.internal.Errors.unimplemented;

import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.internal.Limits;
import dev.pantograph.graph.internal.build.GraphBuilder;
import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.graph.internal.exporting.ExportNames;
import dev.pantograph.graph.internal.importing.Definition;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.tracing.Tensor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A graph that is being traced: a function's, or a region's within one. It decides what becomes of
 * tensors from outside.
 */
public final class Trace {
  private final GraphBuilder builder = new GraphBuilder();
  private final @Nullable Trace parent;

  /**
   * Whether a user drives the trace by hand, so that it is not bound to a thread and captures
   * nothing.
   */
  private final boolean raw;

  private final Map<String, Definition> functions = new HashMap<>();

  /** Stands for a trace in tensors that may outlive it. */
  static final class Token {
    /** That of the function, if this is a region's. */
    final @Nullable Token root;

    Token(@Nullable Token root) {
      this.root = root;
    }
  }

  /** Just under the depth to which a FunctionDef's calls may nest. */
  private static final int MAX_DEPTH = Limits.MAX_DEPTH - 10;

  private final Token token;
  private final Trace root;
  private final Aliases aliases;
  private final @Nullable Trace control;
  private final int depth;
  private @Nullable FirstUse firstUse;
  private int collectives;
  private int opCount;
  private boolean finished;

  private Trace(@Nullable Trace parent, boolean raw, boolean conditional) {
    this.parent = parent;
    this.raw = raw;
    this.root = parent == null ? this : parent.root;
    this.aliases = parent == null ? new Aliases() : parent.aliases;
    this.token = new Token(parent == null ? null : root.token);
    this.control = conditional ? this : parent == null ? null : parent.control;
    this.depth = parent == null ? 0 : parent.depth + 1;
    if (depth > MAX_DEPTH) {
      throw SourceLines.locate(
          unimplemented(
              "branches and loops on tensors nest more than %d deep. If a tensor ends a recursion,"
                  + " write it as a loop.",
              MAX_DEPTH));
    }
  }

  public static Trace raw() {
    return new Trace(null, true, false);
  }

  /**
   * The trace of a function, or if there is an outer trace, of a function that runs as a part of
   * that.
   */
  public static Trace function(@Nullable Trace outer) {
    return new Trace(outer, false, false);
  }

  /** Lets the trace make variables, whose first values may come from these arguments. */
  public FirstUse allowState(List<Tensor> arguments, boolean forCall) {
    firstUse = new FirstUse(arguments, forCall);
    return firstUse;
  }

  /** Whether it is, or lies in, the trace of a method or a lambda that a context calls. */
  public boolean isOfFunction() {
    return root.firstUse != null;
  }

  public Aliases aliases() {
    return aliases;
  }

  /** Starts a branch or a loop body. */
  public Trace newRegion() {
    return new Trace(this, false, true);
  }

  /** Traces a branch or a loop body, whose parameters have these types. */
  public Region region(List<ValueType> types, Function<List<Tensor>, List<? extends Tensor>> body) {
    return newRegion().record(types, body);
  }

  /** Makes the whole trace from a function of its parameters. */
  public Region record(List<ValueType> types, Function<List<Tensor>, List<? extends Tensor>> body) {
    return call(() -> finish(body.apply(addParameters(types))));
  }

  /** Sends the ops of {@code body} here, out of the sight of any open tape. */
  public <R> R call(Supplier<R> body) {
    Scope scope = Scope.current();
    try {
      return scope.inside(this, scope.device(), body);
    } catch (Throwable failure) {
      UserCode interpreter = UserCode.active();
      if (interpreter != null && control == this) {
        interpreter.leftRegion(failure);
      }
      throw failure;
    }
  }

  /** The innermost branch or loop body that this is, or lies in. */
  public @Nullable Trace control() {
    return control;
  }

  /** How many ops the whole function has had. */
  public int opCount() {
    return root.opCount;
  }

  public boolean made(SymbolicHandle tensor) {
    return tensor.trace() == this;
  }

  /** Works out a variable's first value now. */
  List<Tensor> evaluateState(List<Tensor> initial) {
    if (firstUse == null) {
      throw SourceLines.locate(
          failedPrecondition(
              "a variable cannot be made in a branch or loop on a tensor, in a transformed"
                  + " function, or in a TracingContext. Make it, or the optimizer or Rng that owns"
                  + " it, beforehand."));
    }
    return firstUse.evaluate(graphOf(initial));
  }

  Tensor evaluateIfConstant(SymbolicHandle tensor) {
    FirstUse evaluator = firstUse;
    return evaluator == null || finished || !FirstUse.isConstant(tensor.value())
        ? tensor
        : evaluator.evaluateAlone(graphOf(List.of(tensor)));
  }

  private Region graphOf(List<? extends Tensor> outputs) {
    return builder.finish(
        localize(
            Dispatch.applyAll(this, outputs, (emitter, read) -> read).stream()
                .map(TensorHandle::unread)
                .toList()));
  }

  public List<Tensor> addParameters(List<ValueType> types) {
    return types.stream().<Tensor>map(this::addParameter).toList();
  }

  public TensorHandle addParameter(ValueType type) {
    checkOpen();
    return new SymbolicHandle(this, builder.addParameter(type), Site.NONE);
  }

  public void addFunction(Definition function) {
    checkOpen();
    Definition known = functions.putIfAbsent(function.name(), function);
    require(
        known == null || known.proto().equals(function.proto()),
        "this trace already has another function called '%s'.",
        function.name());
  }

  /** Ends the trace. A variable among the outputs is read. */
  public Region finish(List<? extends Tensor> outputs) {
    try {
      checkOpen();
      Region region = graphOf(outputs);
      finished = true;
      return region;
    } catch (PantographException failure) {
      throw SourceLines.locate(failure);
    }
  }

  /**
   * What an export says of a finished function, given the names of its declared inputs and its
   * outputs.
   */
  public static ExportNames describe(Region function, List<String> declared, List<String> outputs) {
    List<String> names = new ArrayList<>(declared);

    for (Operand capture : function.captures()) {

      names.add(
          capture instanceof GroupHandle group
              ? group.inputName()
              : "captured_" + (names.size() - declared.size()));
    }
    return new ExportNames(
        names, outputs, TensorHandle.packsAmong(function.captures(), declared.size()));
  }

  /** Numbers a function's collectives, from 0. */
  int countCollective() {
    return parent != null ? parent.countCollective() : collectives++;
  }

  Token token() {
    return token;
  }

  @Nullable Definition findFunction(String name) {
    return functions.containsKey(name) || parent == null
        ? functions.get(name)
        : parent.findFunction(name);
  }

  List<TensorHandle> emit(Op op, List<? extends Operand> inputs, Site site) {
    checkOpen();
    root.opCount++;
    return builder.emit(op, localize(inputs), site).stream()
        .<TensorHandle>map(value -> new SymbolicHandle(this, value, site))
        .toList();
  }

  /** A constant that formulas worked out without emitting anything. */
  TensorHandle constant(HostArray value) {
    return new SymbolicHandle(this, value, Site.NONE);
  }

  /** Checks that an op on a tensor of this trace may join it, though the thread is not tracing. */
  void checkOpenToAll(SymbolicHandle tensor) {
    if (!raw) {
      throw SourceLines.locate(
          failedPrecondition(
              "%s has escaped from its trace, and has no value here. Return it from the traced"
                  + " function, or keep the value in a Variable. A trace belongs to one thread, so"
                  + " do not hand its tensors to an executor or another thread.",
              tensor));
    }
  }

  private void checkOpen() {
    if (finished) {
      throw failedPrecondition("this trace is finished, and takes nothing more.");
    }
  }

  private List<Operand> localize(List<? extends Operand> operands) {
    List<Operand> local = new ArrayList<>(operands.size());
    for (Operand operand : operands) {
      local.add(localize(operand));
    }
    return local;
  }

  /** What the builder is to see. It captures whatever is not its own. */
  private Operand localize(Operand operand) {
    if (operand instanceof SymbolicHandle symbolic) {
      require(
          isWithin(symbolic.trace()),
          "%s belongs to another trace, or to a branch or loop body that has ended.",
          symbolic);
      return symbolic.trace() == this ? symbolic.value() : symbolic;
    }
    if (operand instanceof HostHandle host && host.isLiteralOf(this)) {
      return host.fetch();
    }
    if (operand instanceof HostArray || (parent != null && !(operand instanceof StandIn))) {
      return operand;
    }
    require(
        !raw || operand instanceof GroupHandle,
        "an eager tensor cannot be an input of a traced op. Add a parameter for it, or pass it"
            + " through constant().");
    if (operand instanceof TensorHandle handle) {
      handle.outliveScopes();
    }
    // The function is to take this value on each call, so nothing about it is assumed.
    return builder.capture(operand, captured -> Value.parameter(captured.type()));
  }

  boolean isWithin(Trace other) {
    return this == other || (parent != null && parent.isWithin(other));
  }
}
