import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.lang.reflect.Field;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.apache.rocketmq.acl.common.AclClientRPCHook;
import org.apache.rocketmq.acl.common.SessionCredentials;
import org.apache.rocketmq.client.ClientConfig;
import org.apache.rocketmq.client.consumer.DefaultMQPushConsumer;
import org.apache.rocketmq.client.consumer.listener.ConsumeConcurrentlyStatus;
import org.apache.rocketmq.client.consumer.listener.MessageListenerConcurrently;
import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.client.producer.SendCallback;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.common.consumer.ConsumeFromWhere;
import org.apache.rocketmq.common.message.Message;
import org.apache.rocketmq.remoting.RPCHook;

/**
 * An application whose clients never poll, so that only the agent can explain a new route. It runs one tab-separated
 * command for each line of input, and ends with its input. It runs on Java 8, and with every client from 4.2.0.
 * The properties app.key, app.secret and app.namespace apply to all of its clients.
 */
public class App {
    static final int NEVER = 3_600_000;

    final List<DefaultMQProducer> producers = new ArrayList<>();
    private final List<DefaultMQPushConsumer> consumers = new ArrayList<>();
    private final Set<String> received = new ConcurrentSkipListSet<>();

    public static void main(String[] unused) throws IOException {
        new App().serve();
    }

    void serve() throws IOException {
        BufferedReader in = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line; (line = in.readLine()) != null; ) {
            String answer;
            try {
                answer = run(line.split("\t"));
            } catch (Exception e) {
                answer = "failed: " + String.valueOf(e.getMessage()).replace('\n', ' ');
            }
            System.out.println("\nanswer: " + answer + "\n-- done --");
        }
        shutdown();
    }

    public String run(String... words) throws Exception {
        switch (words[0]) {
            case "producer":
                return startProducer(words[1]);
            case "consumer":
                return startConsumer(words[1], words[2]);
            case "brokers":
                return brokers(words[1]);
            case "send":
                return producers.get(0).send(message(words[1], words[2])).getMessageQueue().getBrokerName();
            case "callback":
                return callbackThread(words[1]);
            case "resubscribe":
                consumers.get(0).subscribe(words[1], "*"); // which raises its version, as a rebalance does
                return "ok";
            case "received":
                return String.join(",", received);
            case "threads":
                return agentThreads();
            case "shutdown":
                return shutdown();
            default:
                throw new IllegalArgumentException(words[0]);
        }
    }

    private String startProducer(String namesrv) throws Exception {
        DefaultMQProducer producer = new DefaultMQProducer("producers", hook());
        configure(producer, namesrv, "producer-" + producers.size());
        producer.setCreateTopicKey("TBW102"); // 4.3.0 has another
        producer.setSendMsgTimeout(60_000);
        producer.start();
        producers.add(producer);
        return "ok";
    }

    private String startConsumer(String namesrv, String topic) throws Exception {
        DefaultMQPushConsumer consumer = new DefaultMQPushConsumer("readers-of-" + topic);
        configure(consumer, namesrv, "consumer-" + consumers.size());
        consumer.setConsumeFromWhere(ConsumeFromWhere.CONSUME_FROM_FIRST_OFFSET);
        consumer.subscribe(topic, "*");
        consumer.registerMessageListener((MessageListenerConcurrently) (messages, context) -> {
            messages.forEach(m -> received.add(new String(m.getBody(), StandardCharsets.UTF_8)));
            return ConsumeConcurrentlyStatus.CONSUME_SUCCESS;
        });
        consumer.start();
        consumers.add(consumer);
        awaitFirstHeartbeat(consumer);
        return "ok";
    }

    /** The client's timer sends one heartbeat a second after the start. It would hide a fault of the agent's. */
    private static void awaitFirstHeartbeat(DefaultMQPushConsumer consumer) throws Exception {
        Object instance = consumer.getDefaultMQPushConsumerImpl().getmQClientFactory();
        Field timer = instance.getClass().getDeclaredField("scheduledExecutorService");
        timer.setAccessible(true);
        ((ScheduledExecutorService) timer.get(instance)).schedule(() -> {}, 1, TimeUnit.SECONDS).get();
    }

    private static void configure(ClientConfig client, String namesrv, String instance) {
        client.setNamesrvAddr(namesrv);
        client.setInstanceName(instance);
        client.setPollNameServerInterval(NEVER);
        client.setHeartbeatBrokerInterval(NEVER);
        client.setVipChannelEnabled(false);
        if (System.getProperty("app.namespace") != null) {
            client.setNamespace(System.getProperty("app.namespace"));
        }
    }

    private static RPCHook hook() {
        String key = System.getProperty("app.key");
        return key == null ? null : new AclClientRPCHook(new SessionCredentials(key, System.getProperty("app.secret")));
    }

    private static Message message(String topic, String body) {
        return new Message(topic, body.getBytes(StandardCharsets.UTF_8));
    }

    /** Returns the brokers that each producer would send to. One that holds a route looks nothing up for this. */
    private String brokers(String topic) {
        List<String> all = new ArrayList<>();
        for (DefaultMQProducer producer : producers) {
            Set<String> names = new TreeSet<>();
            try {
                producer.send(message(topic, "unsent"), (queues, message, unused) -> {
                    queues.forEach(queue -> names.add(queue.getBrokerName()));
                    return null;
                }, null);
            } catch (Exception expected) {
                // No queue was chosen.
            }
            all.add(String.join(",", names));
        }
        return String.join(" ", all);
    }

    /** Describes the thread of a send's callback. The client's threads take after the one that first connects. */
    private String callbackThread(String topic) throws Exception {
        CompletableFuture<Thread> ran = new CompletableFuture<>();
        producers.get(0).send(message(topic, "async"), new SendCallback() {
            @Override
            public void onSuccess(SendResult result) {
                ran.complete(Thread.currentThread());
            }

            @Override
            public void onException(Throwable e) {
                ran.completeExceptionally(e);
            }
        });
        Thread thread = ran.get();
        boolean ours = thread.getContextClassLoader() == Thread.currentThread().getContextClassLoader();
        return "daemon=" + thread.isDaemon() + " loader=" + ours;
    }

    private static String agentThreads() {
        Set<Thread> threads = Thread.getAllStackTraces().keySet();
        return "" + threads.stream().filter(t -> t.getName().startsWith("routelog")).count();
    }

    private String shutdown() {
        producers.forEach(DefaultMQProducer::shutdown);
        producers.clear();
        consumers.forEach(DefaultMQPushConsumer::shutdown);
        consumers.clear();
        return "ok";
    }
}
