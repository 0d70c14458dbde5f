package dev.pantograph.tracingtest;

import dev.pantograph.tracing.internal.classfile.Bytecode;
import dev.pantograph.tracing.internal.classfile.ClassFiles;

/** Methods whose bytecode the tests of control flow look at. */
public final class Methods {
  private Methods() {}

  /** That of the method with this name, which takes an int. */
  public static Bytecode codeOf(String name) throws NoSuchMethodException {
    return ClassFiles.codeOf(Methods.class.getDeclaredMethod(name, int.class));
  }

  static int triangle(int n) {
    int total = 0;
    for (int i = 0; i < n; i++) {
      for (int j = 0; j < i; j++) {
        total++;
      }
    }
    return total;
  }

  static int evenSum(int n) {
    int total = 0;
    while (n > 0) {
      if (n % 2 == 0) {
        total += n;
      }
      if (total > 100) {
        throw new IllegalStateException();
      }
      n--;
    }
    return total;
  }

  static int locked(int n) {
    synchronized (Methods.class) {
      return 1 / n;
    }
  }
}
