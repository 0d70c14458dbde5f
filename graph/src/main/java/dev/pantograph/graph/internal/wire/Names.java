package dev.pantograph.graph.internal.wire;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;

/** Hands out the names within one function: valid for TensorFlow, and each only once. */
public final class Names {
  // TensorFlow itself writes names such as __inference_<lambda>_42.
  private static final Pattern FUNCTION =
      Pattern.compile("\\p{Graph}+", Pattern.UNICODE_CHARACTER_CLASS);
  private static final Pattern FORBIDDEN = Pattern.compile("[^A-Za-z0-9_./-]");

  private final Set<String> taken = new HashSet<>();
  private final Map<String, Integer> lastSuffix = new HashMap<>();

  public Names() {}

  public static boolean isFunctionName(String name) {
    return FUNCTION.matcher(name).matches();
  }

  public static String sanitize(String hint) {
    String name = FORBIDDEN.matcher(hint).replaceAll("_");
    return !name.isEmpty() && Character.isLetterOrDigit(name.charAt(0)) ? name : "x" + name;
  }

  public String fresh(String hint) {
    String base = sanitize(hint);
    String name = base;
    while (!taken.add(name)) {
      name = base + "_" + lastSuffix.merge(base, 1, Integer::sum);
    }
    return name;
  }
}
