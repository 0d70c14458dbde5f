package dev.pantograph.graph.internal.importing;

import static dev.pantograph.graph.internal.Errors.invalidArgument;
import static dev.pantograph.graph.internal.Errors.require;
import static dev.pantograph.graph.internal.Errors.unimplemented;

import dev.pantograph.graph.DType;
import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Opaque;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.graph.internal.wire.Protos;
import dev.pantograph.proto.AttrValue;
import dev.pantograph.proto.DataType;
import dev.pantograph.proto.NameAttrList;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;

/**
 * A node as an import rule sees it. A rule states an attribute's default where it reads the
 * attribute.
 */
public record ImportedNode(
    Importer importer,
    Emitter emitter,
    String type,
    Map<String, AttrValue> attributes,
    List<Expr> inputs) {
  /** Emits the node as an opaque op on the host, with results of these types. */
  public List<Expr> onHost(
      List<? extends ValueType> results, boolean stateful, UnaryOperator<List<Datum>> body) {
    return emitter.apply(
        new Opaque(type, new HostKernel(attributes, List.copyOf(results), stateful, body)), inputs);
  }

  public List<DType> dtypes(String name) {
    return has(name)
        ? attribute(name, AttrValue.ValueCase.LIST).getList().getTypeList().stream()
            .map(Protos::decode)
            .toList()
        : List.of();
  }

  public Expr input(int index) {
    return inputs.get(index);
  }

  /** The node on other inputs. */
  ImportedNode with(List<Expr> others) {
    return new ImportedNode(importer, emitter, type, attributes, others);
  }

  public List<Expr> inputsFrom(int index) {
    return inputs.subList(index, inputs.size());
  }

  /** An integer input, widened to the int64 in which sizes are computed. */
  public Expr sizes(int index) {
    require(
        input(index).dtype().isInteger(),
        "input %d of %s must be integers, not %s.",
        index,
        type,
        input(index).type());
    return input(index).cast(DType.INT64);
  }

  /**
   * An integer input that decides the rank or the axes of the result, and so cannot wait until run
   * time.
   */
  public long[] constants(int index) {
    HostArray constant = input(index).operand().constant();
    if (constant == null) {
      throw unimplemented(
          "%s is supported only when input %d is a constant or follows from shapes.", type, index);
    }
    return constant.toLongs();
  }

  public long constant(int index) {
    long[] values = constants(index);
    require(values.length == 1, "input %d of %s must be a scalar.", index, type);
    return values[0];
  }

  public AttrValue attribute(String name, AttrValue.ValueCase kind) {
    AttrValue value = attributes.get(name);
    if (value == null) {
      throw invalidArgument("%s needs the attribute '%s'.", type, name);
    }
    require(
        value.getValueCase() == kind,
        "the attribute '%s' of %s must be of kind %s, not %s.",
        name,
        type,
        kind,
        value.getValueCase());
    return value;
  }

  public boolean has(String name) {
    return attributes.containsKey(name);
  }

  public boolean flag(String name, boolean otherwise) {
    return has(name) ? attribute(name, AttrValue.ValueCase.B).getB() : otherwise;
  }

  public long integer(String name) {
    return attribute(name, AttrValue.ValueCase.I).getI();
  }

  public long integer(String name, long otherwise) {
    return has(name) ? integer(name) : otherwise;
  }

  public float real(String name, float otherwise) {
    return has(name) ? attribute(name, AttrValue.ValueCase.F).getF() : otherwise;
  }

  public String text(String name, String otherwise) {
    return has(name) ? attribute(name, AttrValue.ValueCase.S).getS().toStringUtf8() : otherwise;
  }

  public long[] integers(String name, long... otherwise) {
    return has(name)
        ? attribute(name, AttrValue.ValueCase.LIST).getList().getIList().stream()
            .mapToLong(Long::longValue)
            .toArray()
        : otherwise;
  }

  /** Unknown if the attribute is missing. */
  public Shape shape(String name) {
    return has(name)
        ? Protos.decode(attribute(name, AttrValue.ValueCase.SHAPE).getShape())
        : Shape.unknown();
  }

  DataType dataType(String name) {
    return attribute(name, AttrValue.ValueCase.TYPE).getType();
  }

  public DType dtype(String name) {
    return Protos.decode(dataType(name));
  }

  public DType dtype(String name, DType otherwise) {
    return has(name) ? dtype(name) : otherwise;
  }

  NameAttrList function(String name) {
    return attribute(name, AttrValue.ValueCase.FUNC).getFunc();
  }
}
