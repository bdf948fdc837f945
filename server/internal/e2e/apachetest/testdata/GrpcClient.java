import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Map;
import org.apache.rocketmq.client.apis.ClientConfiguration;
import org.apache.rocketmq.client.apis.ClientServiceProvider;
import org.apache.rocketmq.client.apis.consumer.FilterExpression;
import org.apache.rocketmq.client.apis.consumer.SimpleConsumer;
import org.apache.rocketmq.client.apis.message.MessageView;
import org.apache.rocketmq.client.apis.producer.Producer;

/** Sends to a topic through a proxy until a consumer gets a message back. Its arguments are the proxy, the topic and a consumer group. */
public class GrpcClient {
    public static void main(String[] args) throws Exception {
        ClientServiceProvider provider = ClientServiceProvider.loadService();
        ClientConfiguration config = ClientConfiguration.newBuilder()
            .setEndpoints(args[0]).enableSsl(false).setRequestTimeout(Duration.ofSeconds(60)).build();
        String topic = args[1];
        Producer producer = provider.newProducerBuilder().setClientConfiguration(config).setTopics(topic).build();
        SimpleConsumer consumer = provider.newSimpleConsumerBuilder().setClientConfiguration(config).setConsumerGroup(args[2])
            .setAwaitDuration(Duration.ofSeconds(5)).setSubscriptionExpressions(Map.of(topic, FilterExpression.SUB_ALL)).build();
        while (true) {
            producer.send(provider.newMessageBuilder().setTopic(topic).setBody("over gRPC".getBytes(StandardCharsets.UTF_8)).build());
            for (MessageView message : consumer.receive(1, Duration.ofSeconds(30))) {
                System.out.println("received " + StandardCharsets.UTF_8.decode(message.getBody()));
                Runtime.getRuntime().halt(0);
            }
        }
    }
}
