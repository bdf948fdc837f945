import java.time.Duration;
import org.apache.rocketmq.client.apis.ClientConfiguration;
import org.apache.rocketmq.client.apis.ClientServiceProvider;
import org.apache.rocketmq.client.apis.producer.Producer;

/** Keeps sending through a proxy, and prints lines as Sender does. Its arguments are the proxy and a topic. */
public class GrpcSender {
    public static void main(String[] args) throws Exception {
        ClientServiceProvider provider = ClientServiceProvider.loadService();
        ClientConfiguration config = ClientConfiguration.newBuilder()
            .setEndpoints(args[0]).enableSsl(false).setRequestTimeout(Duration.ofSeconds(60)).build();
        Producer producer = provider.newProducerBuilder()
            .setClientConfiguration(config).setTopics(args[1]).setMaxAttempts(1).build();
        while (true) {
            String result;
            try {
                producer.send(provider.newMessageBuilder().setTopic(args[1]).setBody(new byte[] {1}).build());
                result = "sent";
            } catch (Exception e) {
                result = "failed " + e.getMessage();
            }
            System.out.println(System.currentTimeMillis() + " " + result);
            Thread.sleep(20);
        }
    }
}
