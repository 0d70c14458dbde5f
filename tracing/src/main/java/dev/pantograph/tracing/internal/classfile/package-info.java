/**
 * Users' classes as data: their bytecode, their members, and the loops and joins in each method.
 */
@NullMarked
package dev.pantograph.tracing.internal.classfile;

import org.jspecify.annotations.NullMarked;
