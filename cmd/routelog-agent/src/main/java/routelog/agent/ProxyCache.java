package routelog.agent;

import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The routes that RocketMQ's proxy keeps in cluster mode. It picks the queues of its gRPC clients from them. */
final class ProxyCache implements Client {
    private static final long LOOKUP_MILLIS = 3000; // as the proxy's own lookups

    private final Object service;
    private final Object api;
    private final Map<?, ?> views;
    private final Method lookUp;
    private final Method buildView;
    private final Method put;
    private final NameServer nameServer;

    /** Takes the proxy's DefaultMessagingProcessor, and throws until that has started. */
    ProxyCache(Object processor) throws ReflectiveOperationException {
        Object services = Reflect.field(processor, "serviceManager");
        service = Reflect.field(services, "topicRouteService");
        api = Reflect.call(Reflect.field(services, "operationClientAPIFactory"), "getClient");
        views = (Map<?, ?>) Reflect.call(Reflect.field(service, "topicCache"), "asMap");
        lookUp = api.getClass().getMethod("getTopicRouteInfoFromNameServer", String.class, long.class);
        buildView = Reflect.method(service, "buildMessageQueueView", 2);
        put = Map.class.getMethod("put", Object.class, Object.class);
        nameServer = new NameServer(api);
    }

    @Override
    public NameServer nameServer() {
        return nameServer;
    }

    @Override
    public boolean isRunning() {
        return true; // the proxy stops only with its JVM
    }

    /** The proxy never sends by the route of TBW102, so a new topic is like any other. */
    @Override
    public void follow(List<String> notice) throws ReflectiveOperationException {
        for (String line : notice) {
            if (line.equals("all")) {
                for (Object topic : new ArrayList<>(views.keySet())) {
                    refresh(topic);
                }
            } else if (line.startsWith("topic ") || line.startsWith("new ")) {
                refresh(line.substring(line.indexOf(' ') + 1));
            }
        }
    }

    /** The cache's own refresh does not wait, and of two that overlap it may keep the older route. */
    private void refresh(Object topic) throws ReflectiveOperationException {
        try {
            Object route = lookUp.invoke(api, topic, LOOKUP_MILLIS);
            put.invoke(views, topic, buildView.invoke(service, topic, route));
        } catch (InvocationTargetException failure) {
            boolean isRefusal = failure.getCause().getClass().getSimpleName().equals("MQClientException");
            if (!isRefusal) { // a topic without a route is left to the proxy
                throw failure;
            }
        }
    }
}
