package dev.pantograph.cluster;

import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import java.time.Duration;
import java.util.List;
import java.util.Optional;

/**
 * Lets the clients of one cluster agree: a store of keys, barriers, and each other's state. It is
 * TensorFlow's coordination service, in which each client is a task. Only Pantograph implements
 * this interface, and later releases may add to it.
 */
public interface Coordinator {
  /** Fails with ALREADY_EXISTS if the key is set. */
  void put(String key, String value);

  /**
   * Waits for a key to be set, and fails with DEADLINE_EXCEEDED if it is not in time. A timeout of
   * zero waits for as long as the service lives.
   */
  String get(String key, Duration timeout);

  /**
   * Removes a key, if it is set. As in TensorFlow, keys are paths: this also removes every key that
   * starts with {@code key + "/"}.
   */
  void delete(String key);

  /**
   * Waits until every task of this client's job has reached the barrier of this name, or fails with
   * DEADLINE_EXCEEDED. A name serves once.
   */
  void barrier(String name, Duration timeout);

  /** Marks this client as failed, for the others to see. */
  void reportError(Code code, String message);

  /** One state for each index, in order. */
  List<TaskState> states(String job, int... indices);

  /**
   * What the service knows of one client.
   *
   * @param error what it reported, or that its heartbeats stopped
   */
  record TaskState(String task, boolean connected, Optional<PantographException> error) {}
}
