package dev.pantograph.graph;

import static dev.pantograph.graph.internal.Errors.require;

import java.util.EnumMap;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A device's name in TensorFlow's notation, such as {@code
 * /job:localhost/replica:0/task:0/device:CPU:0}. Any field may be left open, which makes the name a
 * pattern.
 */
public final class DeviceName {

  private static final int MAX_DIGITS = 9;

  /** In printing order. */
  private enum Field {
    JOB,
    REPLICA,
    TASK,
    TYPE,
    ID;

    boolean isNumber() {
      return this != JOB && this != TYPE;
    }

    /** A star, a number, or an identifier in ASCII, as the field requires. */
    boolean allows(String word) {
      boolean valid = !word.isEmpty() && (!isNumber() || word.length() <= MAX_DIGITS);
      for (int i = 0; i < word.length(); i++) {
        char c = word.charAt(i);
        boolean digit = c >= '0' && c <= '9';
        boolean letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
        valid &= isNumber() ? digit : letter || (i > 0 && (digit || c == '_'));
      }
      return valid || word.equals("*");
    }
  }

  /** The fields that follow each first word of a part of a name. */
  private static final Map<String, List<Field>> FIELDS_AFTER =
      Map.of(
          "job",
          List.of(Field.JOB),
          "replica",
          List.of(Field.REPLICA),
          "task",
          List.of(Field.TASK),
          "device",
          List.of(Field.TYPE, Field.ID));

  /** The types that need no {@code device:} before them, and may be in lower case. */
  private static final Set<String> SHORT_TYPES = Set.of("cpu", "gpu", "CPU", "GPU");

  private static final DeviceName ANY = new DeviceName(Map.of());

  private final Map<Field, String> fields;
  private final int hash;

  private DeviceName(Map<Field, String> fields) {
    this.fields = Map.copyOf(fields);
    this.hash = fields.hashCode();
  }

  /** The name with every field open. */
  public static DeviceName any() {
    return ANY;
  }

  /**
   * Parses a full name, a part of one such as {@code /task:1/gpu:*}, or a local one such as {@code
   * CPU:0}.
   */
  public static DeviceName parse(String name) {
    if (name.isEmpty() || name.equals("/")) {
      return ANY;
    }
    String full = isLocal(name) ? "/device:" + name : name;
    Map<Field, String> fields = new EnumMap<>(Field.class);
    boolean valid = full.startsWith("/");
    for (String part : full.substring(1).split("/", -1)) {
      valid &= parsePart(part, fields);
    }
    require(
        valid,
        "'%s' is not a device name. Write one like CPU:0 or /job:worker/task:1/device:GPU:0.",
        name);
    fields.computeIfPresent(
        Field.TYPE,
        (field, type) -> SHORT_TYPES.contains(type) ? type.toUpperCase(Locale.ROOT) : type);
    return new DeviceName(fields);
  }

  private static boolean isLocal(String name) {
    String[] words = name.split(":", -1);
    return words.length == 2
        && (words[0].equals("device") || !FIELDS_AFTER.containsKey(words[0]))
        && Field.TYPE.allows(words[0])
        && Field.ID.allows(words[1]);
  }

  private static boolean parsePart(String text, Map<Field, String> fields) {
    String[] words = text.split(":", -1);
    if (words.length == 2 && SHORT_TYPES.contains(words[0])) {
      return parsePart("device:" + text, fields);
    }
    List<Field> named = FIELDS_AFTER.getOrDefault(words[0], List.of());
    boolean valid = words.length > 1 && words.length <= named.size() + 1;
    for (int i = 1; valid && i < words.length; i++) {
      Field field = named.get(i - 1);
      valid = field.allows(words[i]);
      if (valid && !words[i].equals("*")) {
        fields.put(field, field.isNumber() ? Integer.valueOf(words[i]).toString() : words[i]);
      }
    }
    return valid;
  }

  /** Whether {@code other} has every field that this name sets, with the same value. */
  public boolean matches(DeviceName other) {
    return fields.isEmpty() || other.fields.entrySet().containsAll(fields.entrySet());
  }

  /** Whether no field is open, so that the name stands for one device. */
  public boolean isFull() {
    return fields.size() == Field.values().length;
  }

  /** The name with the fields of both. Throws if they set a field differently. */
  public DeviceName merge(DeviceName other) {
    for (Field field : Field.values()) {
      require(
          !clashes(field, other),
          "cannot merge the devices %s and %s: they differ in their %s.",
          this,
          other,
          field.name().toLowerCase(Locale.ROOT));
    }
    return overriddenBy(other);
  }

  /** Like {@link #merge}, but two ids leave the id open, and two types leave both open. */
  public DeviceName softMerge(DeviceName other) {
    List<Field> open =
        clashes(Field.TYPE, other)
            ? List.of(Field.TYPE, Field.ID)
            : clashes(Field.ID, other) ? List.of(Field.ID) : List.of();
    return without(open).merge(other.without(open));
  }

  private boolean clashes(Field field, DeviceName other) {
    String own = fields.get(field);
    return own != null && !own.equals(other.fields.getOrDefault(field, own));
  }

  private DeviceName without(List<Field> open) {
    Map<Field, String> kept = new HashMap<>(fields);
    open.forEach(kept::remove);
    return new DeviceName(kept);
  }

  /** This name with the fields of {@code inner} laid over it, as a nested device scope does. */
  public DeviceName overriddenBy(DeviceName inner) {
    if (inner.fields.isEmpty() || fields.isEmpty()) {
      return fields.isEmpty() ? inner : this;
    }
    Map<Field, String> merged = new HashMap<>(fields);
    merged.putAll(inner.fields);
    return new DeviceName(merged);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other == this
        || (other instanceof DeviceName name && hash == name.hash && fields.equals(name.fields));
  }

  @Override
  public int hashCode() {
    return hash;
  }

  /** The canonical form, which {@link #parse} reads back; empty if every field is open. */
  @Override
  public String toString() {
    StringBuilder text = new StringBuilder();
    for (Field field : List.of(Field.JOB, Field.REPLICA, Field.TASK)) {
      if (fields.containsKey(field)) {
        text.append('/')
            .append(field.name().toLowerCase(Locale.ROOT))
            .append(':')
            .append(fields.get(field));
      }
    }
    if (fields.containsKey(Field.TYPE) || fields.containsKey(Field.ID)) {
      text.append("/device:")
          .append(fields.getOrDefault(Field.TYPE, "*"))
          .append(':')
          .append(fields.getOrDefault(Field.ID, "*"));
    }
    return text.toString();
  }
}
