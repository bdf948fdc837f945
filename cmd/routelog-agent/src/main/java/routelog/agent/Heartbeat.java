package routelog.agent;

import java.lang.reflect.Method;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.locks.Lock;

/**
 * Tells the brokers of one MQClientInstance about its producers and subscriptions.
 *
 * <p>The client skips a heartbeat while another is under way. A broker refuses the pulls of a subscription that is
 * newer than it knows, so a skipped one can stop a consumer for 30 s. Ours is never skipped, and makes up for those
 * that it causes the client to skip.
 */
final class Heartbeat {
    private static final int MAX_ROUNDS = 10;

    private final Object instance;
    private final Map<?, ?> producers;
    private final Map<?, ?> consumers;
    private final Lock lock;
    private final Method send;

    Heartbeat(Object instance) throws ReflectiveOperationException {
        this.instance = instance;
        producers = (Map<?, ?>) Reflect.field(instance, "producerTable");
        consumers = (Map<?, ?>) Reflect.field(instance, "consumerTable");
        lock = (Lock) Reflect.field(instance, "lockHeartbeat");
        send = Reflect.method(instance, "sendHeartbeatToAllBroker", 0);
    }

    void send() throws ReflectiveOperationException {
        for (int round = 0; round < MAX_ROUNDS; round++) {
            Set<String> told = content();
            lock.lock();
            try {
                send.invoke(instance);
            } finally {
                lock.unlock();
            }
            if (told.equals(content())) {
                return;
            }
        }
    }

    /** Returns what a heartbeat would say now. The text of a subscription includes its version. */
    private Set<String> content() throws ReflectiveOperationException {
        Set<String> content = new HashSet<>();
        for (Object group : producers.keySet()) {
            content.add("producer " + group);
        }
        for (Map.Entry<?, ?> consumer : consumers.entrySet()) {
            content.add("consumer " + consumer.getKey() + Reflect.call(consumer.getValue(), "subscriptions"));
        }
        return content;
    }
}
