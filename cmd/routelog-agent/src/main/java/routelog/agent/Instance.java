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
final class Instance implements Client {
    private static final String LOOK_UP = "updateTopicRouteInfoFromNameServer";

    private final Object instance;
    private final Map<?, ?> routes;
    private final Map<?, ?> consumers;
    private final Method lookUp;
    private final NameServer nameServer;

    // A heartbeat waits for a hung broker, and must not delay the next notice. One more may wait behind it.
    private final Executor heartbeats = new ThreadPoolExecutor(0, 1, 1, TimeUnit.SECONDS, new ArrayBlockingQueue<>(1),
            work -> Agent.daemon(work, "routelog-agent-heartbeat"), new ThreadPoolExecutor.DiscardPolicy());

    Instance(Object instance) throws ReflectiveOperationException {
        this.instance = instance;
        routes = (Map<?, ?>) Reflect.field(instance, "topicRouteTable");
        consumers = (Map<?, ?>) Reflect.field(instance, "consumerTable");
        lookUp = instance.getClass().getMethod(LOOK_UP, String.class);
        nameServer = new NameServer(Reflect.call(instance, "getMQClientAPIImpl"));
    }

    @Override
    public NameServer nameServer() {
        return nameServer;
    }

    @Override
    public boolean isRunning() throws ReflectiveOperationException {
        return Reflect.field(instance, "serviceState").toString().equals("RUNNING");
    }

    @Override
    public void follow(List<String> notice) throws ReflectiveOperationException {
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
            new Heartbeat(instance).send();
            Reflect.call(instance, "rebalanceImmediately");
        } catch (Throwable ignored) {
            // The client does both by itself within 30 s.
        }
    }
}
