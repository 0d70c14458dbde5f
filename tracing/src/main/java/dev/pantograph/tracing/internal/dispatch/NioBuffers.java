package dev.pantograph.tracing.internal.dispatch;

import static dev.pantograph.graph.internal.Errors.invalidArgument;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.ArrayBytes;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.tracing.Tensor;
import java.lang.reflect.Array;
import java.nio.ByteBuffer;

/** Copies between tensors and memory that the caller owns. */
public final class NioBuffers {
  private NioBuffers() {}

  public static HostArray read(ByteBuffer bytes, TensorType type) {
    int length = lengthOf(type, bytes);
    HostArray array = HostArray.zeros(type);
    ArrayBytes.read(bytes, array, 0, array.size());
    bytes.position(bytes.position() + length);
    return array;
  }

  public static void write(Tensor tensor, ByteBuffer bytes) {
    SourceLines.require(
        !bytes.isReadOnly(), "a tensor cannot be copied to a buffer that is read-only.");
    Readers.copy(
        tensor,
        tensor.dtype(),
        storage -> {
          HostArray elements =
              HostArray.wrap(TensorType.of(tensor.dtype(), Array.getLength(storage)), storage);
          int length = lengthOf(elements.type(), bytes);
          ArrayBytes.write(elements, 0, elements.size(), bytes);
          return bytes.position(bytes.position() + length);
        });
  }

  public static void write(Tensor tensor, float[] array) {
    Readers.copy(
        tensor,
        DType.FLOAT32,
        storage -> {
          int count = ((float[]) storage).length;
          if (count > array.length) {
            throw SourceLines.locate(
                invalidArgument("%d elements do not fit an array of %d.", count, array.length));
          }
          System.arraycopy(storage, 0, array, 0, count);
          return array;
        });
  }

  /** In bytes, which the buffer must have left. */
  private static int lengthOf(TensorType type, ByteBuffer bytes) {
    if (type.dtype() == DType.STRING || !type.isStatic()) {
      throw SourceLines.locate(
          invalidArgument("a buffer holds numbers or booleans of a known shape, not %s.", type));
    }
    long length = (long) HostArray.sizeOf(type) * ArrayBytes.width(type.dtype());
    if (length > bytes.remaining()) {
      throw SourceLines.locate(
          invalidArgument(
              "%s takes %d bytes, but the buffer has %d left.", type, length, bytes.remaining()));
    }
    return (int) length;
  }
}
