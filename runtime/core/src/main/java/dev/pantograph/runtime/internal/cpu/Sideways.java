package dev.pantograph.runtime.internal.cpu;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.op.Reduction;
import dev.pantograph.runtime.internal.codegen.JvmTarget;
import dev.pantograph.runtime.internal.loop.Instruction;
import dev.pantograph.runtime.internal.loop.Loop;
import dev.pantograph.runtime.internal.loop.TiledKernel;
import dev.pantograph.runtime.internal.plan.Layout;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Turns a kernel whose rows are too short for a vector, so that its loops go down the columns and
 * the lanes are neighbouring rows. Arrays that lie the other way are copied into scratch and out of
 * it, a tile at a time.
 */
final class Sideways {
  private static final int MAX_COLUMNS = 15;
  private static final int MIN_ROWS = 64;

  /** The scalar operations that must turn into vector ones to pay for each copy. */
  private static final int COPY_COST = 4;

  private final TiledKernel kernel;
  private final List<TiledKernel.Port> ports;
  private final List<TiledKernel.Pass> passes = new ArrayList<>();

  /** The scratch that stands in for each port that lies the other way. */
  private final Map<Integer, Integer> copies = new HashMap<>();

  private Sideways(TiledKernel kernel) {
    this.kernel = kernel;
    ports = new ArrayList<>(kernel.ports());
  }

  static boolean suits(TiledKernel kernel) {
    int columns = kernel.dims().get(kernel.dims().size() - 1);
    if (columns < 2
        || columns > MAX_COLUMNS
        || kernel.dims().get(kernel.dims().size() - 2) < MIN_ROWS) {
      return false;
    }
    List<TiledKernel.Port> across = kernel.ports().stream().filter(Sideways::liesAcross).toList();
    int work =
        kernel.passes().stream()
            .filter(pass -> !pass.perRow())
            .flatMap(pass -> pass.loop().body().stream())
            .mapToInt(
                each ->
                    each instanceof Instruction.Apply apply
                        ? JvmTarget.INSTANCE.cost(apply.op(), apply.dtype())
                        : 1)
            .sum();
    return work > COPY_COST * across.size()
        && across.stream().allMatch(port -> port.reduction() == null);
  }

  static TiledKernel apply(TiledKernel kernel) {
    Sideways turned = new Sideways(kernel);
    kernel.passes().forEach(turned::add);
    return new TiledKernel(kernel.dims(), kernel.byRow(), turned.ports, turned.passes);
  }

  private static int rowStride(TiledKernel.Port port) {
    return port.role() == TiledKernel.Role.SCRATCH
        ? 1
        : port.layout().strides().get(port.layout().rank() - 2);
  }

  private static boolean liesAcross(TiledKernel.Port port) {
    return rowStride(port) > 1;
  }

  private void add(TiledKernel.Pass pass) {
    if (pass.perRow()) {
      passes.add(pass);
      return;
    }
    List<Integer> fresh =
        pass.ports().stream()
            .filter(port -> liesAcross(ports.get(port)) && !copies.containsKey(port))
            .toList();
    for (int port : fresh) {
      copies.put(port, ports.size());
      ports.add(
          new TiledKernel.Port(
              TiledKernel.Role.SCRATCH,
              ports.get(port).buffer(),
              Layout.dense(kernel.dims()),
              null));
      if (ports.get(port).role() == TiledKernel.Role.INPUT) {
        addCopy(port, inTurn(port), TiledKernel.Walk.DOWN_COLUMNS);
      }
    }
    List<Integer> used = pass.ports().stream().map(this::inTurn).toList();
    passes.add(
        new TiledKernel.Pass(
            turn(pass.loop(), used.stream().map(ports::get).toList()),
            used,
            TiledKernel.Walk.DOWN_COLUMNS));
    fresh.stream()
        .filter(port -> ports.get(port).role() == TiledKernel.Role.OUTPUT)
        .forEach(port -> addCopy(inTurn(port), port, TiledKernel.Walk.ALONG_ROWS));
  }

  /** The port that turned loops use for one of the kernel's. */
  private int inTurn(int port) {
    return copies.getOrDefault(port, port);
  }

  private void addCopy(int from, int to, TiledKernel.Walk walk) {
    passes.add(
        new TiledKernel.Pass(Loop.copy(ports.get(from).buffer().dtype()), List.of(from, to), walk));
  }

  /** A reduction that folded a row now adds to a port at each step, and the other way round. */
  private static Loop turn(Loop loop, List<TiledKernel.Port> used) {
    List<Instruction> body = new ArrayList<>();
    // Where each instruction's value now is.
    int[] moved = new int[loop.body().size()];
    Set<Integer> runningTotals = new HashSet<>();
    for (int i = 0; i < moved.length; i++) {
      Instruction instruction = loop.body().get(i);
      List<Integer> arguments =
          instruction.arguments().stream().map(argument -> moved[argument]).toList();
      if (instruction instanceof Instruction.Load load) {
        if (used.get(load.port()).role() == TiledKernel.Role.SHARED_OUTPUT) {
          runningTotals.add(i);
        } else {
          body.add(
              new Instruction.Load(load.dtype(), load.port(), access(load, used.get(load.port()))));
        }
      } else if (instruction instanceof Instruction.Apply apply) {
        if (runningTotals.contains(apply.arguments().get(0))) {
          moved[i] = arguments.get(1);
          continue;
        }
        body.add(new Instruction.Apply(apply.dtype(), apply.op(), arguments));
      } else {
        int port =
            instruction instanceof Instruction.Fold fold
                ? fold.port()
                : ((Instruction.Store) instruction).port();
        write(body, port, used.get(port), arguments.get(0));
      }
      moved[i] = body.size() - 1;
    }
    return new Loop(body);
  }

  private static Instruction.Access access(Instruction.Load load, TiledKernel.Port port) {
    if (rowStride(port) == 1) {
      return Instruction.Access.CONTIGUOUS;
    }
    return load.access() == Instruction.Access.SCALAR
        ? Instruction.Access.SCALAR
        : Instruction.Access.PER_ROW;
  }

  private static void write(List<Instruction> body, int index, TiledKernel.Port port, int value) {
    DType dtype = port.buffer().dtype();
    Reduction reduction = port.reduction();
    if (reduction == null) {
      body.add(new Instruction.Store(dtype, index, value));
    } else if (rowStride(port) == 0) {
      body.add(new Instruction.Fold(dtype, index, reduction, value));
    } else {
      body.add(new Instruction.Load(dtype, index, Instruction.Access.CONTIGUOUS));
      body.add(new Instruction.Apply(dtype, reduction.combiner(), List.of(body.size() - 1, value)));
      body.add(new Instruction.Store(dtype, index, body.size() - 1));
    }
  }
}
