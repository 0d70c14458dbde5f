package dev.pantograph.test;

import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.Tensor;

/**
 * Doubles its argument until it is run, and then multiplies by 5. It is public for other loaders'
 * copies of it.
 */
public final class Scaling implements Fn<Tensor, Tensor>, Runnable {
  float factor = 2;

  @Override
  public Tensor apply(Tensor x) {
    return x.mul(factor);
  }

  @Override
  public void run() {
    factor = 5;
  }
}
