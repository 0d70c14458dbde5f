package dev.pantograph.runtime;

import dev.pantograph.runtime.internal.context.SharedMethod;
import java.lang.invoke.CallSite;
import java.lang.invoke.ConstantCallSite;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;

/**
 * What the classes that {@code pantograph-weaver} has changed call. A program has no use for it
 * otherwise.
 */
public final class WovenCalls {
  private WovenCalls() {}

  /** Whether a woven method is to call its compiled form, and not run its own code. */
  public static boolean compiles() {
    return SharedMethod.compiles();
  }

  /**
   * Links the call of a method's compiled form. {@code type} starts with the receiver if {@code
   * receivers} is 1.
   */
  public static CallSite link(
      MethodHandles.Lookup caller, String name, MethodType type, int receivers)
      throws ReflectiveOperationException {
    SharedMethod method =
        new SharedMethod(
            caller
                .lookupClass()
                .getDeclaredMethod(name, type.dropParameterTypes(0, receivers).parameterArray()));
    return new ConstantCallSite(
        MethodHandles.lookup()
            .findVirtual(
                SharedMethod.class, "invoke", MethodType.methodType(Object.class, Object[].class))
            .bindTo(method)
            .asCollector(Object[].class, type.parameterCount())
            .asType(type));
  }
}
