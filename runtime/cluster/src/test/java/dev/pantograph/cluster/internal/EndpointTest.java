package dev.pantograph.cluster.internal;

import static org.assertj.core.api.Assertions.assertThat;

import dev.pantograph.graph.PantographException.Code;
import io.grpc.Status;
import java.nio.channels.ClosedChannelException;
import org.junit.jupiter.api.Test;

/** The codes of failed calls. */
class EndpointTest {
  @Test
  void aConnectionThatClosesDuringACallIsALostServer() {
    assertThat(Endpoint.codeOf(Status.UNKNOWN.withCause(new ClosedChannelException())))
        .isEqualTo(Code.UNAVAILABLE);
  }

  @Test
  void aServersOwnCodeStays() {
    assertThat(Endpoint.codeOf(Status.UNKNOWN.withDescription("an op failed")))
        .isEqualTo(Code.UNKNOWN);
    assertThat(Endpoint.codeOf(Status.NOT_FOUND)).isEqualTo(Code.NOT_FOUND);
  }
}
