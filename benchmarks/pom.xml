<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.pantograph</groupId>
    <artifactId>pantograph-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>pantograph-benchmarks</artifactId>
  <description>JMH benchmarks.</description>

  <properties>
    <unpublished>true</unpublished>
    <jmh.version>1.37</jmh.version>
    <tensorflow.platform>linux-x86_64</tensorflow.platform>
    <maven.install.skip>true</maven.install.skip>
  </properties>

  <dependencies>
    <dependency>
      <groupId>dev.pantograph</groupId>
      <artifactId>pantograph</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.pantograph</groupId>
      <artifactId>pantograph-cluster</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.pantograph</groupId>
      <artifactId>pantograph-nd4j</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.pantograph</groupId>
      <artifactId>pantograph-savedmodel</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.pantograph</groupId>
      <artifactId>pantograph-opencl</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.pantograph</groupId>
      <artifactId>pantograph-examples</artifactId>
      <version>${project.version}</version>
    </dependency>
    <dependency>
      <groupId>org.tensorflow</groupId>
      <artifactId>tensorflow-core-api</artifactId>
      <version>1.1.0</version>
    </dependency>
    <dependency>
      <groupId>org.tensorflow</groupId>
      <artifactId>tensorflow-core-native</artifactId>
      <version>1.1.0</version>
      <classifier>${tensorflow.platform}</classifier>
    </dependency>
    <dependency>
      <groupId>org.openjdk.jmh</groupId>
      <artifactId>jmh-core</artifactId>
      <version>${jmh.version}</version>
    </dependency>
    <!-- ND4J and TensorFlow Java share a JVM on the newer of their JavaCPPs. -->
    <dependency>
      <groupId>org.bytedeco</groupId>
      <artifactId>javacpp</artifactId>
      <version>1.5.11</version>
    </dependency>
    <dependency>
      <groupId>org.bytedeco</groupId>
      <artifactId>javacpp</artifactId>
      <version>1.5.11</version>
      <classifier>${tensorflow.platform}</classifier>
    </dependency>
  </dependencies>

  <profiles>
    <profile>
      <id>bench</id>
      <build>
        <plugins>
          <plugin>
            <artifactId>maven-compiler-plugin</artifactId>
            <configuration>
              <annotationProcessorPaths>
                <path>
                  <groupId>org.openjdk.jmh</groupId>
                  <artifactId>jmh-generator-annprocess</artifactId>
                  <version>${jmh.version}</version>
                </path>
              </annotationProcessorPaths>
            </configuration>
          </plugin>
          <!-- benchmarks/run reads this file. -->
          <plugin>
            <artifactId>maven-dependency-plugin</artifactId>
            <executions>
              <execution>
                <phase>package</phase>
                <goals>
                  <goal>build-classpath</goal>
                </goals>
                <configuration>
                  <includeScope>runtime</includeScope>
                  <outputFile>${project.build.directory}/classpath.txt</outputFile>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
        <!-- Apart from the checked build, whose classes lack what JMH generates. -->
        <directory>${project.basedir}/target/jmh</directory>
      </build>
    </profile>
  </profiles>
</project>
