package dev.pantograph.savedmodel.internal.model;

import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.internal.Errors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Arrays;
import java.util.Optional;

/** A model's folder, which no name in the model can lead out of. */
record Folder(Path root) {
  /** A file that must be inside, even after links are followed. */
  Path confine(Path file) {
    try {
      boolean inside =
          Files.exists(file)
              ? file.toRealPath().startsWith(root.toRealPath())
              : file.toAbsolutePath().normalize().startsWith(root.toAbsolutePath().normalize());
      if (!inside) {
        throw Errors.of(
            Code.PERMISSION_DENIED,
            "the model refers to %s, which is outside its folder %s.",
            file,
            root);
      }
      return file;
    } catch (IOException e) {
      throw new PantographException(Code.UNKNOWN, file + ": " + e.getMessage(), e);
    }
  }

  /** A name that is absolute, or else relative to the assets. */
  Path asset(String name) {
    try {
      return confine(root.toAbsolutePath().resolve("assets").resolve(name));
    } catch (InvalidPathException e) {
      throw new PantographException(
          Code.INVALID_ARGUMENT, "the model has an asset with no valid name.", e);
    }
  }

  Path binaryGraph() {
    return root.resolve("saved_model.pb");
  }

  /** The binary form, unless there is only the text form. */
  Path graph() {
    Path text = root.resolve("saved_model.pbtxt");
    return !Files.exists(binaryGraph()) && Files.exists(text) ? text : binaryGraph();
  }

  /** Differs once the model has been replaced. */
  Optional<Object> version() {
    try {
      BasicFileAttributes file = Files.readAttributes(graph(), BasicFileAttributes.class);
      return Optional.of(Arrays.asList(file.fileKey(), file.lastModifiedTime()));
    } catch (IOException absent) {
      return Optional.empty();
    }
  }

  Path variables() {
    return root.resolve("variables").resolve("variables");
  }
}
