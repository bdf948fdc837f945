package routelog.agent;

import java.lang.ref.WeakReference;
import java.util.Collection;
import java.util.Map;

/** One copy of RocketMQ's client or proxy. It does not keep its class loader alive. */
final class Library {
    // A client loads the first class when it makes an instance, and a proxy in cluster mode the second.
    // Shading changes only the start of their names.
    static final String CLIENT_SIGN = "/impl/ClientRemotingProcessor";
    static final String PROXY_SIGN = "/service/route/ClusterTopicRouteService";

    private final WeakReference<ClassLoader> loader;
    private final String sign;

    // A concurrent collector keeps whatever a weak reference has lately returned. So the agent reads this one, whose
    // collection is empty once the application has shut down, and not the loader's.
    private WeakReference<Collection<?>> parts;

    Library(ClassLoader loader, String sign) {
        this.loader = new WeakReference<>(loader);
        this.sign = sign;
    }

    /** Returns the client's instances or the proxy's services, or null if the library is gone or unknown. */
    Collection<?> parts() {
        try {
            if (parts == null) {
                parts = new WeakReference<>(findParts());
            }
            return parts.get();
        } catch (ReflectiveOperationException | RuntimeException | LinkageError unknown) {
            return null;
        }
    }

    private Collection<?> findParts() throws ReflectiveOperationException {
        if (sign.endsWith(PROXY_SIGN)) {
            Object proxy = Reflect.field(load(PROXY_SIGN, "/ProxyStartup"), "PROXY_START_AND_SHUTDOWN");
            return (Collection<?>) Reflect.field(proxy, "startAndShutdownList");
        }
        Object manager = load(CLIENT_SIGN, "/impl/MQClientManager").getMethod("getInstance").invoke(null);
        return ((Map<?, ?>) Reflect.field(manager, "factoryTable")).values(); // the map keeps this view
    }

    private Class<?> load(String signEnd, String nameEnd) throws ClassNotFoundException {
        return Class.forName(sign.replace(signEnd, nameEnd).replace('/', '.'), true, loader.get());
    }
}
