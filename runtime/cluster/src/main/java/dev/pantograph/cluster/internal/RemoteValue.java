package dev.pantograph.cluster.internal;

import static dev.pantograph.graph.internal.Errors.unimplemented;

import dev.pantograph.cluster.internal.wire.RemoteTensorHandle;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.value.ArrayBytes;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.DeviceDatum;
import dev.pantograph.graph.internal.value.HostVariable;
import dev.pantograph.graph.internal.value.ResourceType;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.graph.internal.wire.Protos;

/** A tensor, variable or list on a server. It is freed there once it is collected here. */
public final class RemoteValue implements DeviceDatum {
  final RemoteDevice device;
  final RemoteTensorHandle handle;
  private final ValueType type;

  RemoteValue(RemoteDevice device, long operation, int output, ValueType type) {
    this.device = device;
    this.type = type;
    String name = device.name().toString();
    RemoteTensorHandle.Builder reference =
        RemoteTensorHandle.newBuilder()
            .setOpId(operation)
            .setOutputNum(output)
            .setDevice(name)
            .setOpDevice(name)
            .setDtype(Protos.dataTypeOf(type));
    if (type instanceof ResourceType variable) {
      reference
          .addResourceDtypesAndShapesBuilder()
          .setDtype(Protos.encode(variable.value().dtype()))
          .setShape(Protos.encode(variable.value().shape()));
    }
    handle = reference.build();
    device.session.releases.watch(this, handle, bytesOf(type));
  }

  /** As far as the type tells. */
  static long bytesOf(ValueType type) {
    if (type instanceof ResourceType variable) {
      return bytesOf(variable.value());
    }
    return type instanceof TensorType tensor && tensor.isStatic() && tensor.dtype() != DType.STRING
        ? tensor.shape().elementCount() * ArrayBytes.width(tensor.dtype())
        : 0;
  }

  @Override
  public ValueType type() {
    return type;
  }

  @Override
  public Datum onHost() {
    if (type instanceof TensorType) {
      return device.fetch(this);
    }
    if (type instanceof ResourceType variable) {
      HostVariable snapshot = new HostVariable(variable);
      snapshot.assign(
          device.fetch(this, "ReadVariableOp", "dtype", Protos.encode(variable.value().dtype())));
      return snapshot;
    }
    throw unimplemented("a tensor list cannot leave %s. Stack it there first.", device.name());
  }
}
