package routelog.agent;

import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.lang.ref.WeakReference;
import java.security.ProtectionDomain;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/**
 * Finds each RocketMQ client in the JVM, and gives it a {@link Watcher}.
 *
 * <p>The agent changes no class. It never throws into the application, and keeps no JVM or class loader alive.
 * Until a RocketMQ client is loaded, its one thread sleeps.
 */
public final class Agent implements ClassFileTransformer, Runnable {
    /** How often the agent looks for a new client, and a Watcher for a new connection. */
    static final long CHECK_MILLIS = 250;

    // The client loads the first of these when it makes an instance. Shading changes only the start of their names.
    private static final String SIGN = "/impl/ClientRemotingProcessor";
    private static final String MANAGER = ".impl.MQClientManager";

    private static boolean started;

    private final Queue<Library> libraries = new ConcurrentLinkedQueue<>();
    private final Set<Object> watched = ConcurrentHashMap.newKeySet();
    private final Thread finder = daemon(this, "routelog-agent");

    /** One copy of RocketMQ's client classes. */
    private static final class Library {
        WeakReference<ClassLoader> loader;
        String manager;
    }

    private Agent() {}

    public static void premain(String options, Instrumentation instrumentation) {
        if (started) { // the agent was named twice
            return;
        }
        started = true;

        // A thread that began later would inherit references to the class loader of its caller.
        Agent agent = new Agent();
        agent.finder.start();
        instrumentation.addTransformer(agent);
    }

    static Thread daemon(Runnable work, String name) {
        Thread thread = new Thread(work, name);
        thread.setDaemon(true);
        return thread;
    }

    @Override
    public byte[] transform(ClassLoader loader, String name, Class<?> old, ProtectionDomain domain, byte[] bytes) {
        if (name != null && name.endsWith(SIGN)) {
            Library library = new Library();
            library.loader = new WeakReference<>(loader);
            library.manager = name.substring(0, name.length() - SIGN.length()).replace('/', '.').concat(MANAGER);
            libraries.add(library);
            LockSupport.unpark(finder);
        }
        return null;
    }

    @Override
    public void run() {
        while (!Thread.currentThread().isInterrupted()) {
            if (libraries.isEmpty()) {
                LockSupport.park();
            } else {
                LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(CHECK_MILLIS));
                libraries.removeIf(library -> !watchInstances(library));
            }
        }
    }

    /** Returns false if the library is gone, or is not one that the agent knows. */
    private boolean watchInstances(Library library) {
        ClassLoader loader = library.loader.get();
        if (loader == null) {
            return false;
        }
        try {
            Object manager = Class.forName(library.manager, true, loader).getMethod("getInstance").invoke(null);
            Map<?, ?> instances = (Map<?, ?>) Reflect.field(manager, "factoryTable");
            for (Object instance : instances.values()) {
                if (!watched.contains(instance)) {
                    watch(instance, new Client(instance, instances));
                }
            }
            return true;
        } catch (ReflectiveOperationException | RuntimeException | LinkageError unknownLibrary) {
            return false;
        } catch (OutOfMemoryError passing) {
            return true;
        }
    }

    private void watch(Object instance, Client client) {
        Thread thread = daemon(() -> {
            try {
                new Watcher(client).run();
            } catch (Throwable ignored) {
                // The client goes on with its own polls. The application's handler must not see this.
            } finally {
                watched.remove(instance);
            }
        }, "routelog-agent-watcher");
        thread.setContextClassLoader(instance.getClass().getClassLoader());
        watched.add(instance);
        thread.start();
    }
}
