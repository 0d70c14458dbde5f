package dev.pantograph.graph.internal.importing;

import static dev.pantograph.graph.internal.Errors.require;

import dev.pantograph.graph.Shape;
import dev.pantograph.graph.internal.formula.Layouts;
import dev.pantograph.graph.internal.fourier.ComplexExpr;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.ir.Node;
import dev.pantograph.graph.internal.ir.Value;
import dev.pantograph.graph.internal.op.Concat;
import dev.pantograph.graph.internal.op.Gather;
import dev.pantograph.graph.internal.wire.Protos;
import dev.pantograph.proto.DataType;
import dev.pantograph.proto.TensorProto;
import java.util.List;

/**
 * The IR has no complex dtype. While a function is imported, a complex tensor is a floating-point
 * one with a first axis of two: the real parts, then the imaginary ones.
 */
final class ComplexValues {
  private ComplexValues() {}

  static Expr join(ComplexExpr x) {
    return Layouts.stack(List.of(x.real(), x.imag()), 0);
  }

  static ComplexExpr split(Expr x) {
    require(
        x.dtype().isFloating() && x.rank() > 0 && x.shape().isKnown(0) && x.shape().dim(0) == 2,
        "expected complex numbers, but got %s.",
        x.type());
    // What was just joined is taken as it was, so that no copy is made of it.
    Node joined = x.operand() instanceof Value value ? value.node() : null;
    List<Expr> parts =
        joined != null && joined.op().equals(new Concat(0)) && joined.inputs().size() == 2
            ? x.emitter().wrap(joined.inputs()).stream()
                .map(part -> Layouts.squeeze(part, 0))
                .toList()
            : Layouts.unstack(x, 0, 2);
    return new ComplexExpr(parts.get(0), parts.get(1));
  }

  /** A constant's two parts alternate. */
  static ComplexExpr constant(Emitter emitter, TensorProto proto) {
    boolean single = proto.getDtype() == DataType.DT_COMPLEX64;
    TensorProto.Builder pairs = proto.toBuilder().setDtype(Protos.partOf(proto.getDtype()));
    Shape shape = Protos.decode(proto.getTensorShape());
    int listed = (single ? proto.getScomplexValCount() : proto.getDcomplexValCount()) / 2;
    if (listed > 0) {
      pairs.addAllFloatVal(proto.getScomplexValList()).addAllDoubleVal(proto.getDcomplexValList());
    }
    pairs.setTensorShape(Protos.encode(Shape.of(listed > 0 ? listed : shape.elementCount(), 2)));
    Expr rows = emitter.wrap(Protos.decode(pairs.build()));
    // A list that ends early repeats its last entry.
    Expr all =
        listed == 0
            ? rows
            : rows.apply(
                new Gather(0, 0),
                Layouts.positions(rows.index(shape.elementCount())).min(rows.index(listed - 1)));
    List<Expr> parts = Layouts.unstack(all, 1, 2);
    return new ComplexExpr(parts.get(0), parts.get(1)).map(part -> part.reshape(shape.toArray()));
  }
}
