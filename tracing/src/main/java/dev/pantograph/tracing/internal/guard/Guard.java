package dev.pantograph.tracing.internal.guard;

/** Something that a trace read, and that must be unchanged for the trace to be reused. */
public interface Guard {
  boolean holds();

  /** What was read, for messages. */
  String subject();

  /** For a trace that this guard had already rejected when it was finished. */
  default String whySingleUse() {
    return "It changes " + subject() + ". Keep state that goes on changing in a Variable.";
  }
}
