package service;

import dev.pantograph.onnx.OnnxModel;
import dev.pantograph.runtime.Context;
import dev.pantograph.runtime.Numpy;
import dev.pantograph.savedmodel.SavedModel;
import java.nio.file.Path;

/** Calls two of the tests' models, and prints the names of their results. */
public class Service {
  public static void main(String[] arguments) {
    Path models = Path.of(arguments[0]);
    try (Context context = Context.create()) {
      System.out.println(
          SavedModel.load(context, models.resolve("models/examples_and_vocabulary"))
              .signature("serving_default")
              .call(Numpy.readAll(models.resolve("models/examples_and_vocabulary.in.npz")))
              .keySet());
      OnnxModel model = OnnxModel.load(context, models.resolve("onnx/convolutions.onnx"));
      System.out.println(
          model.call(Numpy.readAll(models.resolve("onnx/convolutions.in.npz"))).keySet());
    }
  }
}
