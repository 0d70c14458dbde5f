package dev.pantograph.cluster.internal;

import static dev.pantograph.graph.internal.Errors.require;

import com.google.protobuf.MessageLite;
import dev.pantograph.graph.PantographException;
import dev.pantograph.graph.PantographException.Code;
import dev.pantograph.graph.internal.Cancellation;
import dev.pantograph.runtime.internal.execution.Futures;
import io.grpc.CallOptions;
import io.grpc.ClientCall;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.netty.shaded.io.grpc.netty.NettyChannelBuilder;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.StreamObserver;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A channel to one server. No call is ever sent twice, and every failure names the task. */
public final class Endpoint implements AutoCloseable {
  /** A transfer of a few layers' weights does not wait for the receiver to ask for more. */
  private static final int WINDOW_BYTES = 32 << 20;

  private static final Pattern ADDRESS =
      Pattern.compile("(?:\\[([0-9a-fA-F:.]+)\\]|([\\w.-]+)):(\\d{1,5})");

  final TaskId task;
  final String address;
  private final ManagedChannel channel;

  Endpoint(TaskId task, String address) {
    this.task = task;
    this.address = address;
    InetSocketAddress parsed = parse(address);
    channel =
        NettyChannelBuilder.forAddress(
                parsed.getHostString(), parsed.getPort(), InsecureChannelCredentials.create())
            .proxyDetector(target -> null)
            .disableServiceConfigLookUp()
            .disableRetry()
            .directExecutor()
            .maxInboundMessageSize(Integer.MAX_VALUE)
            .maxInboundMetadataSize(1 << 20)
            .flowControlWindow(WINDOW_BYTES)
            .build();
  }

  /** Resolves nothing. */
  public static InetSocketAddress parse(String address) {
    Matcher parts = ADDRESS.matcher(address);
    require(
        parts.matches()
            && Integer.parseInt(parts.group(3)) > 0
            && Integer.parseInt(parts.group(3)) < 1 << 16,
        "'%s' is not an address of the form host:port.",
        address);
    return InetSocketAddress.createUnresolved(
        Objects.requireNonNullElse(parts.group(1), parts.group(2)),
        Integer.parseInt(parts.group(3)));
  }

  /**
   * Waits for the reply. A cancellation or an interrupt ends the wait and the call. A deadline of
   * zero is none.
   */
  <R> R call(MethodDescriptor<MessageLite, R> method, MessageLite request, Duration deadline) {
    CompletableFuture<R> reply = start(method, request, deadline);
    try {
      Cancellation.current().await(reply);
      return Futures.join(reply);
    } finally {
      reply.cancel(false);
    }
  }

  <R> CompletableFuture<R> start(
      MethodDescriptor<MessageLite, R> method, MessageLite request, Duration deadline) {
    ClientCall<MessageLite, R> call =
        channel.newCall(
            method,
            deadline.isZero()
                ? CallOptions.DEFAULT
                : CallOptions.DEFAULT.withDeadlineAfter(
                    TimeUnit.NANOSECONDS.convert(deadline), TimeUnit.NANOSECONDS));
    CompletableFuture<R> reply =
        new CompletableFuture<>() {
          @Override
          public boolean cancel(boolean interrupt) {
            if (!isDone()) {
              call.cancel("the caller gave up", null);
            }
            return super.cancel(interrupt);
          }
        };
    ClientCalls.asyncUnaryCall(
        call,
        request,
        new StreamObserver<>() {
          private @Nullable R value;

          @Override
          public void onNext(R next) {
            value = next;
          }

          @Override
          public void onError(Throwable failure) {
            reply.completeExceptionally(translate(Status.fromThrowable(failure), deadline));
          }

          @Override
          public void onCompleted() {
            if (value == null) {
              onError(Status.INTERNAL.withDescription("it sent no reply").asException());
            } else {
              reply.complete(value);
            }
          }
        });
    return reply;
  }

  private PantographException translate(Status status, Duration deadline) {
    Throwable cause = status.getCause();
    String detail =
        Objects.requireNonNullElse(status.getDescription(), "")
            + (cause == null || cause.getMessage() == null ? "" : ": " + cause.getMessage());
    if (detail.contains("Unable to find a context_id")) {
      return failure(
          Code.UNAVAILABLE,
          "it has restarted, or gave this context up, and its tensors and variables are gone."
              + " Update the cluster.");
    }
    if (detail.startsWith("CallOptions deadline exceeded")) {
      return failure(
          Code.DEADLINE_EXCEEDED, "it did not answer within " + deadline.toMillis() + " ms.");
    }
    return failure(codeOf(status), detail);
  }

  /** gRPC says UNKNOWN if the connection closes just as a call is being written to it. */
  static Code codeOf(Status status) {
    return status.getCode() == Status.Code.UNKNOWN && status.getCause() instanceof IOException
        ? Code.UNAVAILABLE
        : Code.valueOf(status.getCode().name());
  }

  PantographException failure(Code code, String message) {
    return new PantographException(code, this + ": " + message);
  }

  /** Tries a lost connection again at once, rather than after gRPC's growing pause. */
  void reconnect() {
    channel.resetConnectBackoff();
  }

  /** Calls that are under way may finish. */
  @Override
  public void close() {
    channel.shutdown();
  }

  /** Fails them too. */
  void abort() {
    channel.shutdownNow();
  }

  @Override
  public String toString() {
    return task + " at " + address;
  }
}
