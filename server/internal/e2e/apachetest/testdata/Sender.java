import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Collectors;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.MessageQueueSelector;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageQueue;

/**
 * An application that sends ten messages a second to each queue in turn, and never retries. Its arguments are a
 * NameServer, a topic, and the poll interval in milliseconds. Each line that it prints is a time in milliseconds, then
 * "sent BROKER", "failed CAUSE", or "queues BROKER,..." when the brokers that it may send to have changed.
 */
public class Sender {
    public static void main(String[] args) throws Exception {
        DefaultMQProducer producer = new DefaultMQProducer("senders");
        producer.setNamesrvAddr(args[0]);
        producer.setPollNameServerInterval(Integer.parseInt(args[2]));
        producer.setSendMsgTimeout(60_000);
        producer.start();

        AtomicReference<String> known = new AtomicReference<>("");
        MessageQueueSelector inTurn = (queues, message, turn) -> {
            String brokers = queues.stream().map(MessageQueue::getBrokerName).distinct().sorted().collect(Collectors.joining(","));
            if (!known.getAndSet(brokers).equals(brokers)) {
                log("queues " + brokers);
            }
            return queues.get((Integer) turn % queues.size());
        };

        // A send to a hung broker must not hold up the next.
        ExecutorService threads = Executors.newCachedThreadPool();
        for (int i = 0; ; i++) {
            int turn = i;
            threads.execute(() -> {
                try {
                    log("sent " + producer.send(new Message(args[1], new byte[] {1}), inTurn, turn).getMessageQueue().getBrokerName());
                } catch (Exception e) {
                    log("failed " + e.toString().lines().findFirst().orElse(""));
                }
            });
            Thread.sleep(100);
        }
    }

    private static void log(String text) {
        System.out.println(System.currentTimeMillis() + " " + text);
    }
}
