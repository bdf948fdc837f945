import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.HashMap;
import java.util.Map;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.common.message.MessageQueue;

/**
 * Runs consumers of the topic "orders". A line of input is tab-separated: a NameServer, a group and a name. The first such line
 * starts a consumer, and each prints the queues that this consumer reads.
 */
public class Readers {
    public static void main(String[] unused) throws Exception {
        Map<String, DefaultMQPushConsumer> consumers = new HashMap<>();
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = in.readLine()) != null; ) {
            String[] words = line.split("\t");
            DefaultMQPushConsumer consumer = consumers.computeIfAbsent(line, key -> start(words[0], words[1], words[2]));
            if (consumer != null) {
                for (MessageQueue queue : consumer.getDefaultMQPushConsumerImpl().getRebalanceImpl().getProcessQueueTable().keySet()) {
                    if (queue.getTopic().equals("orders")) {
                        System.out.printf("queue=%s/%d%n", queue.getBrokerName(), queue.getQueueId());
                    }
                }
            }
            System.out.println("\n-- done --");
        }
        System.exit(0);
    }

    /** Returns null if the start fails, as it can on a busy machine. The next line tries again. */
    private static DefaultMQPushConsumer start(String namesrv, String group, String name) {
        DefaultMQPushConsumer consumer = new DefaultMQPushConsumer(group);
        consumer.setInstanceName(name);
        consumer.setNamesrvAddr(namesrv);
        consumer.setPollNameServerInterval(1000);
        consumer.setMqClientApiTimeout(60_000);
        consumer.registerMessageListener((MessageListenerConcurrently) (messages, context) -> ConsumeConcurrentlyStatus.CONSUME_SUCCESS);
        try {
            consumer.subscribe("orders", "*");
            consumer.start();
            return consumer;
        } catch (Exception e) {
            e.printStackTrace(System.out);
            consumer.shutdown();
            return null;
        }
    }
}
