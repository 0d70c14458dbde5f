package dev.pantograph.gpu.internal.driver;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * What one kind of device would otherwise work out again in each process. An entry that is missing,
 * damaged or cannot be written costs only the time to make it again.
 */
public final class DiskCache {
  /** The environment variable that names the folder. If it is empty, nothing is kept. */
  public static final String FOLDER = "PANTOGRAPH_KERNEL_CACHE";

  private static final long MAX_BYTES = 256L << 20;
  private static final String SUFFIX = ".entry";
  private static final int DIGEST_BYTES = 32;

  private final @Nullable Path folder;
  private final String identity;

  /**
   * What is in the folder is measured at the first write, and then after each eighth of its room.
   */
  private final AtomicLong unmeasured = new AtomicLong(MAX_BYTES);

  /** {@code folder} is null to keep nothing. */
  public DiskCache(@Nullable Path folder, String identity) {
    this.folder = folder;
    this.identity = identity;
  }

  public static DiskCache ofUser(String identity) {
    String named = System.getenv(FOLDER);
    String caches = System.getenv("XDG_CACHE_HOME");
    Path root =
        caches == null || caches.isEmpty()
            ? Path.of(System.getProperty("user.home"), ".cache")
            : Path.of(caches);
    return new DiskCache(
        named == null
            ? root.resolve("pantograph/kernels")
            : named.isEmpty() ? null : Path.of(named),
        identity);
  }

  private Path fileOf(String key) {
    return requireNonNull(folder)
        .resolve(HexFormat.of().formatHex(digest(key, new byte[0])) + SUFFIX);
  }

  private byte[] digest(String key, byte[] contents) {
    try {
      MessageDigest digest = MessageDigest.getInstance("SHA-256");
      digest.update((identity + "\0" + key + "\0").getBytes(UTF_8));
      return digest.digest(contents);
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError("every JVM has SHA-256", e);
    }
  }

  /**
   * A file is a digest of its key and its contents, and then those. A driver is never given damaged
   * code.
   */
  public byte @Nullable [] read(String key) {
    if (folder == null) {
      return null;
    }
    try (InputStream file = Files.newInputStream(fileOf(key))) {
      byte[] digest = file.readNBytes(DIGEST_BYTES);
      byte[] contents = file.readNBytes((int) (MAX_BYTES / 8));
      return Arrays.equals(digest, digest(key, contents)) ? contents : null;
    } catch (IOException missing) {
      return null;
    }
  }

  /**
   * {@code contents} is asked only if there is somewhere to write. Other processes never see half
   * an entry.
   */
  public void write(String key, Supplier<byte[]> contents) {
    if (folder == null) {
      return;
    }
    try {
      Path draft = Files.createTempFile(Files.createDirectories(folder), "draft", SUFFIX);
      byte[] bytes = contents.get();
      Files.write(draft, digest(key, bytes));
      Files.write(draft, bytes, StandardOpenOption.APPEND);
      Files.move(draft, fileOf(key), StandardCopyOption.ATOMIC_MOVE);
      if (unmeasured.addAndGet(bytes.length) > MAX_BYTES / 8) {
        unmeasured.set(0);
        dropOldest(folder.toFile());
      }
    } catch (IOException e) {
      System.getLogger("dev.pantograph")
          .log(System.Logger.Level.DEBUG, "A kernel is not kept in " + folder, e);
    }
  }

  private static void dropOldest(File folder) throws IOException {
    record Entry(File file, long written, long bytes) {}
    List<Entry> newestFirst =
        Stream.ofNullable(folder.listFiles((parent, name) -> name.endsWith(SUFFIX)))
            .flatMap(Stream::of)
            .map(file -> new Entry(file, file.lastModified(), file.length()))
            .sorted(Comparator.comparingLong(Entry::written).reversed())
            .toList();
    long total = 0;
    for (Entry entry : newestFirst) {
      total += entry.bytes();
      if (total > MAX_BYTES) {
        Files.deleteIfExists(entry.file().toPath());
      }
    }
  }
}
