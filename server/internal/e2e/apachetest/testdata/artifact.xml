<!-- Names the jars of one of Apache's other programs. Set rocketmq.artifact and rocketmq.version. -->
<project>
  <modelVersion>4.0.0</modelVersion>
  <groupId>local</groupId>
  <artifactId>apache-jars</artifactId>
  <version>0</version>
  <packaging>pom</packaging>
  <dependencies>
    <dependency>
      <groupId>org.apache.rocketmq</groupId>
      <artifactId>rocketmq-${rocketmq.artifact}</artifactId>
      <version>${rocketmq.version}</version>
    </dependency>
  </dependencies>
</project>
