package dev.pantograph.conformance;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.protobuf.ByteString;
import com.google.protobuf.CodedInputStream;
import com.google.protobuf.TextFormat;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.wire.FunctionFiles;
import dev.pantograph.onnx.OnnxModel;
import dev.pantograph.proto.internal.Example;
import dev.pantograph.proto.internal.Feature;
import dev.pantograph.runtime.CancellationManager;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.Numpy;
import dev.pantograph.savedmodel.FrozenGraph;
import dev.pantograph.savedmodel.Safetensors;
import dev.pantograph.savedmodel.SavedModel;
import dev.pantograph.savedmodel.internal.bundle.BundleReader;
import dev.pantograph.tracing.Ops;
import dev.pantograph.tracing.Tensor;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.zip.CRC32C;
import java.util.zip.ZipInputStream;

/**
 * The readers of untrusted bytes. Each takes any bytes at all, and may throw nothing but a {@link
 * PantographException}.
 */
enum FuzzTarget {
  /** A function, binary or text, which is then called. */
  FUNCTION {
    @Override
    void read(byte[] input, Path scratch) {
      FunctionEdits.call(FunctionFiles.parse(input));
    }

    @Override
    Stream<byte[]> seeds() {
      return FunctionEdits.ORIGINALS.stream()
          .flatMap(
              library ->
                  Stream.of(
                      library.toByteArray(),
                      TextFormat.printer().printToString(library).getBytes(UTF_8)));
    }
  },

  /** Edits of a valid function, which reach much deeper than edits of its bytes. */
  EDITS {
    @Override
    void read(byte[] input, Path scratch) {
      FunctionEdits.call(FunctionEdits.apply(input));
    }

    @Override
    Stream<byte[]> seeds() {
      return IntStream.range(0, FunctionEdits.ORIGINALS.size())
          .mapToObj(i -> new byte[] {(byte) (i >> 8), (byte) i, 0, 0, 0, 0, 0, 0});
    }
  },

  /** A checkpoint's index, as it is and with its checksums mended. It serves as the data too. */
  CHECKPOINT {
    @Override
    void read(byte[] input, Path scratch) throws IOException {
      Files.write(scratch.resolve("c.data-00000-of-00001"), Arrays.copyOf(input, 4096));
      Files.write(scratch.resolve("c.index"), input.length % 8 == 0 ? input : mended(input));
      try (BundleReader bundle = BundleReader.open(scratch.resolve("c"), file -> file)) {
        bundle.names().forEach(name -> refusable(() -> bundle.read(name)));
        bundle.verifyUnread();
      }
    }

    @Override
    Stream<byte[]> seeds() {
      return files(Models.FOLDER, ".index");
    }
  },

  /** The graph of a model with tables, assets and variables. */
  MODEL {
    @Override
    void read(byte[] input, Path scratch) throws IOException {
      Path model =
          Files.exists(scratch.resolve(SAMPLE))
              ? scratch.resolve(SAMPLE)
              : Models.copy(SAMPLE, scratch);
      Files.write(model.resolve("saved_model.pb"), input);
      SavedModel loaded = SavedModel.load(Context.getDefault(), model);
      loaded.signatureNames().forEach(loaded::signature);
    }

    @Override
    Stream<byte[]> seeds() {
      return Stream.of(SAMPLE, "version_1")
          .flatMap(name -> files(Models.FOLDER.resolve(name), "saved_model.pb"));
    }
  },

  NUMPY {
    @Override
    void read(byte[] input, Path scratch) throws IOException {
      Path file = Files.write(scratch.resolve("array"), input);
      refusable(() -> Numpy.read(file));
      Numpy.readAll(file);
    }

    @Override
    Stream<byte[]> seeds() {
      return files(FunctionEdits.CASES, ".in.npz").flatMap(zip -> Stream.of(zip, firstEntry(zip)));
    }
  },

  SAFETENSORS {
    @Override
    void read(byte[] input, Path scratch) throws IOException {
      Safetensors.read(Files.write(scratch.resolve("weights"), input));
    }

    @Override
    Stream<byte[]> seeds() {
      return files(ReferenceValuesTest.FOLDER, ".safetensors");
    }
  },

  /** One example twice, with each kind of feature under the keys a to e. */
  EXAMPLE {
    @Override
    void read(byte[] input, Path scratch) {
      Ops.op("ParseExampleV2")
          .input(Tensor.ofBytes(new byte[][] {input, input}), Tensor.of(new String[0]))
          .input(
              Tensor.of(new String[] {"a"}),
              Tensor.of(new String[] {"b", "c", "d"}),
              Tensor.of(new String[] {"e"}))
          .input(Ops.zeros(2), Tensor.scalar(0L), Tensor.scalar(""))
          .attr("sparse_types", List.of(DType.STRING))
          .attr("dense_shapes", List.of(Shape.of(2), Shape.of(-1, 2), Shape.of()))
          .attr("ragged_value_types", List.of(DType.INT64))
          .attr("ragged_split_types", List.of(DType.INT32))
          .execute();
    }

    @Override
    Stream<byte[]> seeds() {
      Feature.Builder text = Feature.newBuilder();
      text.getBytesListBuilder().addValue(ByteString.copyFromUtf8("x"));
      Feature.Builder reals = Feature.newBuilder();
      reals.getFloatListBuilder().addValue(1).addValue(2);
      Feature.Builder integers = Feature.newBuilder();
      integers.getInt64ListBuilder().addValue(1).addValue(2);
      Example.Builder example = Example.newBuilder();
      Map.of("a", text, "b", reals, "c", integers, "d", text, "e", integers)
          .forEach((key, feature) -> example.getFeaturesBuilder().putFeature(key, feature.build()));
      return Stream.of(example.build().toByteArray());
    }
  },

  /** An ONNX model, which is then emitted for its declared inputs. */
  ONNX {
    @Override
    void read(byte[] input, Path scratch) {
      OnnxModel.load(Context.getDefault(), input).toFunction();
    }

    @Override
    Stream<byte[]> seeds() {
      return files(OnnxFiles.CASES, ".onnx");
    }
  },

  /** A frozen graph with the control flow of TensorFlow 1. */
  FROZEN {
    @Override
    void read(byte[] input, Path scratch) throws IOException {
      FrozenGraph.load(
              Context.getDefault(),
              Files.write(scratch.resolve("frozen.pb"), input),
              List.of("y0", "y1", "y2"))
          .outputs();
    }

    @Override
    Stream<byte[]> seeds() {
      return files(FrozenGraphTest.FOLDER, ".pb");
    }
  },

  /** A string that a model decodes: an image, a sound, a line of CSV, or text. */
  RECORD {
    @Override
    void read(byte[] input, Path scratch) {
      Tensor record = Tensor.ofBytes(input);
      refusable(() -> HostOpsTest.decode(input));
      refusable(() -> Ops.op("DecodeWav").input(record).execute());
      refusable(
          () ->
              Ops.op("DecodeCSV").input(record, Ops.zeros(1), Tensor.of(new String[0])).execute());
      Ops.op("UnicodeDecodeWithOffsets").input(record).attr("input_encoding", "UTF-8").execute();
    }

    @Override
    Stream<byte[]> seeds() {
      return Stream.concat(
          Stream.of("png", "jpeg", "gif", "bmp").map(HostOpsTest::picture),
          Stream.of(
              "1e3,\"a\"\"b\"".getBytes(UTF_8),
              Numpy.readAll(FunctionEdits.CASES.resolve("deployment/audio.in.npz"))
                  .get("wav")
                  .toByteStrings()[0]));
    }
  },

  DEVICE {
    @Override
    void read(byte[] input, Path scratch) {
      DeviceName name = DeviceName.parse(new String(input, UTF_8));
      assertThat(DeviceName.parse(name.toString())).isEqualTo(name);
    }

    @Override
    Stream<byte[]> seeds() {
      return Stream.of("/job:worker/replica:0/task:1/device:GPU:0", "CPU:*", "/gpu:1")
          .map(name -> name.getBytes(UTF_8));
    }
  };

  private static final String SAMPLE = "examples_and_vocabulary";

  abstract void read(byte[] input, Path scratch) throws IOException;

  /** Valid inputs to start from. */
  abstract Stream<byte[]> seeds();

  /** Whether the input was taken. The deadline ends any loop that it holds. */
  boolean accepts(byte[] input, Path scratch, Duration patience) {
    return refusable(
        () ->
            CancellationManager.withTimeout(patience)
                .run(
                    () -> {
                      try {
                        read(input, scratch);
                      } catch (IOException e) {
                        throw new UncheckedIOException(e);
                      }
                    }));
  }

  private static boolean refusable(Runnable action) {
    try {
      action.run();
      return true;
    } catch (PantographException refusal) {
      if (refusal.code() == Code.INTERNAL) {
        throw new AssertionError(refusal);
      }
      return false;
    }
  }

  static Stream<byte[]> files(Path folder, String suffix) {
    List<byte[]> contents = new ArrayList<>();
    try (Stream<Path> files = Files.walk(folder)) {
      for (Path file : files.filter(each -> each.toString().endsWith(suffix)).sorted().toList()) {
        contents.add(Files.readAllBytes(file));
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return contents.stream().filter(bytes -> bytes.length < 1 << 16);
  }

  private static byte[] firstEntry(byte[] archive) {
    try (ZipInputStream in = new ZipInputStream(new ByteArrayInputStream(archive))) {
      return in.getNextEntry() == null ? archive : in.readAllBytes();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** A table of three blocks, as small checkpoints have, with each block's checksum made right. */
  private static byte[] mended(byte[] table) {
    ByteBuffer bytes = ByteBuffer.wrap(table.clone()).order(ByteOrder.LITTLE_ENDIAN);
    try {
      CodedInputStream footer = CodedInputStream.newInstance(table, table.length - 48, 48);
      for (int block = 0, offset = 0, size; block < 3; block++) {
        if (block == 1) {
          size = offset - 5;
          offset = 0;
        } else {
          offset = footer.readRawVarint32();
          size = footer.readRawVarint32();
        }
        CRC32C crc = new CRC32C();
        crc.update(table, offset, size + 1);
        bytes.putInt(offset + size + 1, Integer.rotateRight((int) crc.getValue(), 15) + 0xa282ead8);
      }
      return bytes.array();
    } catch (IOException | IndexOutOfBoundsException | IllegalArgumentException noSuchTable) {
      return table;
    }
  }
}
