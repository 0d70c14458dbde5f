package dev.pantograph.onnx.internal.model;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.internal.value.HostArray;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * A graph: a model's, a function's, or that of a branch or a loop.
 *
 * @param operations each after those that it reads
 * @param captures the names that it reads from the graphs around it
 */
public record Block(
    List<String> inputs,
    Map<String, HostArray> constants,
    List<Operation> operations,
    List<String> outputs,
    Set<String> captures)
    implements Operation.Attribute {
  /** Sorts the operations, and otherwise keeps their order. */
  static Block of(
      List<String> inputs,
      Map<String, HostArray> constants,
      List<Operation> operations,
      List<String> outputs) {
    Map<String, Integer> makers = new HashMap<>();
    Stream.concat(inputs.stream(), constants.keySet().stream())
        .forEach(name -> makers.put(name, -1));
    for (int i = 0; i < operations.size(); i++) {
      for (String output : operations.get(i).outputs()) {
        require(
            output.isEmpty() || makers.put(output, i) == null,
            "two values are called '%s'.",
            output);
      }
    }
    Set<String> captures =
        Stream.concat(operations.stream().flatMap(Operation::reads), outputs.stream())
            .filter(name -> !makers.containsKey(name))
            .collect(Collectors.toCollection(TreeSet::new));
    Map<Integer, List<Integer>> readers = new HashMap<>();
    int[] waiting = new int[operations.size()];
    PriorityQueue<Integer> ready = new PriorityQueue<>();
    for (int i = 0; i < waiting.length; i++) {
      for (int maker :
          operations
              .get(i)
              .reads()
              .mapToInt(name -> makers.getOrDefault(name, -1))
              .filter(each -> each >= 0)
              .toArray()) {
        readers.computeIfAbsent(maker, key -> new ArrayList<>()).add(i);
        waiting[i]++;
      }
      if (waiting[i] == 0) {
        ready.add(i);
      }
    }
    List<Operation> sorted = new ArrayList<>();
    while (!ready.isEmpty()) {
      int next = ready.remove();
      sorted.add(operations.get(next));
      readers.getOrDefault(next, List.of()).stream()
          .filter(reader -> --waiting[reader] == 0)
          .forEach(ready::add);
    }
    require(
        sorted.size() == waiting.length,
        "its nodes form a cycle, which holds up %s.",
        IntStream.range(0, waiting.length)
            .filter(i -> waiting[i] > 0)
            .limit(5)
            .mapToObj(i -> operations.get(i).describe())
            .toList());
    return new Block(inputs, constants, sorted, outputs, captures);
  }
}
