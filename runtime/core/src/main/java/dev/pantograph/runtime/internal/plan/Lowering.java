package dev.pantograph.runtime.internal.plan;

import dev.pantograph.graph.internal.interpreter.Interpreter;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.Broadcast;
import dev.pantograph.graph.internal.op.Constant;
import dev.pantograph.graph.internal.op.Convolution;
import dev.pantograph.graph.internal.op.Elementwise;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.MatMul;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Range;
import dev.pantograph.graph.internal.op.Reduce;
import dev.pantograph.graph.internal.op.Reshape;
import dev.pantograph.graph.internal.op.Slice;
import dev.pantograph.graph.internal.op.Transpose;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Turns a simplified graph into tasks. Ops that only rearrange become views, and are copied only if
 * something needs them whole.
 */
final class Lowering {
  private final Abilities abilities;
  private final Tasks tasks = new Tasks();
  private final Products products;
  private final List<Buffer> parameters;
  private final List<View> results;

  Lowering(Graph graph, Abilities abilities) {
    this.abilities = abilities;
    products = new Products(tasks, abilities);
    parameters =
        graph.parameters().stream().map(parameter -> tasks.buffer(parameter.type(), null)).toList();
    results =
        graph.<View>evaluate(parameters.stream().map(View::whole).toList(), this::lower).stream()
            .map(tasks::whole)
            .toList();
  }

  List<Buffer> buffers() {
    return tasks.buffers;
  }

  List<Buffer> parameters() {
    return parameters;
  }

  List<Task> tasks() {
    return tasks.all;
  }

  List<View> results() {
    return results;
  }

  private List<View> lower(Node node, List<View> inputs) {
    tasks.site = node.site();
    if (node.op() instanceof Constant constant) {
      return List.of(View.whole(tasks.buffer(constant.value().type(), constant.value())));
    }
    boolean regular =
        node.results().size() == 1
            && Stream.concat(node.inputs().stream(), node.results().stream())
                .allMatch(value -> isRegular(value.type()));
    View view = regular ? lowerRegular(node, inputs) : null;
    return view != null
        ? List.of(view)
        : tasks.standalone(node.op(), inputs, Operand.typesOf(node.results()));
  }

  /** A gather of evenly spaced, rising positions is a view. Null for any other. */
  private static @Nullable View stepped(Gather op, View x, Value indices, List<Integer> dims) {
    Node range = indices.node();
    HostArray positions =
        range != null && range.op() instanceof Range
            ? (HostArray)
                Interpreter.run(
                        range.op(),
                        range.inputs().stream().<Datum>map(Value::constant).toList(),
                        range.site())
                    .get(0)
            : indices.constant();
    if (positions == null || positions.shape().rank() != 1 || op.batchDims() > 0) {
      return null;
    }
    long[] all = positions.toLongs();
    long step = all.length == 1 ? 1 : all[1] - all[0];
    int length = x.layout().dims().get(op.axis());
    return step > 0
            && IntStream.range(0, all.length)
                .allMatch(i -> all[i] >= 0 && all[i] < length && all[i] == all[0] + i * step)
        ? x.with(x.layout().stepped(op.axis(), (int) all[0], (int) step, dims))
        : null;
  }

  private boolean isRegular(ValueType type) {
    return type instanceof TensorType tensor
        && tensor.isStatic()
        && abilities.fusable().contains(tensor.dtype())
        && tensor.shape().elementCount() > 0;
  }

  private @Nullable View lowerRegular(Node node, List<View> inputs) {
    Op op = node.op();
    TensorType type = node.result().tensorType();
    List<Integer> dims = Layout.dimsOf(type);
    if (op instanceof Elementwise) {
      return tasks.fusable(
          op,
          inputs.stream().map(input -> input.with(input.layout().broadcastTo(dims))).toList(),
          type);
    }
    if (op instanceof Reduce) {
      return tasks.fusable(op, inputs, type);
    }
    if (op instanceof MatMul product) {
      return products.matMul(product, inputs.get(0), inputs.get(1), type);
    }
    if (op instanceof Convolution convolution && abilities.multipliesPatches()) {
      return products.convolution(convolution, inputs.get(0), inputs.get(1), dims);
    }
    if (op instanceof Reshape) {
      return tasks.reshaped(inputs.get(0), dims);
    }
    if (op instanceof Broadcast) {
      return inputs.get(0).with(inputs.get(0).layout().broadcastTo(dims));
    }
    if (op instanceof Transpose transpose) {
      return inputs.get(0).with(inputs.get(0).layout().select(transpose.order()));
    }
    if (op instanceof Gather gather) {
      return stepped(gather, inputs.get(0), node.input(1), dims);
    }
    HostArray begin = op instanceof Slice ? node.input(1).constant() : null;
    return begin == null
        ? null
        : inputs.get(0).with(inputs.get(0).layout().sliced(begin.toLongs(), dims));
  }
}
