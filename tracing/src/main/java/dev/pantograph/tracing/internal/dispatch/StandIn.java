package dev.pantograph.tracing.internal.dispatch;

/** A tensor that stands in a trace for whichever one a field or an array holds at each call. */
public interface StandIn {
  /** What was there while tracing. Asking does not tie the trace to it. */
  TensorHandle original();

  /** What is there now. */
  TensorHandle current();
}
