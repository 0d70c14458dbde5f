package dev.pantograph.cli;

import dev.pantograph.graph.DeviceName;
import dev.pantograph.graph.internal.value.Operand;
import dev.pantograph.graph.internal.value.TensorType;
import dev.pantograph.graph.internal.value.ValueType;
import dev.pantograph.graph.internal.wire.Signature;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.internal.placement.DeviceSet;
import dev.pantograph.runtime.internal.routing.Binding;
import dev.pantograph.tracing.Tensor;
import dev.pantograph.tracing.internal.dispatch.TensorHandle;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import picocli.CommandLine.Mixin;

/** The options of the commands that show a function without running it. */
final class ViewOptions {
  @Mixin private SourceOptions source = new SourceOptions();
  @Mixin private InputOptions inputs = new InputOptions();
  @Mixin private DeviceOptions devices = new DeviceOptions();

  SourceOptions.Source load() {
    return source.load(inputs::given);
  }

  /** Of the given inputs, or else the declared ones. Empty if a dtype or a rank is not declared. */
  Optional<List<ValueType>> types(SourceOptions.Source loaded) {
    Signature signature = loaded.function().signature();
    List<ValueType> types =
        inputs.isEmpty()
            ? Stream.concat(
                    IntStream.range(0, loaded.inputNames().size())
                        .mapToObj(signature::inputType)
                        .filter(
                            type ->
                                type != null
                                    && !(type instanceof TensorType tensor
                                        && !tensor.shape().hasRank())),
                    typesOf(loaded.state().get()).stream())
                .toList()
            : typesOf(inputs.read(loaded));
    return Optional.of(types).filter(all -> all.size() == signature.inputNames().size());
  }

  private static List<ValueType> typesOf(List<Tensor> tensors) {
    return Operand.typesOf(tensors.stream().map(TensorHandle::unread).toList());
  }

  /** Gives {@code view} the device that was asked for, and all that there are. */
  <T> T withDevices(SourceOptions.Source loaded, BiFunction<DeviceName, DeviceSet, T> view) {
    try (Context context =
        Context.builder()
            .cpuDevices(devices.cpuDevices(loaded))
            .softPlacement(devices.softPlacement())
            .build()) {
      return context.call(
          () ->
              view.apply(DeviceName.parse(devices.device()), Binding.current().router().devices()));
    }
  }
}
