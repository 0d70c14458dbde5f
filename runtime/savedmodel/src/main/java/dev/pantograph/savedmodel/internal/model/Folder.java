package dev.pantograph.savedmodel.internal.model;

import dev.pantograph.graph.internal.FileAccess;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.Arrays;
import java.util.Optional;

/** A model's folder, which no name in the model can lead out of. */
record Folder(Path root) {
  Path confine(Path file) {
    return FileAccess.confine(root, file);
  }

  /** A name that is absolute, or else relative to the assets. */
  Path asset(String name) {
    return FileAccess.inside(root, root.resolve("assets"), name);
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
