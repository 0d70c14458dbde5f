package dev.pantograph.tracing;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;

/**
 * Marks a method to be traced and compiled. A call runs the compiled function if the object came
 * from {@code Context.instantiate}, if it is a Spring bean under {@code
 * pantograph-spring-boot-starter}, or if {@code pantograph-weaver} has changed its class. Otherwise
 * the method runs eagerly, and gives the same results.
 */
@Documented
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.METHOD)
public @interface Traced {}
