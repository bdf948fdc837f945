package routelog.agent;

import java.lang.reflect.Method;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/** One MQClientInstance: the producers and consumers that share a NameServer connection. */
final class Client {
    private static final String LOOK_UP = "updateTopicRouteInfoFromNameServer";

    final NameServer nameServer;

    private final Object instance;
    private final Map<?, ?> instances;
    private final Map<?, ?> routes;
    private final Map<?, ?> consumers;
    private final Method lookUp;

    // A heartbeat waits for a hung broker, and must not delay the next notice. One more may wait behind it.
    private final Executor heartbeats = new ThreadPoolExecutor(0, 1, 1, TimeUnit.SECONDS, new ArrayBlockingQueue<>(1),
            work -> Agent.daemon(work, "routelog-agent-heartbeat"), new ThreadPoolExecutor.DiscardPolicy());

    Client(Object instance, Map<?, ?> instances) throws ReflectiveOperationException {
        this.instance = instance;
        this.instances = instances;
        routes = (Map<?, ?>) Reflect.field(instance, "topicRouteTable");
        consumers = (Map<?, ?>) Reflect.field(instance, "consumerTable");
        lookUp = instance.getClass().getMethod(LOOK_UP, String.class);
        nameServer = new NameServer(Reflect.call(Reflect.call(instance, "getMQClientAPIImpl"), "getRemotingClient"));
    }

    /** Returns false once the application has shut the instance down. */
    boolean exists() {
        return instances.containsValue(instance);
    }

    boolean isRunning() throws ReflectiveOperationException {
        return Reflect.field(instance, "serviceState").toString().equals("RUNNING");
    }

    /** Does what the lines of a notice say. The Go package agents describes them. */
    void follow(List<String> notice) throws ReflectiveOperationException {
        Map<?, ?> before = new HashMap<>(routes);
        for (String line : notice) {
            String topic = line.substring(line.indexOf(' ') + 1);
            if (line.equals("all")) {
                Reflect.call(instance, LOOK_UP);
            } else if (line.startsWith("topic ") || line.startsWith("new ") && !routes.containsKey(topic)) {
                lookUp.invoke(instance, topic);
            }
        }
        if (consumers.isEmpty() || before.equals(routes)) {
            return;
        }

        // Left alone, each consumer of a group would take the new route at another moment in the next 20 s.
        if (notice.contains("gained")) {
            heartbeats.execute(this::greetBrokersAndRebalance);
        } else {
            Reflect.call(instance, "rebalanceImmediately");
        }
    }

    /** A broker serves a consumer only after its heartbeat. */
    private void greetBrokersAndRebalance() {
        try {
            Reflect.call(instance, "sendHeartbeatToAllBrokerWithLock");
            Reflect.call(instance, "rebalanceImmediately");
        } catch (Throwable ignored) {
            // The client does both by itself within 30 s.
        }
    }
}
