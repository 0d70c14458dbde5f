package dev.pantograph.conformance;

import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideInAPackage;
import static com.tngtech.archunit.core.domain.JavaClass.Predicates.resideOutsideOfPackages;
import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static com.tngtech.archunit.library.dependencies.SlicesRuleDefinition.slices;

import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.core.importer.ImportOption;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Dependencies point one way. */
class LayeringTest {
  private static final JavaClasses PRODUCT =
      new ClassFileImporter()
          .withImportOption(ImportOption.Predefined.DO_NOT_INCLUDE_TESTS)
          .importPackages("dev.pantograph");

  @ParameterizedTest(name = "{0} uses only {1}")
  @CsvSource(
      delimiter = ':',
      textBlock =
          """
          proto:      proto
          graph:      proto
          tracing:    proto graph
          compiler:   graph
          runtime:    proto graph tracing compiler
          gpu:        graph tracing compiler runtime
          opencl:     graph tracing runtime gpu
          savedmodel: proto graph tracing runtime
          onnx:       proto graph tracing runtime
          nd4j:       proto graph tracing runtime
          cluster:    proto graph tracing runtime
          draw:       proto graph tracing compiler runtime
          spark:      proto graph tracing runtime savedmodel
          cli:        proto graph tracing compiler runtime savedmodel onnx nd4j cluster draw
          """)
  void eachModuleUsesOnlyThoseBeforeIt(String module, String used) {
    String[] allowed =
        Pattern.compile(" ")
            .splitAsStream(module + " " + used)
            .map(LayeringTest::packagesOf)
            .toArray(String[]::new);
    noClasses()
        .that()
        .resideInAPackage(packagesOf(module))
        .should()
        .dependOnClassesThat(
            resideInAPackage("dev.pantograph..").and(resideOutsideOfPackages(allowed)))
        .check(PRODUCT);
  }

  private static String packagesOf(String module) {
    return "dev.pantograph." + module + "..";
  }

  /** A graph holds ops, and a control-flow op holds graphs, so those two packages are one. */
  @Test
  void internalPackagesFormNoCycle() {
    slices()
        .matching("dev.pantograph.(*).internal.(*)")
        .should()
        .beFreeOfCycles()
        .ignoreDependency(
            resideInAPackage("..graph.internal.ir"), resideInAPackage("..graph.internal.op"))
        .check(PRODUCT);
  }

  @Test
  void examplesUseOnlyThePublicApi() {
    noClasses()
        .that()
        .resideInAPackage("dev.pantograph.examples..")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("dev.pantograph..internal..")
        .check(PRODUCT);
  }

  @Test
  void theIrAndTheCompilerKnowNothingOfProtobuf() {
    noClasses()
        .that()
        .resideInAnyPackage(
            "..internal.ir",
            "..internal.op",
            "..internal.value",
            "..internal.build",
            "..internal.gradient",
            "..compiler.internal..",
            "..internal.device",
            "..internal.placement",
            "..internal.execution",
            "..internal.codegen",
            "..internal.cpu")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("dev.pantograph.proto..", "com.google.protobuf..")
        .check(PRODUCT);
  }

  @Test
  void planningPlacementAndTheKernelIrBelongToNoBackEnd() {
    noClasses()
        .that()
        .resideInAnyPackage(
            "..compiler.internal..",
            "..internal.device",
            "..internal.placement",
            "..internal.execution",
            "..internal.routing")
        .should()
        .dependOnClassesThat()
        .resideInAnyPackage("..internal.codegen", "..internal.cpu", "org.objectweb..")
        .check(PRODUCT);
  }

  @Test
  void theParallelDeviceUsesOnlyThePublicApi() {
    noClasses()
        .that()
        .haveNameMatching(".*\\.Parallel(Device|Hooks).*")
        .should()
        .dependOnClassesThat()
        .resideInAPackage("dev.pantograph..internal..")
        .check(PRODUCT);
  }
}
