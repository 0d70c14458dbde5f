package dev.pantograph.gpu.internal.device;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.interpreter.Interpreter;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.ListOp;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.HostList;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ShapeRules;
import dev.pantograph.graph.internal.value.TensorType;
import java.util.List;
import java.util.stream.IntStream;

/**
 * The tensor list ops. Those that only rearrange a list are the interpreter's; those that touch its
 * tensors do so on the device.
 */
record ListOperations(GpuDevice device, ListOp op, Site site) {
  List<Datum> run(List<Datum> inputs) {
    Datum first = inputs.get(0);
    List<Datum> results =
        switch (op.kind()) {
          case UNSTACK -> List.of(unstack(first));
          case STACK -> List.of(stack(elements(first)));
          case ZEROS_LIKE -> List.of(elements(first).map(element -> zeros(element.tensorType())));
          case ADD ->
              List.of(
                  elements(first)
                      .plus(
                          elements(inputs.get(1)),
                          (a, b) ->
                              device.compute(
                                  Binary.ADD, List.of(device.receive(a), device.receive(b)))));
          case RESERVE -> interpret(op, List.of(first.onHost()));
          case GET, SET, SET_GROWING ->
              interpret(
                  op,
                  IntStream.range(0, inputs.size())
                      .mapToObj(i -> i == 1 ? inputs.get(i).onHost() : inputs.get(i))
                      .toList());
          case EMPTY, LENGTH, PUSH, POP, WRAP, UNWRAP -> interpret(op, inputs);
        };
    return results.stream()
        .map(
            result ->
                result instanceof HostList list
                    ? new GpuList(device.accelerator(), list)
                    : device.receive(result))
        .toList();
  }

  private static HostList elements(Datum list) {
    return ((GpuList) list).elements();
  }

  private List<Datum> interpret(ListOp step, List<Datum> inputs) {
    return Interpreter.run(
        step,
        inputs.stream()
            .map(input -> input instanceof GpuList list ? list.elements() : GpuArray.pinned(input))
            .toList(),
        site);
  }

  private Datum zeros(TensorType type) {
    return GpuDevice.staysOnHost(type)
        ? HostArray.zeros(type)
        : GpuArray.filled(device.accelerator(), type, HostArray.scalar(type.dtype(), 0));
  }

  private Datum unstack(Datum tensor) {
    if (!(tensor instanceof GpuArray rows)) {
      return interpret(op, List.of(tensor)).get(0);
    }
    long[] sizes = rows.type().shape().toArray();
    TensorType type = rows.type().with(Shape.of(ShapeRules.splice(sizes, 0, 1)));
    HostList list = HostList.unset(type, 0);
    for (int i = 0; i < sizes[0]; i++) {
      GpuArray row = device.allocate(type);
      device.accelerator().copy(rows.memory, i * row.bytes(), row.memory, 0, row.bytes());
      list = list.with(i, row);
    }
    return list;
  }

  private Datum stack(HostList list) {
    ListOp get = new ListOp(ListOp.Kind.GET, op.element());
    List<Datum> rows =
        IntStream.range(0, list.length())
            .mapToObj(i -> interpret(get, List.of(list, HostArray.scalar(DType.INT32, i))).get(0))
            .toList();
    if (rows.stream().noneMatch(GpuArray.class::isInstance)
        || Operand.typesOf(rows).stream().distinct().count() > 1) {
      return interpret(op, List.of(list.map(Datum::onHost))).get(0);
    }
    TensorType type = rows.get(0).tensorType();
    GpuArray out =
        device.allocate(
            type.with(Shape.of(ShapeRules.splice(type.shape().toArray(), 0, 0, rows.size()))));
    for (int i = 0; i < rows.size(); i++) {
      GpuArray row = device.resident(rows.get(i));
      device.accelerator().copy(row.memory, 0, out.memory, i * row.bytes(), row.bytes());
      if (row != rows.get(i)) {
        device.recycle(row);
      }
    }
    return out;
  }
}
