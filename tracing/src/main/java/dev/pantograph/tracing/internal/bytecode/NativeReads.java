package dev.pantograph.tracing.internal.bytecode;

import dev.pantograph.tracing.Fn;
import dev.pantograph.tracing.internal.classfile.Bytecode;
import dev.pantograph.tracing.internal.classfile.ClassFiles;
import dev.pantograph.tracing.internal.classfile.FieldLink;
import dev.pantograph.tracing.internal.classfile.Members;
import dev.pantograph.tracing.internal.frame.Heap;
import dev.pantograph.tracing.internal.guard.HeldTensor;
import dev.pantograph.tracing.internal.guard.Reads;
import dev.pantograph.tracing.internal.guard.Snapshots;
import java.lang.reflect.Proxy;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.objectweb.asm.Opcodes;
import org.objectweb.asm.tree.FieldInsnNode;
import org.objectweb.asm.tree.InvokeDynamicInsnNode;
import org.objectweb.asm.tree.MethodInsnNode;

/**
 * Guards what users' code could read when it runs natively: a constructor, a lambda whose body
 * cannot be told from its siblings', or a method that the JDK calls back. It goes by the fields
 * that the code names, and so may guard more than is read.
 */
final class NativeReads {
  private static final int MAX_METHODS = 200;

  private final Reads reads;
  private final Set<Bytecode> scanned = new HashSet<>();
  private final Set<FieldLink> fields = new LinkedHashSet<>();

  /** The methods that the code calls on objects, which decide for themselves what runs. */
  private final Set<Callee> virtuals = new LinkedHashSet<>();

  private final Set<Object> visited = Collections.newSetFromMap(new IdentityHashMap<>());
  private boolean writes;

  /** Whether the code may depend on something that no guard watches. */
  private boolean blind;

  private NativeReads(Reads reads) {
    this.reads = reads;
  }

  static void guard(Callee callee, @Nullable Object[] arguments, Reads reads, Heap heap) {
    List<Bytecode> entries = new ArrayList<>();
    if (callee.isConstructor()) {
      Stream.ofNullable(callee.declaredCode()).forEach(entries::add);
    }
    for (int i = 0; i < arguments.length; i++) {
      Object argument = arguments[i];
      Class<?> type = callee.type().parameterType(i);
      if (type.isInterface()
          && argument != null
          && ClassFiles.isUsers(argument.getClass())
          && !Proxy.isProxyClass(argument.getClass())
          && !(argument instanceof Fn<?, ?> && ClassFiles.isOwn(callee.owner()))) {
        Lambdas.candidates(argument.getClass())
            .forEach(body -> Stream.ofNullable(body.declaredCode()).forEach(entries::add));
        Stream.of(type.getMethods())
            .map(method -> Members.select(argument.getClass(), method))
            .filter(Objects::nonNull)
            .map(ClassFiles::codeOf)
            .filter(Objects::nonNull)
            .forEach(entries::add);
      }
    }
    if (!entries.isEmpty()) {
      NativeReads scan = new NativeReads(reads);
      entries.forEach(scan::scan);
      scan.visitAll(arguments);
      if (scan.writes && !callee.isConstructor()) {
        heap.checkWritable(null, "the code that " + callee + " runs");
      }
      if (scan.blind) {
        reads.cannotWatch("the code that " + callee + " runs");
      }
    }
  }

  /** An object may bring more code, which may lead to more objects. */
  private void visitAll(@Nullable Object[] arguments) {
    for (int before = -1; before != scanned.size(); ) {
      before = scanned.size();
      visited.clear();
      List.copyOf(fields).stream()
          .filter(FieldLink::isStatic)
          .forEach(field -> visit(reads.field(null, field)));
      Stream.of(arguments).forEach(this::visit);
    }
  }

  private void scan(Bytecode code) {
    blind |= scanned.size() >= MAX_METHODS;
    if (blind || !scanned.add(code)) {
      return;
    }
    for (int at = 0; at < code.instructions.length; at++) {
      try {
        if (code.instructions[at] instanceof FieldInsnNode access) {
          boolean stores =
              access.getOpcode() == Opcodes.PUTFIELD || access.getOpcode() == Opcodes.PUTSTATIC;
          writes |= stores && !code.method.name.equals("<init>");
          if (!stores) {
            fields.add(Linker.link(code, at, FieldLink.class, linker -> linker.field(access)));
          }
        } else if (code.instructions[at] instanceof MethodInsnNode call) {
          scan(Linker.link(code, at, Callee.class, linker -> linker.method(call)));
        } else if (code.instructions[at] instanceof InvokeDynamicInsnNode site
            && Closure.isLambda(site)) {
          scan(Linker.link(code, at, Closure.Factory.class, linker -> linker.lambda(site)).body());
        }
      } catch (LinkageError missing) {
        // Code that cannot be linked cannot run either, and so reads nothing.
      }
    }
  }

  private void scan(Callee callee) {
    blind |= Impurities.varies(callee);
    if (callee.hasReceiver() && callee.owner() != Object.class) {
      virtuals.add(callee);
    }
    Stream.ofNullable(callee.declaredCode()).forEach(this::scan);
  }

  /** Scans what the calls in the code would run on this object. */
  private void dispatchOn(Object object) {
    for (Callee callee : List.copyOf(virtuals)) {
      if (callee.owner().isInstance(object)) {
        Bytecode code = callee.codeFor(object);
        Stream.ofNullable(code).forEach(this::scan);
        Lambdas.candidates(object.getClass()).forEach(this::scan);
        boolean answers =
            callee.type().returnType() != void.class
                && callee.type().returnType() != callee.owner();
        blind |= code == null && answers && reads.isOlder(object) && OpaqueCalls.isOpaque(object);
      }
    }
  }

  private void visit(@Nullable Object object) {
    if (object instanceof HeldTensor held) {
      held.actual(); // Native code gets the tensor itself.
    } else if (object != null
        && !Snapshots.isValue(object)
        && !ClassFiles.isOwn(object.getClass())
        && visited.add(object)) {
      reads.willPass(object);
      dispatchOn(object);
      Stream.ofNullable(Snapshots.contents(object)).flatMap(Stream::of).forEach(this::visit);
      Lambdas.captured(object)
          .forEach(
              value -> {
                reads.markOlder(value);
                visit(value);
              });
      List.copyOf(fields).stream()
          .filter(field -> field.belongsTo(object))
          .forEach(field -> visit(reads.field(object, field)));
    }
  }
}
