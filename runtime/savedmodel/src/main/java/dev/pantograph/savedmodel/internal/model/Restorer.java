package dev.pantograph.savedmodel.internal.model;

import static dev.pantograph.graph.internal.Errors.invalidArgument;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.internal.build.Region;
import dev.pantograph.graph.internal.formula.Numerics;
import dev.pantograph.graph.internal.importing.Definition;
import dev.pantograph.graph.internal.importing.HostKernel;
import dev.pantograph.graph.internal.importing.ImportRule;
import dev.pantograph.graph.internal.importing.ImportedNode;
import dev.pantograph.graph.internal.importing.Importer;
import dev.pantograph.graph.internal.importing.Library;
import dev.pantograph.graph.internal.interpreter.Interpreter;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Graph;
import dev.pantograph.graph.internal.op.Opaque;
import dev.pantograph.graph.internal.op.VariableOp;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.wire.Protos;
import dev.pantograph.proto.AttrValue;
import dev.pantograph.proto.FunctionDef;
import dev.pantograph.proto.NodeDef;
import dev.pantograph.savedmodel.internal.bundle.BundleReader;
import dev.pantograph.savedmodel.internal.bundle.TensorSlice;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Runs a model's own function for reading its checkpoint, as far as the variables that are wanted
 * need it.
 */
final class Restorer implements Library.Source {
  private final MetaGraph meta;
  private final Library.Source library;
  private final BundleReader bundle;

  Restorer(MetaGraph meta, Library.Source library, BundleReader bundle) {
    this.meta = meta;
    this.library = library;
    this.bundle = bundle;
  }

  /** What is not wanted is checked, but not kept. */
  void run(Definition restore, List<Datum> arguments, Set<Datum> wanted) {
    Graph whole =
        meta.inGraphFile(
            () ->
                Importer.lower(
                    Library.link(withoutUnsupportedWrites(restore), this),
                    Operand.typesOf(arguments)));
    Region pruned =
        Region.build(
            List.of(),
            (emitter, none) -> {
              Emitter skipping =
                  (op, inputs, site) ->
                      op == VariableOp.ASSIGN && !wanted.contains(inputs.get(0))
                          ? List.of()
                          : emitter.emit(op, inputs, site);
              return skipping.inline(whole, skipping.wrap(arguments));
            });
    Interpreter.run(pruned.graph(), pruned.captures().stream().map(Datum.class::cast).toList());
    bundle.verifyUnread();
  }

  @Override
  public @Nullable Definition find(String name) {
    Definition function = library.find(name);
    return function == null ? null : withoutUnsupportedWrites(function);
  }

  /** With such a write goes all that only it needs. */
  private static Definition withoutUnsupportedWrites(Definition function) {
    FunctionDef.Builder changed = function.proto().toBuilder();
    for (NodeDef.Builder node : changed.getNodeDefBuilderList()) {
      AttrValue dtype =
          node.getAttrOrDefault(
              "dtype", node.getAttrOrDefault("T", AttrValue.getDefaultInstance()));
      if (node.getOp().equals("AssignVariableOp")
          && dtype.hasType()
          && !Protos.isSupported(dtype.getType())) {
        node.setOp("NoOp").clearInput().clearAttr();
      }
    }
    return new Definition(changed.build());
  }

  /** RestoreV2 reads the model's own checkpoint, whatever prefix it is given. */
  @Override
  public @Nullable ImportRule findOp(String type) {
    return type.equals("RestoreV2")
        ? ImportRule.flat(3, List.of("tensors"), false, this::restore)
        : library.findOp(type);
  }

  private List<Expr> restore(ImportedNode node) {
    HostArray names = node.input(1).operand().constant();
    HostArray slices = node.input(2).operand().constant();
    if (names == null
        || slices == null
        || names.dtype() != DType.STRING
        || !names.type().equals(slices.type())) {
      throw invalidArgument("RestoreV2 needs constant names and slices.");
    }
    return IntStream.range(0, names.size())
        .mapToObj(
            i ->
                read(
                    node,
                    new String(names.getBytes(i), UTF_8),
                    new String(slices.getBytes(i), UTF_8)))
        .toList();
  }

  private Expr read(ImportedNode node, String name, String spec) {
    if (!bundle.hasSupportedDType(name)) {
      return Numerics.zero(node.emitter(), DType.STRING);
    }
    TensorType whole = bundle.typeOf(name);
    TensorSlice slice = spec.isEmpty() ? null : TensorSlice.parse(spec);
    HostKernel kernel =
        new HostKernel(
            Map.of(),
            List.of(slice == null ? whole : slice.typeWithin(whole)),
            false,
            none -> List.of(slice == null ? bundle.read(name) : bundle.read(name, slice)));
    return node.emitter().apply(new Opaque(node.type(), kernel), List.of()).get(0);
  }
}
