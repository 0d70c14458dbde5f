package dev.pantograph.buildtools.internal;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Constructor;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A rewritten record behaves as javac's does. */
class RecordMethodsTest {
  /** It has no toString of javac's, which would still be linked dynamically. */
  record Mixed(boolean z, byte b, short s, char c, int i, long j, float f, double d, Object any) {
    @Override
    public String toString() {
      return "mixed";
    }
  }

  record Empty() {}

  record Parity(int value) {
    @Override
    public boolean equals(Object other) {
      return other instanceof Parity parity && parity.value % 2 == value % 2;
    }

    @Override
    public int hashCode() {
      return value % 2;
    }
  }

  @TempDir Path folder;

  private Path rewritten(Class<?> type) throws IOException {
    String name = type.getName().replace('.', '/') + ".class";
    Path file = folder.resolve(name);
    Files.createDirectories(file.getParent());
    try (InputStream compiled = type.getResourceAsStream("/" + name)) {
      Files.copy(compiled, file);
    }
    RecordMethods.main(new String[] {folder.toString()});
    return file;
  }

  private void assertBehavesAsBefore(Class<?> type, List<Object[]> rows)
      throws IOException, ReflectiveOperationException {
    rewritten(type);
    try (URLClassLoader loader = new URLClassLoader(new URL[] {folder.toUri().toURL()}, null)) {
      assertThat(answers(loader.loadClass(type.getName()), rows)).isEqualTo(answers(type, rows));
    }
  }

  /** The hash of each row's record, and whether it equals each of some other objects. */
  private static List<Object> answers(Class<?> type, List<Object[]> rows)
      throws ReflectiveOperationException {
    Constructor<?> constructor = type.getDeclaredConstructors()[0];
    constructor.setAccessible(true);
    List<Object> others = new ArrayList<>(List.of("text"));
    others.add(null);
    for (Object[] row : rows) {
      others.add(constructor.newInstance(row));
    }
    List<Object> answers = new ArrayList<>();
    for (Object[] row : rows) {
      Object record = constructor.newInstance(row);
      answers.add(record.hashCode());
      others.forEach(other -> answers.add(record.equals(other)));
    }
    return answers;
  }

  @Test
  void everyKindOfComponentCounts() throws IOException, ReflectiveOperationException {
    Object[] usual = {false, (byte) 1, (short) 2, 'c', 4, 5L, 0f, Double.NaN, "any"};
    Object[] changed = {true, (byte) -1, (short) -2, 'd', -4, 1L << 40, -0f, 0.0, null};
    List<Object[]> rows = new ArrayList<>(List.of(usual, changed));
    for (int i = 0; i < usual.length; i++) {
      Object[] row = usual.clone();
      row[i] = changed[i];
      rows.add(row);
    }
    assertBehavesAsBefore(Mixed.class, rows);
  }

  @Test
  void aRecordMayHaveNoComponents() throws IOException, ReflectiveOperationException {
    assertBehavesAsBefore(Empty.class, List.<Object[]>of(new Object[0]));
  }

  @Test
  void methodsThatWereWrittenOutStay() throws IOException, ReflectiveOperationException {
    assertBehavesAsBefore(Parity.class, List.of(new Object[] {1}, new Object[] {3}));
  }

  @Test
  void nothingIsLeftToLink() throws IOException {
    assertThat(Files.readString(rewritten(Mixed.class), ISO_8859_1))
        .contains("hashCode")
        .doesNotContain("ObjectMethods");
  }
}
