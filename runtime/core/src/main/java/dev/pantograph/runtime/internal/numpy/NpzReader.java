package dev.pantograph.runtime.internal.numpy;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.internal.Errors;
import dev.pantograph.graph.internal.FileAccess;
import dev.pantograph.graph.internal.Limits;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.internal.dispatch.Literals;
import java.io.BufferedInputStream;
import java.io.IOException;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.zip.CRC32;
import java.util.zip.CheckedInputStream;
import java.util.zip.ZipEntry;
import java.util.zip.ZipException;
import java.util.zip.ZipFile;

/** Reads NumPy's archives. */
public final class NpzReader {
  public static final String EXTENSION = ".npy";

  private NpzReader() {}

  /** The arrays whose names are wanted, in the file's order. The others are not read. */
  public static Map<String, Tensor> read(Path file, Predicate<String> wanted) {
    return FileAccess.reading(
        file,
        () -> {
          Map<String, Tensor> arrays = new LinkedHashMap<>();
          try (ZipFile archive = new ZipFile(file.toFile())) {
            for (ZipEntry entry : arraysIn(archive, wanted)) {
              String name = nameOf(entry);
              require(
                  arrays.put(name, read(archive, entry, file)) == null,
                  "it has two arrays called '%s'.",
                  name);
            }
          }
          return arrays;
        });
  }

  /** Archivers add folders and notes of their own, which are passed over. */
  private static List<? extends ZipEntry> arraysIn(ZipFile archive, Predicate<String> wanted)
      throws ZipException {
    List<? extends ZipEntry> entries;
    try {
      entries =
          archive.stream()
              .filter(entry -> entry.getName().endsWith(EXTENSION))
              .filter(
                  entry -> !entry.getName().startsWith("__MACOSX/") && wanted.test(nameOf(entry)))
              .toList();
    } catch (IllegalArgumentException e) {
      throw new ZipException("a name is not valid text");
    }
    long expanded = (long) entries.stream().mapToDouble(ZipEntry::getSize).sum();
    Limits.requireHeap(expanded, "the " + expanded + " bytes to which it expands");
    return entries;
  }

  private static Tensor read(ZipFile archive, ZipEntry entry, Path file) throws IOException {
    try (CheckedInputStream in =
        new CheckedInputStream(
            new BufferedInputStream(archive.getInputStream(entry)), new CRC32())) {
      HostArray array = NpyReader.read(in, entry.getSize());
      if (in.read() >= 0) {
        throw Errors.of(Code.DATA_LOSS, "it is longer than its header says.");
      }
      if (in.getChecksum().getValue() != entry.getCrc()) {
        throw Errors.of(Code.DATA_LOSS, "it is corrupt: its checksum is wrong.");
      }
      return Literals.of(array);
    } catch (PantographException failure) {
      throw Errors.at(file + ": " + entry.getName(), failure);
    }
  }

  private static String nameOf(ZipEntry entry) {
    return entry.getName().substring(0, entry.getName().length() - EXTENSION.length());
  }
}
