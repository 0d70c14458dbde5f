package dev.pantograph.onnx.internal.rules;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.internal.op.Convolution;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * How a convolution's or a pooling's window moves along one axis.
 *
 * @param low the padding before the image, and {@code high} that after it
 */
record Sliding(int width, int stride, int dilation, int low, int high) {
  /** One for each of the last axes of the node's first input, for a window of these widths. */
  static List<Sliding> of(OnnxNode node, long[] widths) {
    int count = widths.length;
    require(
        count > 0 && node.input(0).rank() == count + 2,
        "a window of %d axes does not fit %s.",
        count,
        node.input(0).type());
    long[] strides = node.perAxis("strides", count, 1);
    long[] dilations = node.perAxis("dilations", count, 1);
    long[] pads = node.perAxis("pads", 2 * count, 0);
    require(
        Stream.of(widths, strides, dilations)
                .flatMapToLong(LongStream::of)
                .allMatch(each -> each > 0 && each < 1 << 15)
            && LongStream.of(pads).allMatch(each -> each >= 0 && each < 1 << 28),
        "a width, a stride or a dilation is not from 1 to 32767, or a padding is negative or"
            + " vast.");
    return IntStream.range(0, count)
        .mapToObj(
            axis ->
                new Sliding(
                    (int) widths[axis],
                    (int) strides[axis],
                    (int) dilations[axis],
                    (int) pads[axis],
                    (int) pads[count + axis]))
        .toList();
  }

  static String autoPad(OnnxNode node) {
    return node.choice("auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER");
  }

  int span() {
    return (width - 1) * dilation + 1;
  }

  /** With the padding that the node's {@code auto_pad} gives to one of these axes. */
  Sliding padded(OnnxNode node, int axis) {
    if (!autoPad(node).startsWith("SAME")) {
      return this;
    }
    long size = stride == 1 ? 1 : node.input(0).shape().dim(axis + 2);
    return sharing(node, (int) Math.max(0, (size - 1) / stride * stride + span() - size));
  }

  /** With so much padding on both sides together. If that is negative, all of it is at the end. */
  Sliding sharing(OnnxNode node, int total) {
    int before = Math.max(0, autoPad(node).equals("SAME_UPPER") ? total / 2 : total - total / 2);
    return new Sliding(width, stride, dilation, before, total - before);
  }

  Convolution.Window window() {
    return new Convolution.Window(stride, dilation, false, low, high);
  }
}
