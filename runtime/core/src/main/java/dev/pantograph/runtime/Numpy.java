package dev.pantograph.runtime;

import dev.pantograph.graph.internal.FileAccess;
import dev.pantograph.runtime.internal.numpy.NpyReader;
import dev.pantograph.runtime.internal.numpy.NpyWriter;
import dev.pantograph.runtime.internal.numpy.NpzReader;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.internal.dispatch.Literals;
import dev.pantograph.tracing.internal.dispatch.Readers;
import java.io.BufferedInputStream;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.zip.Deflater;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;

/**
 * NumPy's {@code .npy} and {@code .npz} files. It reads either byte order, C or Fortran order, and
 * stored or compressed archives. A file is written whole or not at all.
 */
public final class Numpy {

  private Numpy() {}

  /** Reads a {@code .npy} file. */
  public static Tensor read(Path file) {
    return FileAccess.reading(
        file,
        () -> {
          try (InputStream in = new BufferedInputStream(Files.newInputStream(file))) {
            return Literals.of(NpyReader.read(in, Files.size(file)));
          }
        });
  }

  /** Reads a {@code .npz} file: its arrays by name, in the file's order. */
  public static Map<String, Tensor> readAll(Path file) {
    return NpzReader.read(file, name -> true);
  }

  /**
   * Writes a {@code .npy} file. NumPy has no bfloat16, and drops the zero bytes at the end of a
   * string, so both are refused.
   */
  public static void write(Path file, Tensor tensor) {
    FileAccess.write(file, out -> NpyWriter.write(Readers.host(tensor), out));
  }

  /** Writes a {@code .npz} file. */
  public static void writeAll(Path file, Map<String, ? extends Tensor> tensors) {
    FileAccess.write(
        file,
        out -> {
          try (ZipOutputStream archive = new ZipOutputStream(out)) {
            archive.setLevel(Deflater.BEST_SPEED);
            for (Map.Entry<String, ? extends Tensor> entry : tensors.entrySet()) {
              archive.putNextEntry(new ZipEntry(entry.getKey() + NpzReader.EXTENSION));
              NpyWriter.write(Readers.host(entry.getValue()), archive);
            }
          }
        });
  }
}
