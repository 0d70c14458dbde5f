package dev.pantograph.graph.internal.exporting;

import static dev.pantograph.graph.internal.Errors.unimplemented;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.graph.internal.exporting.Exporter.Output;
import dev.pantograph.graph.internal.fourier.FourierKernel;
import dev.pantograph.graph.internal.importing.CollectiveRules;
import dev.pantograph.graph.internal.importing.ControlRules;
import dev.pantograph.graph.internal.importing.ExportableKernel;
import dev.pantograph.graph.internal.importing.LinalgRules;
import dev.pantograph.graph.internal.importing.Original;
import dev.pantograph.graph.internal.importing.StateRules;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Precision;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.linalg.LinalgKernel;
import dev.pantograph.graph.internal.op.ArgReduce;
import dev.pantograph.graph.internal.op.Binary;
import dev.pantograph.graph.internal.op.Broadcast;
import dev.pantograph.graph.internal.op.Call;
import dev.pantograph.graph.internal.op.Cast;
import dev.pantograph.graph.internal.op.Check;
import dev.pantograph.graph.internal.op.Collective;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Composite;
import dev.pantograph.graph.internal.op.Concat;
import dev.pantograph.graph.internal.op.Conditional;
import dev.pantograph.graph.internal.op.Constant;
import dev.pantograph.graph.internal.op.Convolution;
import dev.pantograph.graph.internal.op.Cumulative;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.op.Identity;
import dev.pantograph.graph.internal.op.If;
import dev.pantograph.graph.internal.op.ListOp;
import dev.pantograph.graph.internal.op.MatMul;
import dev.pantograph.graph.internal.op.NewVariable;
import dev.pantograph.graph.internal.op.Op;
import dev.pantograph.graph.internal.op.Opaque;
import dev.pantograph.graph.internal.op.Order;
import dev.pantograph.graph.internal.op.Pad;
import dev.pantograph.graph.internal.op.RandomDraw;
import dev.pantograph.graph.internal.op.Range;
import dev.pantograph.graph.internal.op.Reduce;
import dev.pantograph.graph.internal.op.Reshape;
import dev.pantograph.graph.internal.op.Scatter;
import dev.pantograph.graph.internal.op.Segment;
import dev.pantograph.graph.internal.op.Select;
import dev.pantograph.graph.internal.op.ShapeOf;
import dev.pantograph.graph.internal.op.Slice;
import dev.pantograph.graph.internal.op.Transpose;
import dev.pantograph.graph.internal.op.Unary;
import dev.pantograph.graph.internal.op.VariableOp;
import dev.pantograph.graph.internal.op.While;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Integers;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.ResourceType;
import dev.pantograph.graph.internal.wire.OpTypes;
import dev.pantograph.graph.internal.wire.Protos;
import dev.pantograph.proto.DataType;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Writes one node in terms of ops that stock TensorFlow has. */
final class ExportRules extends NodeWriter implements Op.Visitor<List<Output>> {
  /**
   * Has TensorFlow take a branch or loop apart before it places ops. A whole one runs on one
   * device, where it sees a single component of a packed input.
   */
  private static final String LOWER = "_lower_using_switch_merge";

  /** TensorFlow's default. Turns with effects must not overlap. */
  private static final int PARALLEL_ITERATIONS = 10;

  ExportRules(Exporter exporter, Node node, List<Output> inputs) {
    super(exporter, node, inputs);
  }

  /** For a dtype in which TensorFlow has no kernel. The result is the same, since none rounds. */
  private List<Output> computedIn(DType other) {
    DType own = node.result().tensorType().dtype();
    return formula(in -> in.get(0).cast(other).apply(node.op(), in.get(1).cast(other)).cast(own));
  }

  private static List<Shape> shapes(List<Value> values) {
    return values.stream().map(value -> Protos.shapeOf(value.type())).toList();
  }

  @Override
  public List<Output> constant(Constant op) {
    return write("Const", List.of(), Map.of("dtype", op.value().dtype(), "value", op.value()));
  }

  @Override
  public List<Output> identity(Identity op) {
    return switch (op) {
      case COPY -> write("Identity");
      case STOP_GRADIENT -> write("StopGradient");
      case BARRIER ->
          write(
              "Identity",
              inputs,
              Map.of("T", dtype(0), Original.ATTRIBUTE, Original.BARRIER.name()));
    };
  }

  @Override
  public List<Output> unary(Unary op) {
    return write(OpTypes.of(op, dtype(0) == DataType.DT_BOOL));
  }

  @Override
  public List<Output> binary(Binary op) {
    DType dtype = node.result().tensorType().dtype();
    if (op == Binary.TRUNCATE_MOD && Integers.isUnsigned(dtype)) {
      return binary(Binary.FLOOR_MOD);
    }
    if (op == Binary.TRUNCATE_MOD && Precision.isNarrow(dtype)) {
      return computedIn(DType.FLOAT32);
    }
    return write(OpTypes.of(op, dtype(0) == DataType.DT_BOOL));
  }

  @Override
  public List<Output> compare(Compare op) {
    return write(OpTypes.of(op));
  }

  @Override
  public List<Output> select(Select op) {
    return write("SelectV2", inputs, Map.of("T", dtype(1)));
  }

  @Override
  public List<Output> cast(Cast op) {
    return write("Cast", inputs, Map.of("SrcT", dtype(0), "DstT", op.to()));
  }

  @Override
  public List<Output> reduce(Reduce op) {
    Map<String, Object> attributes =
        new HashMap<>(Map.of("keep_dims", op.keepDims(), "Tidx", DType.INT32));
    if (dtype(0) != DataType.DT_BOOL) {
      attributes.put("T", dtype(0));
    }
    return write(OpTypes.of(op.kind()), List.of(in(0), int32(op.axes())), attributes);
  }

  @Override
  public List<Output> argReduce(ArgReduce op) {
    return write(
        op.largest() ? "ArgMax" : "ArgMin",
        List.of(in(0), int32(op.axis())),
        Map.of("T", dtype(0), "Tidx", DType.INT32, "output_type", INDEX));
  }

  @Override
  public List<Output> cumulative(Cumulative op) {
    return write(
        op.product() ? "Cumprod" : "Cumsum",
        List.of(in(0), int32(op.axis())),
        Map.of(
            "T",
            dtype(0),
            "Tidx",
            DType.INT32,
            "exclusive",
            op.exclusive(),
            "reverse",
            op.reverse()));
  }

  @Override
  public List<Output> order(Order op) {
    Output sizes =
        helper("Shape", DType.INT32, inputs, Map.of("T", dtype(0), "out_type", DType.INT32));
    Output length =
        helper(
            "GatherV2",
            DType.INT32,
            List.of(sizes, int32(node.input(0).tensorType().shape().rank() - 1), int32(0)),
            Map.of("Tparams", DType.INT32, "Tindices", DType.INT32, "Taxis", DType.INT32));
    return List.of(
        output(
            exporter.add(node, "TopKV2", List.of(in(0), length), Map.of("T", dtype(0)), true),
            "TopKV2",
            1,
            DataType.DT_INT32));
  }

  @Override
  public List<Output> matMul(MatMul op) {
    if (Integers.isUnsigned(node.result().tensorType().dtype())) {
      return computedIn(DType.INT64);
    }
    return node.result().tensorType().shape().rank() == 2
        ? write(
            "MatMul",
            inputs,
            Map.of(
                "T",
                dtype(0),
                "transpose_a",
                op.transposeLeft(),
                "transpose_b",
                op.transposeRight()))
        : write(
            "BatchMatMulV2",
            inputs,
            Map.of("T", dtype(0), "adj_x", op.transposeLeft(), "adj_y", op.transposeRight()));
  }

  @Override
  public List<Output> convolution(Convolution op) {
    return new ConvolutionExport(exporter, node, inputs).convolution(op);
  }

  @Override
  public List<Output> shapeOf(ShapeOf op) {
    return write("Shape", inputs, Map.of("T", dtype(0), "out_type", INDEX));
  }

  @Override
  public List<Output> reshape(Reshape op) {
    return write("Reshape", inputs, Map.of("T", dtype(0), "Tshape", INDEX));
  }

  @Override
  public List<Output> broadcast(Broadcast op) {
    return write("BroadcastTo", inputs, Map.of("T", dtype(0), "Tidx", INDEX));
  }

  @Override
  public List<Output> transpose(Transpose op) {
    return write(
        "Transpose",
        List.of(in(0), int32(op.order())),
        Map.of("T", dtype(0), "Tperm", DType.INT32));
  }

  @Override
  public List<Output> slice(Slice op) {
    return write("Slice", inputs, Map.of("T", dtype(0), "Index", INDEX));
  }

  @Override
  public List<Output> pad(Pad op) {
    Output paddings =
        helper("Pack", INDEX, inputs.subList(2, 4), Map.of("T", INDEX, "N", 2, "axis", 1));
    return write(
        "PadV2", List.of(in(0), paddings, in(1)), Map.of("T", dtype(0), "Tpaddings", INDEX));
  }

  @Override
  public List<Output> concat(Concat op) {
    return write(
        "ConcatV2",
        Stream.concat(inputs.stream(), Stream.of(int32(op.axis()))).toList(),
        Map.of("T", dtype(0), "N", inputs.size(), "Tidx", DType.INT32));
  }

  @Override
  public List<Output> gather(Gather op) {
    return write(
        "GatherV2",
        List.of(in(0), indices(), int32(op.axis())),
        Map.of(
            "Tparams",
            dtype(0),
            "Tindices",
            indexType(),
            "Taxis",
            DType.INT32,
            "batch_dims",
            op.batchDims()));
  }

  @Override
  public List<Output> scatter(Scatter op) {
    Output coordinates =
        helper(
            "ExpandDims",
            indexType(),
            List.of(indices(), int32(1)),
            Map.of("T", indexType(), "Tdim", DType.INT32));
    return write(
        op == Scatter.SCATTER_ADD ? "TensorScatterAdd" : "TensorScatterUpdate",
        List.of(in(0), coordinates, in(2)),
        Map.of("T", dtype(0), "Tindices", indexType()));
  }

  @Override
  public List<Output> segment(Segment op) {
    Output count =
        helper("Squeeze", INDEX, List.of(in(2)), Map.of("T", INDEX, "squeeze_dims", List.of(0)));
    return write(
        "UnsortedSegment" + OpTypes.of(op.kind()),
        List.of(in(0), indices(), count),
        Map.of("T", dtype(0), "Tindices", indexType(), "Tnumsegments", INDEX));
  }

  /** TensorFlow takes only signed indices. */
  private DType indexType() {
    return dtype(1) == DataType.DT_INT32 ? DType.INT32 : INDEX;
  }

  private Output indices() {
    return converted(1, indexType());
  }

  @Override
  public List<Output> range(Range op) {
    return write("Range", inputs, Map.of("Tidx", dtype(0)));
  }

  @Override
  public List<Output> randomDraw(RandomDraw op) {
    return write(
        OpTypes.of(op.distribution()),
        List.of(in(0), in(1), in(2), int32(StateRules.PHILOX)),
        Map.of("dtype", op.dtype(), "Tshape", INDEX));
  }

  @Override
  public List<Output> newVariable(NewVariable op) {
    return write(
        "VarHandleOp",
        inputs,
        Map.of(
            "dtype",
            op.value().dtype(),
            "shape",
            op.value().shape(),
            "shared_name",
            StateRules.ANONYMOUS));
  }

  @Override
  public List<Output> variable(VariableOp op) {
    if (op == VariableOp.READ_AND_SKIP) {
      return write(
          OpTypes.of(op),
          List.of(in(0), int32(StateRules.PHILOX), converted(1, DType.UINT64)),
          Map.of());
    }
    return write(
        OpTypes.of(op),
        inputs,
        Map.of("dtype", ((ResourceType) node.input(0).type()).value().dtype()));
  }

  @Override
  public List<Output> collective(Collective op) {
    Map<String, Object> attributes =
        new HashMap<>(Map.of("T", dtype(0), "timeout_seconds", op.timeoutSeconds()));
    if (op.rank() != Collective.UNRANKED) {
      attributes.put(CollectiveRules.RANK, op.rank());
    }
    String merge = OpTypes.mergeOp(op.kind());
    if (merge != null) {
      attributes.putAll(Map.of("merge_op", merge, "final_op", "Id"));
    }
    if (op.kind() != Collective.Kind.BROADCAST) {
      return write(OpTypes.of(op.kind()), inputs, attributes);
    }
    HostArray isSource = node.input(4).constant();
    if (isSource == null) {
      // Sending and receiving are two ops, so a function that every member runs must choose.
      return new ExportRules(exporter, node, List.of(in(4), in(0), in(1), in(2), in(3)))
          .conditional(new If(broadcastAs(op, true), broadcastAs(op, false)));
    }
    if (isSource.getLong(0) != 0) {
      return write(OpTypes.of(op.kind()), inputs.subList(0, 4), attributes);
    }
    Output shape =
        helper(
            "Shape", DType.INT32, List.of(in(0)), Map.of("T", dtype(0), "out_type", DType.INT32));
    return write("CollectiveBcastRecvV2", List.of(in(1), in(2), in(3), shape), attributes);
  }

  private Graph broadcastAs(Collective op, boolean source) {
    return Region.build(
            Operand.typesOf(node.inputs().subList(0, 4)),
            (emitter, in) ->
                List.of(
                    in.get(0)
                        .apply(
                            op,
                            in.get(1),
                            in.get(2),
                            in.get(3),
                            emitter.wrap(HostArray.scalar(DType.BOOL, source ? 1 : 0)))))
        .graph();
  }

  @Override
  public List<Output> list(ListOp op) {
    Map<String, Object> typed = Map.of("element_dtype", Protos.dataTypeOf(op.element()));
    Map<String, Object> shaped =
        Map.of("element_dtype", Protos.dataTypeOf(op.element()), "shape_type", DType.INT32);
    return switch (op.kind()) {
      case RESERVE -> write("TensorListReserve", List.of(elementShape(op), in(0)), shaped);
      case EMPTY -> write("EmptyTensorList", List.of(elementShape(op), in(0)), shaped);
      case UNSTACK -> write("TensorListFromTensor", List.of(in(0), elementShape(op)), shaped);
      case STACK -> write("TensorListStack", List.of(in(0), elementShape(op)), typed);
      case LENGTH -> write("TensorListLength", inputs, Map.of());
      case GET -> write("TensorListGetItem", List.of(in(0), in(1), elementShape(op)), typed);
      case SET -> write("TensorListSetItem", inputs, typed);
      case SET_GROWING ->
          write(
              "TensorListSetItem",
              inputs,
              Map.of("element_dtype", dtype(2), "resize_if_index_out_of_bounds", true));
      case PUSH -> write("TensorListPushBack", inputs, Map.of("element_dtype", dtype(1)));
      case POP -> write("TensorListPopBack", List.of(in(0), elementShape(op)), typed);
      case WRAP -> write("OptionalFromValue", inputs, Map.of("Toutput_types", dtypes(inputs)));
      case UNWRAP ->
          write(
              "OptionalGetValue",
              inputs,
              Map.of(
                  "output_types",
                  declared(node.results()),
                  "output_shapes",
                  shapes(node.results())));
      case ZEROS_LIKE -> write("ZerosLike");
      case ADD -> write("AddN", inputs, Map.of("T", dtype(0), "N", 2));
    };
  }

  private Output elementShape(ListOp op) {
    Shape shape = Protos.shapeOf(op.element());
    return shape.hasRank()
        ? int32(Arrays.stream(shape.toArray()).mapToObj(Math::toIntExact).toList())
        : int32(-1);
  }

  @Override
  public List<Output> check(Check op) {
    return write("Assert", inputs, Map.of("T", dtypes(inputs.subList(1, inputs.size()))));
  }

  @Override
  public List<Output> conditional(Conditional op) {
    Map<String, Object> attributes =
        new HashMap<>(
            Map.of(
                "Tin",
                dtypes(inputs.subList(1, inputs.size())),
                "Tout",
                declared(node.results()),
                "output_shapes",
                shapes(node.results()),
                LOWER,
                true));
    if (op instanceof If branch) {
      attributes.put("Tcond", dtype(0));
      attributes.put("then_branch", exporter.region("then", branch.whenTrue()));
      attributes.put("else_branch", exporter.region("else", branch.whenFalse()));
    } else {
      attributes.put(
          "branches",
          op.regions().stream().map(region -> exporter.region("case", region)).toList());
    }
    return write(
        (op.isStateful() ? "" : "Stateless") + (op instanceof If ? "If" : "Case"),
        inputs,
        attributes);
  }

  @Override
  public List<Output> loop(While op) {
    // TensorFlow's loops have no invariants: the body must hand them back.
    List<Value> parameters = op.body().parameters();
    List<Value> results =
        Stream.concat(op.body().results().stream(), parameters.stream().skip(op.stateSize()))
            .toList();
    return write(
        op.isStateful() ? "While" : "StatelessWhile",
        inputs,
        Map.of(
            "T",
            dtypes(inputs),
            "output_shapes",
            shapes(parameters),
            LOWER,
            true,
            "parallel_iterations",
            op.isStateful() ? 1 : PARALLEL_ITERATIONS,
            "cond",
            exporter.region("condition", op.condition()),
            "body",
            exporter.region("body", new Graph(parameters, op.body().nodes(), results))));
  }

  @Override
  public List<Output> call(Call op) {

    Map<String, Object> attributes =
        new HashMap<>(
            Map.of(
                "Tin",
                dtypes(inputs),
                "Tout",
                declared(node.results()),
                "f",
                exporter.region("callee", op.callee())));
    Stream.ofNullable(op.gradient())
        .forEach(
            gradient ->
                attributes.put(ControlRules.GRADIENT, exporter.region("gradient", gradient)));
    return write(
        op.isStateful() ? "StatefulPartitionedCall" : "PartitionedCall", inputs, attributes);
  }

  @Override
  public List<Output> composite(Composite op) {
    return write(op.tensorFlowName());
  }

  @Override
  public List<Output> opaque(Opaque op) {
    if (op.kernel() instanceof FourierKernel) {
      return fourier();
    }
    if (op.kernel() instanceof LinalgKernel kernel) {
      return write(op.type(), inputs, LinalgRules.attributesOf(kernel));
    }
    if (op.kernel() instanceof ExportableKernel kernel) {
      String name = exporter.add(node, op.type(), inputs, Map.copyOf(kernel.attributes()), true);
      return IntStream.range(0, node.results().size())
          .mapToObj(
              i ->
                  new Output(
                      name + ":" + kernel.outputName(op.type(), i),
                      Protos.dataTypeOf(node.results().get(i).type())))
          .toList();
    }
    throw node.site().locate(unimplemented("%s has no form in a FunctionDef.", op.type()));
  }

  /** TensorFlow's op takes and gives complex numbers. */
  private List<Output> fourier() {
    DataType complex =
        dtype(0) == DataType.DT_FLOAT ? DataType.DT_COMPLEX64 : DataType.DT_COMPLEX128;
    Output joined =
        output(
            exporter.add(node, "Complex", inputs, Map.of("T", dtype(0), "Tout", complex), false),
            "Complex",
            0,
            complex);
    Output result =
        output(
            exporter.add(node, "FFT", List.of(joined), Map.of("Tcomplex", complex), true),
            "FFT",
            0,
            complex);
    return Stream.of("Real", "Imag")
        .map(
            part ->
                helper(
                    part,
                    Protos.decode(dtype(0)),
                    List.of(result),
                    Map.of("T", complex, "Tout", dtype(0))))
        .toList();
  }
}
