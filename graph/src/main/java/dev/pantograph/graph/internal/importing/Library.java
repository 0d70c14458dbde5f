package dev.pantograph.graph.internal.importing;

import static dev.pantograph.graph.internal.Errors.notFound;
import static java.util.stream.Collectors.joining;

import dev.pantograph.proto.AttrValue;
import dev.pantograph.proto.NodeDef;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A function together with every function that it can reach, so that it no longer depends on any
 * registry.
 */
public final class Library {
  /** What to do about some kinds of missing op. */
  private static final Map<String, String> HINTS =
      Map.of(
          "XlaCallModule",
          "XlaCallModule holds a JAX program in StableHLO, which Pantograph does not read:"
              + " export the model from TensorFlow.",
          "(Ref)?(Switch|Merge|Enter|Exit|NextIteration)",
          "Control flow in the style of TensorFlow 1 is supported in a model's graph, but not"
              + " inside a function.",
          "LookupTable.*|ParseExample.*|String(Lower|SplitV2|Join)|SparseReshape|Unique",
          "Tables, strings, records and sparse tensors need dev.pantograph:pantograph-savedmodel.",
          "Decode(Image|Jpeg|Png|Wav)",
          "Images and sounds need dev.pantograph:pantograph-savedmodel, and the JDK's module"
              + " java.desktop.");

  private final Map<String, Definition> functions = new LinkedHashMap<>();
  private final Map<String, ImportRule> ownOps = new HashMap<>();
  private final Set<String> unknownOps = new TreeSet<>();
  private final Set<String> missingFunctions = new TreeSet<>();

  private Library() {}

  /** Where functions are looked up by name. */
  public interface Source {
    @Nullable Definition find(String name);

    /** The rule for an op that only this source knows. */
    default @Nullable ImportRule findOp(String type) {
      return null;
    }

    /** This source, which also has another's ops. */
    default Source withOpsOf(Source other) {
      Source own = this;
      return new Source() {
        @Override
        public @Nullable Definition find(String name) {
          return own.find(name);
        }

        @Override
        public @Nullable ImportRule findOp(String type) {
          return Optional.ofNullable(own.findOp(type)).orElseGet(() -> other.findOp(type));
        }
      };
    }

    static Source of(List<Definition> functions) {
      return of(functions, type -> null);
    }

    static Source of(List<Definition> functions, Function<String, @Nullable ImportRule> ops) {
      Map<String, Definition> byName = new HashMap<>();
      functions.forEach(function -> byName.putIfAbsent(function.name(), function));
      return new Source() {
        @Override
        public @Nullable Definition find(String name) {
          return byName.get(name);
        }

        @Override
        public @Nullable ImportRule findOp(String type) {
          return ops.apply(type);
        }
      };
    }
  }

  /**
   * Collects what a function needs. Throws NOT_FOUND with every op and function that is missing,
   * and checks the limits.
   */
  public static Library link(Definition entry, Source source) {
    Library library = new Library();
    library.functions.put(entry.name(), entry);
    return library.complete("function " + entry.name(), entry.nodes(), source);
  }

  /** The same for a single node. */
  static Library link(NodeDef node, Source source) {
    return new Library().complete("op " + node.getOp(), List.of(node), source);
  }

  public Set<String> names() {
    return Collections.unmodifiableSet(functions.keySet());
  }

  /** The function that the library was linked for. */
  public Definition entry() {
    return functions.values().iterator().next();
  }

  @Nullable ImportRule rule(String type) {
    return ownOps.getOrDefault(type, ImportRules.find(type));
  }

  Definition get(String name) {
    Definition function = functions.get(name);
    if (function == null) {
      throw notFound("no function is called '%s'.", name);
    }
    return function;
  }

  private Library complete(String subject, List<NodeDef> roots, Source source) {
    Deque<NodeDef> pending = new ArrayDeque<>(roots);
    while (!pending.isEmpty()) {
      NodeDef node = pending.remove();
      if (rule(node.getOp()) == null) {
        Stream.ofNullable(source.findOp(node.getOp()))
            .forEach(rule -> ownOps.put(node.getOp(), rule));
      }
      if (rule(node.getOp()) == null && !include(node.getOp(), source, pending)) {
        unknownOps.add(node.getOp());
      }
      named(node.getAttrMap())
          .filter(callee -> !include(callee, source, pending))
          .forEach(missingFunctions::add);
    }
    List<String> problems = new ArrayList<>();
    if (!unknownOps.isEmpty()) {
      problems.add(
          "ops that are neither supported nor registered as functions: "
              + String.join(", ", unknownOps));
    }
    if (!missingFunctions.isEmpty()) {
      problems.add("functions that are not registered: " + String.join(", ", missingFunctions));
    }
    if (!problems.isEmpty()) {
      throw notFound(
          "%s needs %s.%s",
          subject,
          String.join("; and ", problems),
          HINTS.entrySet().stream()
              .filter(hint -> unknownOps.stream().anyMatch(op -> op.matches(hint.getKey())))
              .map(hint -> " " + hint.getValue())
              .sorted()
              .collect(joining()));
    }
    InlinedSize.check(this);
    return this;
  }

  /** The functions that a node of a linked function is, or refers to. */
  List<String> calleesOf(NodeDef node) {
    Stream<String> own = rule(node.getOp()) == null ? Stream.of(node.getOp()) : Stream.empty();
    return Stream.concat(own, named(node.getAttrMap())).toList();
  }

  /**
   * Attributes with an underscore are hints for TensorFlow's optimizers, which nothing here runs.
   */
  private static Stream<String> named(Map<String, AttrValue> attributes) {
    return attributes.entrySet().stream()
        .filter(
            entry ->
                !entry.getKey().startsWith("_") || entry.getKey().equals(ControlRules.GRADIENT))
        .map(Map.Entry::getValue)
        .flatMap(
            value ->
                value.hasFunc()
                    ? Stream.of(value.getFunc())
                    : value.getList().getFuncList().stream())
        .flatMap(callee -> Stream.concat(Stream.of(callee.getName()), named(callee.getAttrMap())));
  }

  private boolean include(String name, Source source, Deque<NodeDef> pending) {
    Definition found = functions.containsKey(name) ? null : source.find(name);
    if (found != null) {
      functions.put(name, found);
      pending.addAll(found.nodes());
    }
    return functions.containsKey(name);
  }
}
