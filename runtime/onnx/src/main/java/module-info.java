/** ONNX models. */
module dev.pantograph.onnx {
  requires transitive dev.pantograph.runtime;

  exports dev.pantograph.onnx;
  exports dev.pantograph.onnx.internal.wire to
      com.google.protobuf;
}
