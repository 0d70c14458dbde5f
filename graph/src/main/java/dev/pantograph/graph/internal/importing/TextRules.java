package dev.pantograph.graph.internal.importing;

import static dev.pantograph.graph.internal.Errors.require;
import static java.util.stream.Collectors.joining;

import com.google.protobuf.ByteString;
import dev.pantograph.graph.DType;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.internal.Errors;
import dev.pantograph.graph.internal.interpreter.Interpreter;
import dev.pantograph.graph.internal.ir.Emitter;
import dev.pantograph.graph.internal.ir.Expr;
import dev.pantograph.graph.internal.op.Compare;
import dev.pantograph.graph.internal.op.Opaque;
import dev.pantograph.graph.internal.value.Datum;
import dev.pantograph.graph.internal.value.HostArray;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.graph.internal.wire.Protos;
import dev.pantograph.proto.AttrValue;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Import rules for adding, formatting and printing strings. Tensors print as they do in Java. */
public final class TextRules {
  private TextRules() {}

  static void addTo(ImportRules rules) {
    rules.single(
        "Add AddV2",
        2,
        "z",
        node ->
            node.inputs().stream().allMatch(x -> x.dtype() == DType.STRING)
                ? joined(node)
                : node.input(0).add(node.input(1)));
    rules.multiple(
        "StringFormat",
        ImportRule.atLeast(0),
        "output",
        node ->
            format(
                node.emitter(),
                node.text("template", "%s"),
                node.text("placeholder", "%s"),
                node.inputs()));
    rules.effect(
        "PrintV2",
        1,
        "",
        node ->
            node.emitter()
                .apply(
                    new Opaque(
                        node.type(),
                        new Print(node.text("output_stream", "stderr"), node.text("end", "\n"))),
                    node.inputs()));
  }

  private static Expr joined(ImportedNode node) {
    Function<List<? extends Operand>, TensorType> typeOf =
        in -> ((TensorType) Compare.EQ.infer(in).get(0)).with(DType.STRING);
    return node.onHost(
            List.of(typeOf.apply(Expr.operands(node.inputs()))),
            false,
            in -> {
              HostArray out = HostArray.zeros(typeOf.apply(in));
              List<HostArray> sides =
                  Interpreter.EMITTER.wrap(in).stream()
                      .map(
                          side ->
                              (HostArray)
                                  side.broadcastTo(side.indices(out.shape().toArray())).operand())
                      .toList();
              Arrays.setAll(
                  (byte[][]) out.storage(),
                  i ->
                      ByteString.copyFrom(sides.get(0).getBytes(i))
                          .concat(ByteString.copyFrom(sides.get(1).getBytes(i)))
                          .toByteArray());
              return List.of(out);
            })
        .get(0);
  }

  /** Prints words, with the next tensor in place of each null. */
  public static List<Expr> print(
      Emitter emitter, List<@Nullable String> words, List<Expr> tensors) {
    String placeholder =
        Stream.iterate(0, i -> i + 1)
            .map(i -> "{" + i + "}")
            .filter(mark -> !words.toString().contains(mark))
            .findFirst()
            .orElseThrow();
    String template =
        words.stream().map(word -> word == null ? placeholder : word).collect(joining(" "));
    return emitter.apply(
        new Opaque("PrintV2", new Print("stdout", "\n")),
        format(emitter, template, placeholder, tensors));
  }

  private static List<Expr> format(
      Emitter emitter, String template, String placeholder, List<Expr> tensors) {
    require(
        !placeholder.isEmpty()
            && template.split(Pattern.quote(placeholder), -1).length == tensors.size() + 1,
        "the template '%s' does not have %d placeholders.",
        template,
        tensors.size());
    return emitter.apply(
        new Opaque(
            "StringFormat",
            new Format(template, placeholder, tensors.stream().map(Expr::dtype).toList())),
        tensors);
  }

  private record Format(String template, String placeholder, List<DType> dtypes)
      implements ExportableKernel {
    @Override
    public List<ValueType> infer(List<? extends Operand> inputs) {
      return List.of(TensorType.of(DType.STRING));
    }

    @Override
    public List<Datum> run(List<Datum> inputs) {
      Iterator<Datum> values = inputs.iterator();
      return List.of(
          HostArray.text(
              Pattern.compile(placeholder, Pattern.LITERAL)
                  .matcher(template)
                  .replaceAll(
                      match -> Matcher.quoteReplacement(((HostArray) values.next()).toText()))));
    }

    @Override
    public Map<String, AttrValue> attributes() {
      return Map.of(
          "T",
          Protos.attribute(dtypes),
          "template",
          Protos.attribute(template),
          "placeholder",
          Protos.attribute(placeholder));
    }
  }

  /** TensorFlow can also print to a file, which a function from elsewhere must not make us do. */
  private record Print(String stream, String end) implements ExportableKernel {
    Print {
      if (stream.startsWith("file:")) {
        throw Errors.of(Code.PERMISSION_DENIED, "PrintV2 may not write to a file.");
      }
    }

    @Override
    public List<ValueType> infer(List<? extends Operand> inputs) {
      require(
          inputs.get(0).type().isCompatibleWith(TensorType.of(DType.STRING)),
          "PrintV2 takes a string, not %s.",
          inputs.get(0).type());
      return List.of();
    }

    @Override
    public List<Datum> run(List<Datum> inputs) {
      (stream.equals("stdout") ? System.out : System.err)
          .print(((HostArray) inputs.get(0)).toText() + end);
      return List.of();
    }

    @Override
    public boolean isStateful() {
      return true;
    }

    @Override
    public Map<String, AttrValue> attributes() {
      return Map.of("output_stream", Protos.attribute(stream), "end", Protos.attribute(end));
    }
  }
}
