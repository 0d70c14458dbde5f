<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>

  <parent>
    <groupId>dev.pantograph</groupId>
    <artifactId>pantograph-parent</artifactId>
    <version>0.1.0-SNAPSHOT</version>
  </parent>

  <artifactId>pantograph-examples</artifactId>
  <description>Runnable programs.</description>

  <properties>
    <unpublished>true</unpublished>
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
      <artifactId>pantograph-onnx</artifactId>
    </dependency>
    <dependency>
      <groupId>dev.pantograph</groupId>
      <artifactId>pantograph-opencl</artifactId>
      <scope>runtime</scope>
    </dependency>
    <dependency>
      <groupId>me.tongfei</groupId>
      <artifactId>progressbar</artifactId>
      <version>0.10.2</version>
    </dependency>
  </dependencies>

  <profiles>
    <profile>
      <id>demo</id>
      <build>
        <plugins>
          <plugin>
            <groupId>org.codehaus.mojo</groupId>
            <artifactId>exec-maven-plugin</artifactId>
            <executions>
              <execution>
                <phase>package</phase>
                <goals>
                  <goal>exec</goal>
                </goals>
                <configuration>
                  <executable>${java.home}/bin/java</executable>
                  <workingDirectory>${project.build.directory}</workingDirectory>
                  <commandlineArgs>${vector.flags} -classpath %classpath dev.pantograph.examples.Digits</commandlineArgs>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
    <profile>
      <id>gpt</id>
      <properties>
        <text>${project.basedir}/../docs/architecture.md</text>
        <steps>1000</steps>
      </properties>
      <build>
        <plugins>
          <plugin>
            <groupId>org.codehaus.mojo</groupId>
            <artifactId>exec-maven-plugin</artifactId>
            <executions>
              <execution>
                <phase>package</phase>
                <goals>
                  <goal>exec</goal>
                </goals>
                <configuration>
                  <executable>${java.home}/bin/java</executable>
                  <workingDirectory>${maven.multiModuleProjectDirectory}</workingDirectory>
                  <commandlineArgs>${vector.flags} -classpath %classpath dev.pantograph.examples.TrainGpt "${text}" "${project.build.directory}/gpt" ${steps}</commandlineArgs>
                </configuration>
              </execution>
            </executions>
          </plugin>
        </plugins>
      </build>
    </profile>
  </profiles>
</project>
