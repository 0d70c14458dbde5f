package dev.pantograph.graph;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class DeviceNameTest {
  @ParameterizedTest
  @CsvSource({
    "/job:foo_bar/replica:1/task:2/gpu:3, /job:foo_bar/replica:1/task:2/device:GPU:3",
    "/job:*/replica:4/gpu:*, /replica:4/device:GPU:*",
    "/job:*/device:GPU/replica:4, /replica:4/device:GPU:*",
    "/job:foo/cpu:1/task:2/replica:1, /job:foo/replica:1/task:2/device:CPU:1",
    "/device:myDev:13, /device:myDev:13",
    "CPU:10, /device:CPU:10",
    "/, ''",
    "'', ''"
  })
  void namesParseAndPrint(String name, String printed) {
    assertThat(DeviceName.parse(name)).hasToString(printed).isEqualTo(DeviceName.parse(printed));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "foobar",
        "/job:123",
        "/replica:-1",
        "/task:-2",
        "/gpu:",
        "/bar:3",
        "/gpu:3/extra",
        "cpu:abc",
        "abc:",
        "abc"
      })
  void theseDoNotParse(String name) {
    assertThatThrownBy(() -> DeviceName.parse(name))
        .isInstanceOf(PantographException.class)
        .hasMessageContaining("'" + name + "'");
  }

  @ParameterizedTest
  @CsvSource({
    "/gpu:*, /job:w/task:2/gpu:3, true",
    "/job:w/task:2/gpu:3, /gpu:*, false",
    "/gpu:2, /gpu:1, false"
  })
  void aPatternMatchesWhatHasItsFields(String pattern, String name, boolean matches) {
    assertThat(DeviceName.parse(pattern).matches(DeviceName.parse(name))).isEqualTo(matches);
  }

  @Test
  void mergingKeepsTheFieldsOfBoth() {
    for (String[] row :
        new String[][] {
          {"/job:foo", "/task:7", "/job:foo/task:7"}, {"/gpu:1", "/gpu:*", "/gpu:1"}
        }) {
      assertThat(DeviceName.parse(row[0]).merge(DeviceName.parse(row[1])))
          .isEqualTo(DeviceName.parse(row[2]));
      assertThat(DeviceName.parse(row[1]).merge(DeviceName.parse(row[0])))
          .isEqualTo(DeviceName.parse(row[2]));
    }
  }

  @ParameterizedTest
  @CsvSource({
    "/job:a, /job:b, job",
    "/replica:0, /replica:1, replica",
    "/task:0, /task:1, task",
    "/gpu:*, /cpu:*, type",
    "/gpu:0, /gpu:1, id"
  })
  void aClashNamesItsField(String a, String b, String field) {
    assertThatThrownBy(() -> DeviceName.parse(a).merge(DeviceName.parse(b)))
        .hasMessageContaining("their " + field)
        .isInstanceOfSatisfying(
            PantographException.class,
            failure ->
                assertThat(failure.code()).isEqualTo(PantographException.Code.INVALID_ARGUMENT));
  }

  @Test
  void softMergingOpensWhatClashes() {
    assertThat(DeviceName.parse("/gpu:*").softMerge(DeviceName.parse("/cpu:1")))
        .isEqualTo(DeviceName.any());
    assertThat(DeviceName.parse("/gpu:1").softMerge(DeviceName.parse("/gpu:2")))
        .isEqualTo(DeviceName.parse("/gpu:*"));
  }
}
