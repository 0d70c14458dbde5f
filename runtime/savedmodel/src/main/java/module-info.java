/** SavedModels, frozen graphs, checkpoints, and the ops around a deployed model. */
module dev.pantograph.savedmodel {
  requires transitive dev.pantograph.runtime;
  requires aircompressor;
  requires com.google.common;
  requires com.google.gson;
  requires java.logging;
  requires re2j;
  requires static java.desktop;

  exports dev.pantograph.savedmodel;
  exports dev.pantograph.savedmodel.internal.wire to
      com.google.protobuf;

  provides dev.pantograph.graph.internal.importing.OpProvider with
      dev.pantograph.savedmodel.internal.ops.HostOps;
}
