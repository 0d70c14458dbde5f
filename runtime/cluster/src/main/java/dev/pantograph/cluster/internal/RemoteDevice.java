package dev.pantograph.cluster.internal;

import static dev.pantograph.graph.internal.Errors.unimplemented;

import dev.pantograph.cluster.internal.wire.DeviceAttributes;
import dev.pantograph.cluster.internal.wire.EnqueueResponse;
import dev.pantograph.cluster.internal.wire.FunctionConfig;
import dev.pantograph.cluster.internal.wire.Operation;
import dev.pantograph.cluster.internal.wire.QueueItem;
import dev.pantograph.cluster.internal.wire.RecvTensorRequest;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Site;
import dev.pantograph.graph.internal.op.Collective;
import dev.pantograph.graph.internal.op.Constant;
import dev.pantograph.graph.internal.op.Identity;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Opaque;
import dev.pantograph.graph.internal.op.ShapeOf;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.ListType;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.graph.internal.wire.Protos;
import dev.pantograph.proto.AttrValue;
import dev.pantograph.proto.DataType;
import dev.pantograph.runtime.internal.device.Device;
import dev.pantograph.runtime.internal.device.Executable;
import dev.pantograph.runtime.internal.device.Program;
import dev.pantograph.runtime.internal.device.RecentlyUsed;
import java.lang.ref.Reference;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;

/**
 * One device of a TensorFlow server. Every op and every part of a function goes there as a
 * FunctionDef, which TensorFlow itself runs.
 */
public final class RemoteDevice implements Device {
  private static final int EAGER_OPS = 256;

  /**
   * A tensor this large goes from server to server. A smaller one is sooner passed on by the
   * client.
   */
  private static final long DIRECT_BYTES = 1 << 18;

  private static final long IN_THE_REPLY = -1;

  /**
   * Servers that share a context refer to each other's tensors by these, so they are unique across
   * all.
   */
  private static final AtomicLong OPERATIONS = new AtomicLong();

  /**
   * On a server's GPU, an op with no kernel runs on that server's CPU. Grappler is off, since it
   * regroups arithmetic: it makes x of {@code (x + 1e30) - 1e30}.
   */
  private static final AttrValue CONFIG =
      AttrValue.newBuilder()
          .setS(
              FunctionConfig.newBuilder()
                  .setAllowSoftPlacement(true)
                  .setGraphOptions(
                      FunctionConfig.GraphOptions.newBuilder()
                          .setRewriteOptions(
                              FunctionConfig.RewriterConfig.newBuilder()
                                  .setDisableMetaOptimizer(true)))
                  .build()
                  .toByteString())
          .build();

  final Session session;
  private final DeviceName name;
  private final String description;
  private final long incarnation;
  private final RecentlyUsed<Op, Executable> eagerOps = new RecentlyUsed<>(EAGER_OPS);
  private final RecentlyUsed<ValueType, Program> imports = new RecentlyUsed<>(EAGER_OPS);

  RemoteDevice(Session session, DeviceAttributes attributes) {
    this.session = session;
    name = DeviceName.parse(attributes.getName());
    incarnation = attributes.getIncarnation();
    description =
        ("TensorFlow at " + session.endpoint.address + " " + attributes.getPhysicalDeviceDesc())
            .strip();
  }

  @Override
  public DeviceName name() {
    return name;
  }

  @Override
  public String description() {
    return description;
  }

  @Override
  public boolean isHost() {
    return false;
  }

  @Override
  public void checkPresent() {
    session.checkOpen();
  }

  @Override
  public boolean supports(Op op, List<? extends Operand> inputs) {
    return op instanceof Opaque opaque
        ? opaque.kernel().runsInTensorFlow()
        : !(op instanceof Collective);
  }

  /** A tensor on the heap travels with the call that takes it. */
  @Override
  public boolean holds(Datum value) {
    return value instanceof HostArray
        || (value instanceof RemoteValue remote && remote.device == this);
  }

  @Override
  public Datum copyIn(Datum value) {
    if (value.type() instanceof ListType) {
      throw unimplemented("a tensor list cannot be moved to %s. Stack it first.", name);
    }
    if (value instanceof RemoteValue remote
        && remote.device.session.contextId == session.contextId
        && (remote.device.session == session
            || RemoteValue.bytesOf(value.type()) >= DIRECT_BYTES)) {
      // Were the source gone, this server would wait for it, and be blamed.
      remote.device.session.check();
      session.checkFits(remote.device.session == session ? 0 : RemoteValue.bytesOf(value.type()));
      return imports
          .get(
              value.type(),
              type ->
                  new RemoteProgram(
                      this,
                      Region.build(
                              List.of(type),
                              (emitter, in) ->
                                  emitter.at(Site.NONE.on(name)).apply(Identity.COPY, in))
                          .graph()))
          .run(List.of(value))
          .get(0);
    }
    return value.onHost();
  }

  @Override
  public List<Datum> run(Op op, List<Datum> inputs, Site site) {
    try {
      List<ValueType> types = op.infer(inputs);
      Datum copied =
          op instanceof Constant constant
              ? constant.value()
              : op instanceof Identity ? inputs.get(0) : null;
      if (copied != null) {
        // What may be sizes stays where type inference can read it.
        return List.of(
            copied instanceof HostArray array
                    && (!array.dtype().isInteger() || array.size() > Operand.MAX_INTEGERS)
                ? upload(array)
                : copied);
      }
      if (op instanceof ShapeOf && types.get(0).isStatic()) {
        return List.of(HostArray.sizes(inputs.get(0).tensorType().shape().toArray()));
      }
      return eagerOps.get(op, key -> Executable.of(op, this)).run(inputs);
    } catch (PantographException failure) {
      throw site.locate(failure);
    }
  }

  @Override
  public Program compile(Graph graph, List<ValueType> argumentTypes) {
    return new RemoteProgram(this, graph);
  }

  private RemoteValue upload(HostArray array) {
    long id = OPERATIONS.incrementAndGet();
    session.checkFits(sizeOf(array));
    session.send(
        QueueItem.newBuilder()
            .setSendTensor(
                QueueItem.SendTensor.newBuilder()
                    .setOpId(id)
                    .setDeviceName(name.toString())
                    .addTensors(Protos.encode(array)))
            .build());
    return new RemoteValue(this, id, 0, array.type());
  }

  private static long sizeOf(HostArray array) {
    return array.dtype() == DType.STRING
        ? IntStream.range(0, array.size()).mapToLong(i -> array.getBytes(i).length + 6L).sum()
        : RemoteValue.bytesOf(array.type());
  }

  /** Calls a function that the server has. {@code declared} may leave sizes unknown. */
  List<Datum> call(String function, List<Datum> arguments, List<ValueType> declared) {
    long id = OPERATIONS.incrementAndGet();
    EnqueueResponse.Item reply =
        execute(
            Operation.newBuilder()
                .setId(id)
                .setName(function)
                .setIsFunction(true)
                .putAttrs("config_proto", CONFIG),
            arguments);
    expect(reply.getShapeCount() == declared.size());
    return IntStream.range(0, declared.size())
        .<Datum>mapToObj(
            i ->
                new RemoteValue(
                    this,
                    id,
                    i,
                    declared.get(i) instanceof TensorType tensor
                        ? tensor.with(Protos.decode(reply.getShape(i)))
                        : declared.get(i)))
        .toList();
  }

  HostArray fetch(RemoteValue tensor) {
    long bytes = RemoteValue.bytesOf(tensor.type());
    if (bytes < DIRECT_BYTES || !DeviceName.parse("CPU:*").matches(name)) {
      return fetch(tensor, "Identity", "T", tensor.handle.getDtype());
    }
    // A server copies what it puts in a reply twice, and what it is asked for as another server
    // would, not at all.
    session.checkFits(bytes);
    long id = OPERATIONS.incrementAndGet();
    String client = TaskId.LOCAL + "/device:CPU:0";
    Operation.Builder send = Operation.newBuilder().setId(id).setName("_Send");
    Map.of(
            "T",
            tensor.handle.getDtype(),
            "tensor_name",
            "t" + id,
            "send_device",
            name.toString(),
            "send_device_incarnation",
            incarnation,
            "recv_device",
            client)
        .forEach((key, value) -> send.putAttrs(key, Protos.attribute(value)));
    execute(send, List.of(tensor));
    return Protos.decode(
        session
            .endpoint
            .call(
                Rpc.RECV_TENSOR,
                RecvTensorRequest.newBuilder()
                    .setStepId(session.contextId)
                    .setRendezvousKey(
                        "%s;%016x;%s;t%d;0:0".formatted(name, incarnation, client, id))
                    .build(),
                session.deadline())
            .getTensor());
  }

  /** The result of an op of one input, which the server does not keep. */
  HostArray fetch(RemoteValue value, String op, String attribute, DataType dtype) {
    session.checkFits(RemoteValue.bytesOf(value.type()));
    EnqueueResponse.Item reply =
        execute(
            Operation.newBuilder()
                .setId(IN_THE_REPLY)
                .setName(op)
                .putAttrs(attribute, Protos.attribute(dtype)),
            List.of(value));
    expect(reply.getTensorCount() == 1);
    return Protos.decode(reply.getTensor(0));
  }

  private EnqueueResponse.Item execute(Operation.Builder operation, List<Datum> inputs) {
    session.checkFits(
        inputs.stream()
            .mapToLong(input -> input instanceof HostArray array ? sizeOf(array) : 0)
            .sum());
    for (Datum input : inputs) {
      if (input instanceof RemoteValue remote) {
        operation.addOpInputsBuilder().setRemoteHandle(remote.handle);
      } else {
        operation.addOpInputsBuilder().setTensor(Protos.encode((HostArray) input));
      }
    }
    try {
      return session.send(
          QueueItem.newBuilder().setOperation(operation.setDevice(name.toString())).build());
    } finally {
      Reference.reachabilityFence(inputs);
    }
  }

  private void expect(boolean condition) {
    if (!condition) {
      throw session.endpoint.failure(
          Code.INTERNAL,
          "it gave the wrong number of results. It must be TensorFlow 2.13 or later.");
    }
  }

  /** A server's first device counts for all. */
  @Override
  public long liveBytes() {
    return session.devices.get(0) == this ? session.releases.liveBytes() : 0;
  }

  @Override
  public int kernelCount() {
    return eagerOps.values().stream().mapToInt(Executable::size).sum();
  }

  @Override
  public void clearKernels() {
    eagerOps.clear();
    imports.clear();
  }

  /** The cluster closes its sessions. */
  @Override
  public void close() {}

  /**
   * How often its server has confirmed that it keeps the context, and has freed what was collected.
   */
  public long renewals() {
    return session.renewals.sum();
  }
}
