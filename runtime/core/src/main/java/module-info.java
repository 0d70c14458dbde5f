/** Contexts and the CPU back end. */
module dev.pantograph.runtime {
  requires transitive dev.pantograph.tracing;
  requires dev.pantograph.compiler;
  requires jdk.management;
  requires static jdk.jfr;
  requires org.objectweb.asm.commons;

  exports dev.pantograph.runtime;
  exports dev.pantograph.runtime.internal.context to
      dev.pantograph.onnx,
      dev.pantograph.savedmodel,
      dev.pantograph.spark,
      dev.pantograph.spring;
  exports dev.pantograph.runtime.internal.device to
      dev.pantograph.cluster,
      dev.pantograph.draw,
      dev.pantograph.gpu,
      dev.pantograph.opencl,
      dev.pantograph.spark;
  exports dev.pantograph.runtime.internal.routing to
      dev.pantograph.cluster,
      dev.pantograph.draw;
  exports dev.pantograph.runtime.internal.execution to
      dev.pantograph.cluster;
  exports dev.pantograph.runtime.internal.placement to
      dev.pantograph.cluster,
      dev.pantograph.draw;

  uses dev.pantograph.runtime.internal.device.DeviceProvider;

  provides dev.pantograph.tracing.internal.dispatch.Dispatcher with
      dev.pantograph.runtime.internal.context.DefaultDispatcher;
}
