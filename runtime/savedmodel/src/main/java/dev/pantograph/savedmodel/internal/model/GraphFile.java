package dev.pantograph.savedmodel.internal.model;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Message;
import com.google.protobuf.TextFormat;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.internal.FileAccess;
import dev.pantograph.proto.internal.GraphDef;
import dev.pantograph.proto.internal.MetaGraphDef;
import dev.pantograph.proto.internal.SavedModelDef;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.function.Supplier;
import java.util.logging.Filter;
import java.util.logging.Logger;
import java.util.regex.Pattern;

/** Parses {@code saved_model.pb} or a GraphDef, or the text form of either. */
final class GraphFile {
  /** A quoted string, which stays, or the dtype of a reference, which our enum lacks. */
  private static final Pattern REFERENCE =
      Pattern.compile("\"(?:[^\"\\\\]++|\\\\.)*+\"|(DT_[A-Z0-9]++)_REF\\b");

  private GraphFile() {}

  /** The graph for serving, or else the first that has signatures. */
  static MetaGraphDef read(Path file, boolean text) throws IOException {
    try (InputStream in = FileAccess.streamOf(file)) {
      return (text
              ? parseText(in, SavedModelDef.newBuilder()).build()
              : SavedModelDef.parseFrom(in))
          .getMetaGraphsList().stream()
              .filter(each -> each.getSignatureDefCount() > 0)
              .min(
                  Comparator.comparing(
                      each -> !each.getMetaInfoDef().getTagsList().equals(List.of("serve"))))
              .orElseThrow(() -> new EOFException("it has no graph with signatures"));
    } catch (InvalidProtocolBufferException | TextFormat.ParseException e) {
      throw new EOFException(e.getMessage());
    }
  }

  /** A file whose name ends in {@code txt} has the text form. */
  static GraphDef readFrozen(Path file) throws IOException {
    try (InputStream in = FileAccess.streamOf(file)) {
      GraphDef graph =
          file.toString().toLowerCase(Locale.ROOT).endsWith("txt")
              ? parseText(in, GraphDef.newBuilder()).build()
              : GraphDef.parseFrom(in);
      if (graph.getNodeList().stream().allMatch(node -> node.getOp().isEmpty())) {
        throw new EOFException("it is not a GraphDef, or has no nodes");
      }
      return graph;
    } catch (InvalidProtocolBufferException | TextFormat.ParseException e) {
      throw new EOFException(e.getMessage());
    }
  }

  /** A graph that parses but does not hang together is corrupt too. */
  static <T> T within(Path file, Supplier<T> step) {
    try {
      return step.get();
    } catch (PantographException failure) {
      throw failure.code() == Code.INVALID_ARGUMENT || failure.code() == Code.DATA_LOSS
          ? new PantographException(Code.DATA_LOSS, file + ": " + failure.getMessage(), failure)
          : failure;
    }
  }

  /**
   * Our messages leave out much that only Python needs, of which the parser would warn field by
   * field.
   */
  private static synchronized <B extends Message.Builder> B parseText(InputStream in, B model)
      throws IOException {
    String text = new String(in.readAllBytes(), UTF_8);
    Logger warnings = Logger.getLogger(TextFormat.class.getName());
    Filter before = warnings.getFilter();
    Thread parsing = Thread.currentThread();
    warnings.setFilter(
        entry -> Thread.currentThread() != parsing && (before == null || before.isLoggable(entry)));
    try {
      TextFormat.Parser.newBuilder()
          .setAllowUnknownFields(true)
          .build()
          .merge(
              REFERENCE.matcher(text).replaceAll(match -> match.group(1) == null ? "$0" : "$1"),
              model);
    } catch (StackOverflowError deep) {
      throw new TextFormat.ParseException("its messages nest too deeply");
    } finally {
      warnings.setFilter(before);
    }
    return model;
  }
}
