package dev.pantograph.graph.internal.exporting;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.exporting.Exporter.Output;
import dev.pantograph.graph.internal.formula.Convolutions;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.op.Convolution;
import dev.pantograph.graph.internal.wire.OpTypes;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Writes a convolution as whichever of TensorFlow's ops has a kernel for its kind. */
final class ConvolutionExport extends NodeWriter {
  ConvolutionExport(Exporter exporter, Node node, List<Output> inputs) {
    super(exporter, node, inputs);
  }

  List<Output> convolution(Convolution op) {
    // Not every CPU kernel of TensorFlow's has groups, or dilations in a transpose.
    boolean grouped = op.groups() > 1 && !isDepthwise(op);
    if (grouped
        || (op.result() != Convolution.Result.RESPONSE
            && (op.rows().dilation() > 1 || op.columns().dilation() > 1))) {
      return formula(
          in -> grouped ? Convolutions.groupByGroup(op, in) : Convolutions.undilated(op, in));
    }
    Convolution.Window rows = op.rows();
    Convolution.Window columns = op.columns();
    List<Integer> pads =
        List.of(0, 0, rows.low(), rows.high(), columns.low(), columns.high(), 0, 0);
    boolean explicit = pads.stream().anyMatch(pad -> pad != 0);
    List<Output> operands =
        switch (op.result()) {
          case RESPONSE -> inputs;
          case IMAGE -> List.of(converted(2, DType.INT32), in(1), in(0));
          case FILTER -> List.of(in(0), converted(2, DType.INT32), in(1));
        };
    Map<String, Object> attributes =
        Map.of(
            "T",
            dtype(0),
            "strides",
            List.of(1, rows.stride(), columns.stride(), 1),
            "dilations",
            List.of(1, rows.dilation(), columns.dilation(), 1),
            "padding",
            explicit ? "EXPLICIT" : rows.same() ? "SAME" : "VALID",
            "explicit_paddings",
            explicit ? pads : List.of());
    return op.groups() > 1
        ? depthwise(op, new ArrayList<>(operands), attributes)
        : write(OpTypes.of(op.result()), operands, attributes);
  }

  private Shape filterOf(Convolution op) {
    return (op.result() == Convolution.Result.FILTER ? node.result() : node.input(1))
        .tensorType()
        .shape();
  }

  private boolean isDepthwise(Convolution op) {
    return filterOf(op).isFullyKnown()
        && filterOf(op).dim(2) == 1
        && op.rows().stride() == op.columns().stride()
        && op.rows().dilation() == 1
        && op.columns().dilation() == 1;
  }

  /**
   * These ops have the same elements in their filter, as {@code [height, width, groups,
   * multiplier]}.
   */
  private List<Output> depthwise(
      Convolution op, List<Output> operands, Map<String, Object> attributes) {
    Shape filter = filterOf(op);
    Output sizes =
        int32(
            List.of(
                (int) filter.dim(0),
                (int) filter.dim(1),
                op.groups(),
                (int) filter.dim(3) / op.groups()));
    String type = OpTypes.of(op.result()).replace("Conv2D", "DepthwiseConv2dNative");
    DType dtype = node.result().tensorType().dtype();
    if (op.result() != Convolution.Result.FILTER) {
      operands.set(
          1,
          helper(
              "Reshape", dtype, List.of(in(1), sizes), Map.of("T", dtype, "Tshape", DType.INT32)));
      return write(type, operands, attributes);
    }
    operands.set(1, sizes);
    return write(
        "Reshape",
        List.of(helper(type, dtype, operands, attributes), in(2)),
        Map.of("T", dtype, "Tshape", INDEX));
  }
}
