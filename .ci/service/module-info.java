open module service {
  requires dev.pantograph.onnx;
  requires dev.pantograph.savedmodel;
}
