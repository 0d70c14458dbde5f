package dev.pantograph.compiler.internal.nest;

import dev.pantograph.compiler.internal.kernel.Term;
import dev.pantograph.compiler.internal.size.Size;
import java.util.List;

/**
 * Work that carries a state from one position to the next, for each of many independent lines. A
 * line has lanes that advance together, and lie next to each other in memory.
 *
 * @param work roughly how many instructions it all takes
 */
public record Walk(Size lines, Size lanes, Size work, Body body) {
  /** Writes what is done for one line. */
  public interface Body {
    void write(LaunchWriter code, Term line, Walker walker);
  }

  /**
   * A schedule's way of taking all lanes of a line through some positions. There is at least one.
   */
  public interface Walker {
    void advance(Term from, Term to, Steps steps);
  }

  /** Straight-line code for one lane. */
  public interface Steps {
    default List<Term> start(Term lane) {
      return List.of();
    }

    /** Gives the next state. */
    List<Term> step(List<Term> state, Term position, Term lane);

    default void finish(List<Term> state, Term lane) {}
  }
}
