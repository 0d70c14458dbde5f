package dev.pantograph.graph.internal;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import java.io.BufferedOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.channels.FileChannel;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.util.UUID;
import java.util.zip.ZipException;

/**
 * Reads and writes files so that every failure names the file, and none leaves half of one behind.
 */
public final class FileAccess {
  private FileAccess() {}

  /** Reads something. */
  public interface Reading<T> {
    T read() throws IOException;
  }

  /** Writes a file's contents. */
  public interface Writing {
    void write(OutputStream out) throws IOException;
  }

  public static <T> T reading(Path file, Reading<T> body) {
    try {
      require(!Files.isDirectory(file), "it is a folder, not a file.");
      return body.read();
    } catch (IOException e) {
      throw translate(file, e, "there is no such file.");
    } catch (PantographException failure) {
      throw Errors.at(file.toString(), failure);
    } catch (OutOfMemoryError e) {
      throw Errors.at(file.toString(), Limits.noRoom("its contents"));
    }
  }

  /** The whole of a file, for use inside {@link #reading}. */
  public static byte[] bytesOf(Path file) throws IOException {
    requireFits(file);
    return Files.readAllBytes(file);
  }

  /** The same as a stream, for a reader that will hold all that it reads. */
  public static InputStream streamOf(Path file) throws IOException {
    requireFits(file);
    return Files.newInputStream(file);
  }

  private static void requireFits(Path file) throws IOException {
    long size = Files.size(file);
    if (size > Limits.MAX_LENGTH) {
      throw Errors.of(
          Code.RESOURCE_EXHAUSTED, "its %d bytes are more than the 2 GiB that can be read.", size);
    }
    Limits.requireHeap(size, "its " + size + " bytes");
  }

  /**
   * A file that a model names, which must be inside the model's folder. A relative name starts from
   * {@code base}.
   */
  public static Path inside(Path folder, Path base, String name) {
    try {
      return confine(folder, base.toAbsolutePath().resolve(name));
    } catch (InvalidPathException e) {
      throw new PantographException(
          Code.INVALID_ARGUMENT, "the model refers to a file with no valid name.", e);
    }
  }

  /** Gives a file that is inside a folder, even after links are followed, and refuses any other. */
  public static Path confine(Path folder, Path file) {
    try {
      boolean inside =
          Files.exists(file)
              ? file.toRealPath().startsWith(folder.toRealPath())
              : file.toAbsolutePath().normalize().startsWith(folder.toAbsolutePath().normalize());
      if (!inside) {
        throw Errors.of(
            Code.PERMISSION_DENIED,
            "the model refers to %s, which is outside its folder %s.",
            file,
            folder);
      }
      return file;
    } catch (IOException e) {
      throw new PantographException(Code.UNKNOWN, file + ": " + e.getMessage(), e);
    }
  }

  /** Writes beside the file, and then moves the result into its place. */
  public static void write(Path file, Writing body) {
    Path partial = file.resolveSibling("." + UUID.randomUUID() + ".partial");
    try {
      try {
        require(!Files.isDirectory(file), "it is a folder, not a file.");
        try (OutputStream out =
            new BufferedOutputStream(
                Files.newOutputStream(partial, StandardOpenOption.CREATE_NEW))) {
          body.write(out);
        }
        try (FileChannel channel = FileChannel.open(partial, StandardOpenOption.WRITE)) {
          channel.force(true);
        }
        Files.move(
            partial, file, StandardCopyOption.ATOMIC_MOVE, StandardCopyOption.REPLACE_EXISTING);
      } finally {
        Files.deleteIfExists(partial);
      }
    } catch (IOException e) {
      throw translate(file, e, "its folder does not exist.");
    } catch (PantographException failure) {
      throw Errors.at(file.toString(), failure);
    }
  }

  private static PantographException translate(Path file, IOException failure, String whenMissing) {
    if (failure instanceof NoSuchFileException) {
      return new PantographException(Code.NOT_FOUND, file + ": " + whenMissing, failure);
    }
    if (failure instanceof AccessDeniedException) {
      return new PantographException(
          Code.PERMISSION_DENIED, file + ": permission denied.", failure);
    }
    if (failure instanceof ZipException || failure instanceof EOFException) {
      return new PantographException(
          Code.DATA_LOSS,
          file + ": it is truncated or corrupt (" + failure.getMessage() + ").",
          failure);
    }
    return new PantographException(Code.UNKNOWN, file + ": " + failure.getMessage(), failure);
  }
}
