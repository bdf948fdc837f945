package routelog.agent;

import java.lang.instrument.ClassFileTransformer;
import java.lang.instrument.Instrumentation;
import java.security.ProtectionDomain;
import java.util.Collection;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.Queue;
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

    private static boolean started;

    private final Queue<Library> libraries = new ConcurrentLinkedQueue<>();
    private final Thread finder = daemon(this, "routelog-agent");
    private final Map<Object, Thread> watchers = new IdentityHashMap<>(); // only the finder uses it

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
        if (name != null && (name.endsWith(Library.CLIENT_SIGN) || name.endsWith(Library.PROXY_SIGN))) {
            libraries.add(new Library(loader, name));
            LockSupport.unpark(finder);
        }
        return null;
    }

    @Override
    public void run() {
        while (!Thread.currentThread().isInterrupted()) {
            if (libraries.isEmpty()) {
                LockSupport.park();
                continue;
            }
            LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(CHECK_MILLIS));
            try {
                findClients();
            } catch (OutOfMemoryError passing) {
                // The next round tries again.
            }
        }
    }

    private void findClients() {
        watchers.values().removeIf(thread -> !thread.isAlive());
        for (Library library : libraries) {
            Collection<?> parts = library.parts();
            if (parts == null) {
                libraries.remove(library);
                continue;
            }
            for (Object part : parts) {
                watchers.computeIfAbsent(part, Agent::watch);
            }
        }
    }

    /** Starts a thread for a part of a library. It returns null unless that part is a client with a connection. */
    private static Thread watch(Object part) {
        try {
            // The agent never makes a client's first connection. The client's threads would take after ours.
            Client client = Client.of(part);
            if (client == null || !client.isRunning() || client.nameServer().connection() == null) {
                return null;
            }
            Thread thread = daemon(new Watcher(client), "routelog-agent-watcher");
            thread.setContextClassLoader(part.getClass().getClassLoader());
            thread.start();
            return thread;
        } catch (ReflectiveOperationException | RuntimeException | LinkageError unknownOrStarting) {
            return null;
        }
    }
}
