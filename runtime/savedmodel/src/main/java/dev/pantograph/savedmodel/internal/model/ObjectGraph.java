package dev.pantograph.savedmodel.internal.model;

import static java.util.Objects.requireNonNull;

import com.google.protobuf.UnknownFieldSet;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.TensorSpec;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.wire.Protos;
import dev.pantograph.proto.DataType;
import dev.pantograph.proto.FunctionDef;
import dev.pantograph.savedmodel.internal.wire.ObjectProtos;
import dev.pantograph.savedmodel.internal.wire.ObjectProtos.Child;
import dev.pantograph.savedmodel.internal.wire.ObjectProtos.SavedObject;
import dev.pantograph.savedmodel.internal.wire.ObjectProtos.SavedObjects;
import dev.pantograph.savedmodel.internal.wire.ObjectProtos.StoredObjects;
import dev.pantograph.savedmodel.internal.wire.ObjectProtos.Structure;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * A model as Python rebuilds it: a root that has {@code signatures}, {@code variables}, {@code
 * trainable_variables} and {@code tables}.
 */
final class ObjectGraph {
  /** The key of {@link #stored} in the checkpoint. */
  static final String KEY = "_CHECKPOINTABLE_OBJECT_GRAPH";

  private static final int FIELD_OF_META_GRAPH = 7;
  private static final int ROOT = 0;

  private final SavedObjects.Builder objects = SavedObjects.newBuilder();
  private final Map<String, Integer> ids = new HashMap<>();
  private final int signatures;

  ObjectGraph(Collection<ModelState> state) {
    objects.addNodes(container("_generic_user_object"));
    signatures = add(ROOT, "signatures", container("signature_map"));
    int variables = add(ROOT, "variables", container("trackable_list_wrapper"));
    int trainable = add(ROOT, "trainable_variables", container("trackable_list_wrapper"));
    int tables = add(ROOT, "tables", container("trackable_list_wrapper"));
    for (ModelState each : state) {
      if (each instanceof ModelState.Weights weights) {
        TensorType type = weights.type();
        int id =
            add(
                variables,
                nextIndex(variables),
                SavedObject.newBuilder()
                    .setVariable(
                        SavedObject.Variable.newBuilder()
                            .setName(each.name())
                            .setDtype(Protos.encode(type.dtype()))
                            .setShape(Protos.encode(type.shape()))
                            .setTrainable(type.dtype().isFloating())));
        if (type.dtype().isFloating()) {
          link(trainable, nextIndex(trainable), id);
        }
        ids.put(each.name(), id);
      } else if (each instanceof ModelState.Table table) {
        int id =
            add(
                tables,
                nextIndex(tables),
                SavedObject.newBuilder().setResource(SavedObject.Resource.getDefaultInstance()));
        ids.put(each.name(), id);
        add(
            id,
            "_create_resource",
            callable(table.maker(), List.of(), List.of(), scalar(DataType.DT_RESOURCE)));
        add(
            id,
            "_initialize",
            callable(table.filler(), List.of(), List.of(table), scalar(DataType.DT_INT32)));
      }
    }
  }

  void addSignature(ServedFunction function, List<ModelState> state) {
    add(
        signatures,
        function.name(),
        callable(function.entry(), function.inputs(), state, dictionary(function.outputs())));
  }

  private static SavedObject.Builder container(String kind) {
    return SavedObject.newBuilder()
        .setUserObject(
            SavedObject.Container.newBuilder()
                .setIdentifier(kind)
                .setVersion(
                    SavedObject.Container.Version.newBuilder().setProducer(1).setMinConsumer(1)));
  }

  private String nextIndex(int list) {
    return Integer.toString(objects.getNodesOrBuilder(list).getChildrenCount());
  }

  private int add(int parent, String name, SavedObject.Builder object) {
    int id = objects.getNodesCount();
    objects.addNodes(object);
    link(parent, name, id);
    return id;
  }

  private void link(int parent, String name, int child) {
    objects
        .getNodesBuilder(parent)
        .addChildren(Child.newBuilder().setLocalName(name).setNodeId(child));
  }

  private SavedObject.Builder callable(
      FunctionDef function, List<TensorSpec> inputs, List<ModelState> state, Structure result) {
    String name = function.getSignature().getName();
    Structure arguments = tuple(tuple(), dictionary(inputs));
    objects.putConcreteFunctions(
        name,
        ObjectProtos.Function.newBuilder()
            .addAllBoundInputs(
                state.stream().map(each -> requireNonNull(ids.get(each.name()))).toList())
            .setCanonicalizedInputSignature(arguments)
            .setOutputSignature(result)
            .build());
    return SavedObject.newBuilder()
        .setBareConcreteFunction(
            SavedObject.Callable.newBuilder()
                .setConcreteFunctionName(name)
                .addAllArgumentKeywords(inputs.stream().map(TensorSpec::name).toList())
                .setAllowedPositionalArguments(inputs.size() == 1 ? 1 : 0));
  }

  private static Structure tuple(Structure... parts) {
    return Structure.newBuilder()
        .setTupleValue(Structure.Tuple.newBuilder().addAllValues(List.of(parts)))
        .build();
  }

  private static Structure dictionary(List<TensorSpec> specs) {
    Structure.Dictionary.Builder fields = Structure.Dictionary.newBuilder();
    specs.forEach(
        spec ->
            fields.putFields(
                spec.name(), tensor(spec.name(), Protos.encode(spec.dtype()), spec.shape())));
    return Structure.newBuilder().setDictValue(fields).build();
  }

  private static Structure scalar(DataType dtype) {
    return tensor("", dtype, Shape.of());
  }

  private static Structure tensor(String name, DataType dtype, Shape shape) {
    return Structure.newBuilder()
        .setTensorSpecValue(
            Structure.Spec.newBuilder()
                .setName(name)
                .setDtype(dtype)
                .setShape(Protos.encode(shape)))
        .build();
  }

  /**
   * What a MetaGraphDef holds of it. Ours does not declare the field, so that reading a model skips
   * it.
   */
  UnknownFieldSet asField() {
    return UnknownFieldSet.newBuilder()
        .addField(
            FIELD_OF_META_GRAPH,
            UnknownFieldSet.Field.newBuilder()
                .addLengthDelimited(objects.build().toByteString())
                .build())
        .build();
  }

  /** The same objects, each variable with its key. */
  HostArray stored() {
    StoredObjects.Builder stored = StoredObjects.newBuilder();
    for (SavedObject object : objects.getNodesList()) {
      StoredObjects.StoredObject.Builder node =
          stored.addNodesBuilder().addAllChildren(object.getChildrenList());
      if (object.hasVariable()) {
        node.addAttributesBuilder()
            .setName("VARIABLE_VALUE")
            .setCheckpointKey(ModelState.Weights.keyOf(object.getVariable().getName()));
      }
    }
    return HostArray.wrap(TensorType.of(DType.STRING), new byte[][] {stored.build().toByteArray()});
  }
}
