package dev.pantograph.runtime.internal.device;

import dev.pantograph.graph.internal.value.Datum;
import java.util.List;

/** A function that is ready to run on one device. */
public interface Program {
  /**
   * How a caller has its arguments and wants its results, so that a call need make no list of
   * values.
   */
  interface Caller<A, R> {
    Caller<Datum, Datum> VALUES =
        new Caller<>() {
          @Override
          public Datum open(Datum argument) {
            return argument;
          }

          @Override
          public Datum wrap(Datum result, boolean fresh) {
            return result;
          }
        };

    Datum open(A argument);

    /** A result is fresh if the call made its memory, and nothing else refers to that. */
    R wrap(Datum result, boolean fresh);
  }

  List<Datum> run(List<Datum> arguments);

  default <A, R> List<R> run(List<A> arguments, Caller<A, R> caller) {
    return run(arguments.stream().map(caller::open).toList()).stream()
        .map(result -> caller.wrap(result, false))
        .toList();
  }

  /** Asks for the fastest tier of the program's code, without running it. */
  default void promote() {}
}
