/** Tensors, tracing and gradients: what a traced method is written in. */
module dev.pantograph.tracing {
  requires transitive dev.pantograph.graph;
  requires org.objectweb.asm.tree;

  exports dev.pantograph.tracing;
  exports dev.pantograph.tracing.internal.bytecode to
      dev.pantograph.runtime;
  exports dev.pantograph.tracing.internal.classfile to
      dev.pantograph.runtime;
  exports dev.pantograph.tracing.internal.dispatch to
      dev.pantograph.draw,
      dev.pantograph.nd4j,
      dev.pantograph.gpu,
      dev.pantograph.runtime,
      dev.pantograph.savedmodel,
      dev.pantograph.spark;
  exports dev.pantograph.tracing.internal.function to
      dev.pantograph.runtime;
  exports dev.pantograph.tracing.internal.structure to
      dev.pantograph.nd4j,
      dev.pantograph.runtime,
      dev.pantograph.savedmodel;

  uses dev.pantograph.tracing.internal.dispatch.Dispatcher;
  uses dev.pantograph.tracing.internal.dispatch.ForeignType;
}
