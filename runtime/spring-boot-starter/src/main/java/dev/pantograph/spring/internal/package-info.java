/** The starter's auto-configuration. */
@NullMarked
package dev.pantograph.spring.internal;

import org.jspecify.annotations.NullMarked;
