package dev.pantograph.conformance;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.condition.EnabledIfSystemProperty;

/** A long sweep, which {@code mvn verify} skips. {@code .ci/run} runs it afterwards. */
@Retention(RetentionPolicy.RUNTIME)
@Target({ElementType.METHOD, ElementType.TYPE})
@Tag("lengthy")
@EnabledIfSystemProperty(
    named = "groups",
    matches = ".*lengthy.*",
    disabledReason = "it is lengthy: run it with -Dgroups=lengthy")
@interface Lengthy {}
