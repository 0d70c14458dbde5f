package dev.pantograph.graph.internal.interpreter;

import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.value.HostArray;
import java.util.List;

/** Ops that move elements without looking at them, a contiguous run at a time. */
final class LayoutKernels {
  private LayoutKernels() {}

  /** How many elements apart the neighbours along each axis are. */
  static int[] strides(Shape shape) {
    int[] strides = new int[shape.rank()];
    for (int axis = strides.length - 1, stride = 1; axis >= 0; stride *= (int) shape.dim(axis--)) {
      strides[axis] = stride;
    }
    return strides;
  }

  static HostArray broadcast(HostArray x, Shape shape) {
    if (x.size() == shape.elementCount()) {
      return x.shape().equals(shape) ? x : x.reshaped(shape);
    }
    int[] own = strides(x.shape());
    int[] strides = new int[shape.rank()];
    for (int back = 1; back <= own.length; back++) {
      strides[strides.length - back] = x.shape().dim(-back) == 1 ? 0 : own[own.length - back];
    }
    return read(new Box(x, 0, strides), shape);
  }

  static HostArray transpose(HostArray x, List<Integer> order) {
    int[] strides = strides(x.shape());
    return read(
        new Box(x, 0, order.stream().mapToInt(axis -> strides[axis]).toArray()),
        Shape.of(order.stream().mapToLong(x.shape()::dim).toArray()));
  }

  static HostArray slice(HostArray x, long[] begin, Shape shape) {
    return read(Box.at(x, begin), shape);
  }

  static void pad(HostArray x, HostArray fill, long[] before, HostArray out) {
    long[] origin = new long[before.length];
    int size = out.size();
    System.arraycopy(fill.storage(), 0, out.storage(), 0, Math.min(size, 1));
    for (int done = 1; done < size; done += Math.min(done, size - done)) {
      System.arraycopy(out.storage(), 0, out.storage(), done, Math.min(done, size - done));
    }
    copy(Box.at(x, origin), Box.at(out, before), x.shape());
  }

  static void concat(List<HostArray> parts, int axis, HostArray out) {
    long[] corner = new long[out.shape().rank()];
    for (HostArray part : parts) {
      copy(new Box(part, 0, strides(part.shape())), Box.at(out, corner), part.shape());
      corner[axis] += part.shape().dim(axis);
    }
  }

  static void gather(Gather op, HostArray x, HostArray indices, HostArray out) {
    long length = x.shape().dim(op.axis());
    for (int i = 0; i < indices.size(); i++) {
      if (indices.getLong(i) < 0 || indices.getLong(i) >= length) {
        throw op.outOfRange(x.type(), indices.getLong(i));
      }
    }
    if (out.size() == 0) {
      return;
    }
    int run = strides(x.shape())[op.axis()];
    int lines = x.size() / run / (int) length;
    int perLine = out.size() / run / lines;
    int linesPerBatch = lines / (indices.size() / perLine);
    for (int line = 0, to = 0; line < lines; line++) {
      for (int i = 0; i < perLine; i++, to += run) {
        long index = indices.getLong(line / linesPerBatch * perLine + i);
        System.arraycopy(x.storage(), (int) (line * length + index) * run, out.storage(), to, run);
      }
    }
  }

  /** Part of an array: its first element, and the step along each axis. */
  private static final class Box {
    final HostArray array;
    final int offset;
    final int[] strides;

    Box(HostArray array, int offset, int[] strides) {
      this.array = array;
      this.offset = offset;
      this.strides = strides;
    }

    static Box at(HostArray array, long[] corner) {
      int[] strides = strides(array.shape());
      int offset = 0;
      for (int axis = 0; axis < corner.length; axis++) {
        offset += (int) corner[axis] * strides[axis];
      }
      return new Box(array, offset, strides);
    }
  }

  private static HostArray read(Box from, Shape shape) {
    HostArray out = HostArray.zeros(from.array.type().with(shape));
    copy(from, new Box(out, 0, strides(shape)), shape);
    return out;
  }

  private static void copy(Box from, Box to, Shape shape) {
    long[] sizes = shape.toArray();
    int outer = sizes.length;
    int run = 1;
    while (outer > 0
        && (sizes[outer - 1] == 1
            || (from.strides[outer - 1] == run && to.strides[outer - 1] == run))) {
      run *= (int) sizes[--outer];
    }
    int[] position = new int[outer];
    int source = from.offset;
    int target = to.offset;
    for (long left = shape.elementCount(); left > 0; left -= run) {
      System.arraycopy(from.array.storage(), source, to.array.storage(), target, run);
      for (int axis = outer - 1; axis >= 0; axis--) {
        source += from.strides[axis];
        target += to.strides[axis];
        if (++position[axis] < sizes[axis]) {
          break;
        }
        source -= position[axis] * from.strides[axis];
        target -= position[axis] * to.strides[axis];
        position[axis] = 0;
      }
    }
  }
}
