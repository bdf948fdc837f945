import java.nio.charset.StandardCharsets;
import java.time.LocalTime;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.consumer.rebalance.AllocateMessageQueueAveragely;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.MessageQueueSelector;
import org.apache.rocketmq.client.producer.selector.SelectMessageQueueByHash;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.common.message.MessageQueue;

/**
 * Steady producers and one consumer of a topic. Its arguments are a NameServer, the topic, how many producers of each
 * poll interval to run, and the milliseconds between sends. It prints a line for each send, each choice of a queue by
 * key, each message received and each change of the consumer's queues.
 */
public class Traffic {
    private static final int STOCK_POLL_MILLIS = 30_000;
    private static final int FAST_POLL_MILLIS = 1_000;

    private static final AtomicInteger lastMessage = new AtomicInteger();
    private static final ScheduledExecutorService ticks = Executors.newSingleThreadScheduledExecutor();
    private static final ExecutorService senders = Executors.newCachedThreadPool();

    public static void main(String[] args) throws Exception {
        String namesrv = args[0];
        String topic = args[1];
        int stock = Integer.parseInt(args[2]);
        int fast = Integer.parseInt(args[3]);
        int sendMillis = Integer.parseInt(args[4]);

        warmUp(namesrv);
        consume(namesrv, topic);
        // Each producer polls at another point of its cycle.
        for (int i = 0; i < fast; i++) {
            produce(namesrv, topic, "fast-" + i, FAST_POLL_MILLIS, sendMillis);
            Thread.sleep(FAST_POLL_MILLIS / fast);
        }
        for (int i = 0; i < stock; i++) {
            Thread.sleep(i == 0 ? 0 : STOCK_POLL_MILLIS / stock);
            produce(namesrv, topic, "stock-" + i, STOCK_POLL_MILLIS, sendMillis);
        }
        System.out.println("ready");

        System.in.read(); // until the benchmark ends, however it ends
        Runtime.getRuntime().halt(0);
    }

    /** A new JVM can spend a call's whole timeout loading classes. */
    private static void warmUp(String namesrv) throws Exception {
        DefaultMQProducer producer = new DefaultMQProducer("warm-up");
        producer.setInstanceName("warm-up");
        producer.setNamesrvAddr(namesrv);
        producer.start();
        for (int tries = 1; ; tries++) {
            try {
                producer.fetchPublishMessageQueues("DefaultCluster"); // every broker has this topic
                break;
            } catch (Exception e) {
                if (tries == 10) {
                    throw e;
                }
            }
        }
        producer.shutdown();
    }

    private static void consume(String namesrv, String topic) throws Exception {
        DefaultMQPushConsumer consumer = new DefaultMQPushConsumer("readers-" + topic);
        consumer.setNamesrvAddr(namesrv);
        consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
        consumer.subscribe(topic, "*");
        consumer.setAllocateMessageQueueStrategy(new AllocateMessageQueueAveragely() {
            private List<MessageQueue> held = List.of();

            @Override
            public List<MessageQueue> allocate(String group, String id, List<MessageQueue> all, List<String> ids) {
                List<MessageQueue> queues = super.allocate(group, id, all, ids);
                if (all.get(0).getTopic().equals(topic) && !queues.equals(held)) {
                    held = queues;
                    System.out.println("rebalanced to " + queues.size() + " of " + all.size() + " queues, among " + ids + ", at " + LocalTime.now());
                }
                return queues;
            }
        });
        consumer.registerMessageListener((MessageListenerConcurrently) (messages, context) -> {
            messages.forEach(m -> System.out.println("received " + new String(m.getBody(), StandardCharsets.UTF_8)));
            return ConsumeConcurrentlyStatus.CONSUME_SUCCESS;
        });
        consumer.start();
    }

    private static void produce(String namesrv, String topic, String name, int pollMillis, int sendMillis)
            throws Exception {
        DefaultMQProducer producer = new DefaultMQProducer(name);
        producer.setInstanceName(name);
        producer.setNamesrvAddr(namesrv);
        producer.setPollNameServerInterval(pollMillis);
        producer.start();
        ticks.scheduleAtFixedRate(() -> {
            senders.execute(() -> send(producer, topic, name, true));
            senders.execute(() -> send(producer, topic, name, false));
        }, 0, sendMillis, TimeUnit.MILLISECONDS);
    }

    private static void send(DefaultMQProducer producer, String topic, String name, boolean keyed) {
        int number = lastMessage.incrementAndGet();
        Message message = new Message(topic, Integer.toString(number).getBytes(StandardCharsets.UTF_8));
        long began = System.currentTimeMillis();
        boolean sent = true;
        try {
            if (keyed) {
                MessageQueueSelector byHash = (queues, m, key) -> {
                    System.out.println("queues " + name + " " + queues.size() + " " + System.currentTimeMillis());
                    return new SelectMessageQueueByHash().select(queues, m, key);
                };
                producer.send(message, byHash, (number * 0x9E3779B9) >>> 16);
            } else {
                producer.send(message);
            }
        } catch (Exception e) {
            sent = false;
        }
        System.out.println("send " + number + " " + name + " " + began + " " + keyed + " " + sent);
    }
}
