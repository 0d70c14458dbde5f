/** The IR, its plain interpreter, and FunctionDef export and import. */
module dev.pantograph.graph {
  requires transitive dev.pantograph.proto;
  requires ejml.core;
  requires ejml.ddense;
  requires static transitive org.jspecify;

  uses dev.pantograph.graph.internal.importing.OpProvider;

  exports dev.pantograph.graph;
  exports dev.pantograph.graph.internal to
      dev.pantograph.onnx,
      dev.pantograph.compiler,
      dev.pantograph.gpu,
      dev.pantograph.cluster,
      dev.pantograph.draw,
      dev.pantograph.nd4j,
      dev.pantograph.opencl,
      dev.pantograph.runtime,
      dev.pantograph.savedmodel,
      dev.pantograph.spark,
      dev.pantograph.tracing;
  exports dev.pantograph.graph.internal.build to
      dev.pantograph.onnx,
      dev.pantograph.compiler,
      dev.pantograph.gpu,
      dev.pantograph.cluster,
      dev.pantograph.draw,
      dev.pantograph.runtime,
      dev.pantograph.savedmodel,
      dev.pantograph.tracing;
  exports dev.pantograph.graph.internal.exporting to
      dev.pantograph.onnx,
      dev.pantograph.cluster,
      dev.pantograph.draw,
      dev.pantograph.runtime,
      dev.pantograph.savedmodel,
      dev.pantograph.spark,
      dev.pantograph.tracing;
  exports dev.pantograph.graph.internal.formula to
      dev.pantograph.onnx,
      dev.pantograph.compiler,
      dev.pantograph.gpu,
      dev.pantograph.runtime,
      dev.pantograph.savedmodel,
      dev.pantograph.tracing;
  exports dev.pantograph.graph.internal.fourier to
      dev.pantograph.onnx,
      dev.pantograph.savedmodel,
      dev.pantograph.tracing;
  exports dev.pantograph.graph.internal.importing to
      dev.pantograph.onnx,
      dev.pantograph.cluster,
      dev.pantograph.draw,
      dev.pantograph.runtime,
      dev.pantograph.savedmodel,
      dev.pantograph.spark,
      dev.pantograph.tracing;
  exports dev.pantograph.graph.internal.interpreter to
      dev.pantograph.onnx,
      dev.pantograph.compiler,
      dev.pantograph.gpu,
      dev.pantograph.opencl,
      dev.pantograph.runtime,
      dev.pantograph.savedmodel,
      dev.pantograph.tracing;
  exports dev.pantograph.graph.internal.ir to
      dev.pantograph.onnx,
      dev.pantograph.compiler,
      dev.pantograph.gpu,
      dev.pantograph.cluster,
      dev.pantograph.draw,
      dev.pantograph.nd4j,
      dev.pantograph.opencl,
      dev.pantograph.runtime,
      dev.pantograph.savedmodel,
      dev.pantograph.spark,
      dev.pantograph.tracing;
  exports dev.pantograph.graph.internal.loops to
      dev.pantograph.compiler,
      dev.pantograph.onnx,
      dev.pantograph.savedmodel;
  exports dev.pantograph.graph.internal.op to
      dev.pantograph.onnx,
      dev.pantograph.compiler,
      dev.pantograph.gpu,
      dev.pantograph.cluster,
      dev.pantograph.draw,
      dev.pantograph.nd4j,
      dev.pantograph.opencl,
      dev.pantograph.runtime,
      dev.pantograph.savedmodel,
      dev.pantograph.spark,
      dev.pantograph.tracing;
  exports dev.pantograph.graph.internal.value to
      dev.pantograph.onnx,
      dev.pantograph.compiler,
      dev.pantograph.gpu,
      dev.pantograph.cluster,
      dev.pantograph.draw,
      dev.pantograph.nd4j,
      dev.pantograph.opencl,
      dev.pantograph.runtime,
      dev.pantograph.savedmodel,
      dev.pantograph.spark,
      dev.pantograph.tracing;
  exports dev.pantograph.graph.internal.wire to
      dev.pantograph.onnx,
      dev.pantograph.cluster,
      dev.pantograph.draw,
      dev.pantograph.nd4j,
      dev.pantograph.runtime,
      dev.pantograph.savedmodel,
      dev.pantograph.spark,
      dev.pantograph.tracing;
}
