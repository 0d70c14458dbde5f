/** Lowers graphs to one kernel IR, for every back end. */
module dev.pantograph.compiler {
  requires transitive dev.pantograph.graph;

  exports dev.pantograph.compiler.internal.kernel to
      dev.pantograph.gpu,
      dev.pantograph.runtime;
  exports dev.pantograph.compiler.internal.nest to
      dev.pantograph.gpu,
      dev.pantograph.runtime;
  exports dev.pantograph.compiler.internal.rewrite to
      dev.pantograph.gpu,
      dev.pantograph.runtime;
  exports dev.pantograph.compiler.internal.size to
      dev.pantograph.gpu,
      dev.pantograph.runtime;
  exports dev.pantograph.compiler.internal.view to
      dev.pantograph.gpu,
      dev.pantograph.runtime;
  exports dev.pantograph.compiler.internal.shape to
      dev.pantograph.gpu,
      dev.pantograph.runtime;
  exports dev.pantograph.compiler.internal.plan to
      dev.pantograph.draw,
      dev.pantograph.gpu,
      dev.pantograph.runtime;
  exports dev.pantograph.compiler.internal.step to
      dev.pantograph.draw,
      dev.pantograph.gpu,
      dev.pantograph.runtime;
}
