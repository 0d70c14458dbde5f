package dev.pantograph.nd4j.internal;

import static dev.pantograph.graph.internal.Errors.failedPrecondition;
import static dev.pantograph.graph.internal.Errors.require;
import static dev.pantograph.graph.internal.Errors.unimplemented;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.ArrayBytes;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.bytedeco.javacpp.BytePointer;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.memory.MemoryWorkspace;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** Bulk copies between ND4J's native memory and the heap. */
public final class Copies {
  /** A buffer spans less than 2 GiB, so a larger array goes in parts. */
  private static final int PART = 1 << 26;

  private Copies() {}

  static DataType typeOf(DType dtype) {
    return switch (dtype) {
      case BOOL -> DataType.BOOL;
      case INT8 -> DataType.INT8;
      case UINT8 -> DataType.UINT8;
      case INT16 -> DataType.INT16;
      case UINT16 -> DataType.UINT16;
      case UINT32 -> DataType.UINT32;
      case INT32 -> DataType.INT32;
      case INT64 -> DataType.INT64;
      case UINT64 -> DataType.UINT64;
      case FLOAT16 -> DataType.FLOAT16;
      case BFLOAT16 -> DataType.BFLOAT16;
      case FLOAT32 -> DataType.FLOAT;
      case FLOAT64 -> DataType.DOUBLE;
      case STRING -> DataType.UTF8;
    };
  }

  public static HostArray toHost(INDArray array) {
    require(!array.wasClosed(), "this INDArray has been closed.");
    DType dtype =
        Stream.of(DType.values())
            .filter(each -> typeOf(each) == array.dataType())
            .findAny()
            .orElseThrow(
                () ->
                    unimplemented(
                        "no dtype matches ND4J's %s. Use castTo first.", array.dataType()));
    // ND4J's shapeless empty array has rank 0.
    HostArray host =
        HostArray.zeros(
            TensorType.of(
                dtype, array.isEmpty() && array.rank() == 0 ? new long[] {0} : array.shape()));
    if (host.size() == 0) {
      return host;
    }
    if (dtype == DType.STRING) {
      readStrings(array, host);
      return host;
    }
    MemoryWorkspace workspace = array.data().getParentWorkspace();
    if (array.isAttached()
        && (!workspace.isScopeActive()
            || workspace.getGenerationId() != array.data().getGenerationId())) {
      throw failedPrecondition(
          "this INDArray's workspace has closed, so its memory may hold anything. Detach it"
              + " beforehand.");
    }
    try (MemoryWorkspace outside = Nd4j.getMemoryManager().scopeOutOfWorkspaces()) {
      boolean dense =
          !array.isView()
              && array.ordering() == 'c'
              && org.nd4j.linalg.api.shape.Shape.hasDefaultStridesForShape(array);
      INDArray source = dense ? array : array.dup('c');

      inParts(source, host, (bytes, from, count) -> ArrayBytes.read(bytes, host, from, count));
      if (!dense) {
        source.close();
      }
    }
    return host;
  }

  private static void readStrings(INDArray array, HostArray host) {
    require(
        !array.isView() && (array.ordering() == 'c' || array.rank() < 2),
        "an INDArray of strings must be whole and in C order.");
    Arrays.setAll((byte[][]) host.storage(), i -> array.getString(i).getBytes(UTF_8));
    checkAscii(host);
  }

  private static void checkAscii(HostArray strings) {
    if (!Stream.of((byte[][]) strings.storage())
        .allMatch(bytes -> IntStream.range(0, bytes.length).allMatch(i -> bytes[i] >= 0))) {
      throw unimplemented("ND4J garbles strings that are not ASCII.");
    }
  }

  /** The result belongs to no workspace. */
  public static INDArray toArray(HostArray host) {
    try (MemoryWorkspace outside = Nd4j.getMemoryManager().scopeOutOfWorkspaces()) {
      if (host.dtype() == DType.STRING) {
        checkAscii(host);
        return Nd4j.create(
            IntStream.range(0, host.size())
                .mapToObj(i -> new String(host.getBytes(i), UTF_8))
                .toList(),
            host.shape().toArray(),
            'c');
      }
      if (host.size() == 0) {
        return Nd4j.create(typeOf(host.dtype()), host.shape().toArray());
      }
      INDArray array = Nd4j.createUninitialized(typeOf(host.dtype()), host.shape().toArray(), 'c');
      inParts(array, host, (bytes, from, count) -> ArrayBytes.write(host, from, count, bytes));
      return array;
    }
  }

  private interface Copy {
    void run(ByteBuffer bytes, int from, int count);
  }

  private static void inParts(INDArray dense, HostArray host, Copy copy) {
    long width = ArrayBytes.width(host.dtype());
    try {
      for (long from = 0; from < host.size(); from += PART) {
        long count = Math.min(PART, host.size() - from);
        BytePointer bytes =
            new BytePointer(dense.data().addressPointer())
                .capacity(host.size() * width)
                .position(from * width)
                .limit((from + count) * width);
        copy.run(bytes.asBuffer().order(ByteOrder.nativeOrder()), (int) from, (int) count);
      }
    } finally {
      Reference.reachabilityFence(dense);
    }
  }
}
