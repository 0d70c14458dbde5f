package dev.pantograph.runtime.internal.numpy;

import static dev.pantograph.graph.internal.Errors.require;
import static dev.pantograph.graph.internal.Errors.unimplemented;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.internal.Errors;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.interpreter.Interpreter;
import dev.pantograph.graph.internal.value.ArrayBytes;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Reads one array in the {@code .npy} format, versions 1 to 3. */
public final class NpyReader {
  private static final int MAX_HEADER = 1 << 16;
  private static final Pattern DTYPE =
      Pattern.compile("[\"']descr[\"']\\s*:\\s*[\"']([<>|=]?)([A-Za-z])(\\d{0,7})[^\"']*[\"']");
  private static final Pattern ORDER =
      Pattern.compile("[\"']fortran_order[\"']\\s*:\\s*(True|False)");
  private static final Pattern SHAPE =
      Pattern.compile("[\"']shape[\"']\\s*:\\s*\\(([\\d\\s,L]*)\\)");

  private NpyReader() {}

  /**
   * {@code length} is the size of the whole file, against which the header is checked before
   * anything is allocated.
   */
  public static HostArray read(InputStream in, long length) throws IOException {
    String header = readHeader(in);
    Matcher descriptor = DTYPE.matcher(header);
    if (!descriptor.find()) {
      throw header.contains("descr")
          ? unimplemented("structured arrays are not supported. Save each field as an array.")
          : malformed();
    }
    String kind = descriptor.group(2);
    require(
        !kind.equals("O"),
        "it holds Python objects, which cannot be read safely. Convert them to numbers or"
            + " strings.");
    ByteOrder order =
        descriptor.group(1).equals(">") ? ByteOrder.BIG_ENDIAN : ByteOrder.LITTLE_ENDIAN;
    DType dtype = kind.matches("[SU]") ? DType.STRING : numeric(kind + descriptor.group(3));
    int width = Integer.parseInt("0" + descriptor.group(3)) * (kind.equals("U") ? 4 : 1);
    List<Long> sizes = new ArrayList<>();
    for (Matcher size = Pattern.compile("\\d+").matcher(field(SHAPE, header)); size.find(); ) {
      if (size.group().length() > 18) {
        throw malformed();
      }
      sizes.add(Long.parseLong(size.group()));
    }
    boolean fortran = field(ORDER, header).equals("True");
    if (fortran) {
      Collections.reverse(sizes);
    }
    TensorType type = TensorType.of(dtype, sizes.stream().mapToLong(size -> size).toArray());
    // Even strings of no width must be paid for, or a few bytes could ask for any amount of work.
    if (type.shape().elementCount() > length / Math.max(1, width)) {
      throw truncated();
    }

    HostArray array = HostArray.zeros(type);
    if (dtype == DType.STRING) {
      Charset wide = Charset.forName(order == ByteOrder.BIG_ENDIAN ? "UTF-32BE" : "UTF-32LE");
      for (int i = 0; i < array.size(); i++) {
        byte[] padded =
            kind.equals("U") ? new String(take(in, width), wide).getBytes(UTF_8) : take(in, width);
        ((byte[][]) array.storage())[i] = Arrays.copyOf(padded, NpyFormat.unpadded(padded));
      }
    } else {
      for (int done = 0, count; done < array.size(); done += count) {
        count = Math.min(NpyFormat.CHUNK, array.size() - done);
        ArrayBytes.read(ByteBuffer.wrap(take(in, count * width)).order(order), array, done, count);
      }
    }
    return fortran
        ? (HostArray)
            Layouts.transpose(
                    Interpreter.EMITTER.wrap(array),
                    LongStream.range(0, sizes.size()).map(axis -> ~axis).toArray())
                .operand()
        : array;
  }

  private static String readHeader(InputStream in) throws IOException {
    String magic = new String(in.readNBytes(NpyFormat.MAGIC.length()), ISO_8859_1);
    require(
        magic.equals(NpyFormat.MAGIC),
        magic.startsWith("PK")
            ? "it is a .npz archive, not a .npy file."
            : "it is not a .npy file.");
    int version = take(in, 2)[0];
    if (version < 1 || version > 3) {
      throw unimplemented("version %d of the .npy format is not supported.", version);
    }
    int length =
        ByteBuffer.wrap(Arrays.copyOf(take(in, version == 1 ? 2 : 4), 4))
            .order(ByteOrder.LITTLE_ENDIAN)
            .getInt();
    if (length < 0 || length > MAX_HEADER) {
      throw malformed();
    }
    return new String(take(in, length), ISO_8859_1);
  }

  private static DType numeric(String code) {
    return Stream.of(DType.values())
        .filter(dtype -> code.equals(NpyFormat.code(dtype)))
        .findFirst()
        .orElseThrow(
            () ->
                unimplemented(
                    "NumPy's dtype '%s' is not supported. Convert it with astype, to bool, an"
                        + " integer type, float16, float32 or float64.",
                    code));
  }

  private static String field(Pattern pattern, String header) {
    Matcher match = pattern.matcher(header);
    if (!match.find()) {
      throw malformed();
    }
    return match.group(1);
  }

  private static byte[] take(InputStream in, int count) throws IOException {
    byte[] bytes = in.readNBytes(count);
    if (bytes.length < count) {
      throw truncated();
    }
    return bytes;
  }

  private static PantographException truncated() {
    return Errors.of(Code.DATA_LOSS, "it is shorter than its header says.");
  }

  private static PantographException malformed() {
    return Errors.of(Code.DATA_LOSS, "its header is corrupt.");
  }
}
