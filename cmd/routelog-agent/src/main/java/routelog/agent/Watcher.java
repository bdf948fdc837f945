package routelog.agent;

import java.lang.reflect.InvocationTargetException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Keeps one request waiting for a client, until the application shuts that client down. */
final class Watcher implements Runnable {
    private static final long FIRST_PAUSE_MILLIS = 100;
    private static final long LONGEST_PAUSE_MILLIS = TimeUnit.MINUTES.toMillis(10);

    private static final int SUCCESS = 0;
    private static final int NOT_SUPPORTED = 3;

    private final Client client;
    private final NameServer nameServer;
    private long pauseMillis = FIRST_PAUSE_MILLIS;
    private Object answeringConnection; // the last one that brought a notice
    private String requestBody = ""; // how the last wait ended. The Go package agents describes it

    Watcher(Client client) {
        this.client = client;
        this.nameServer = client.nameServer();
    }

    @Override
    public void run() {
        try {
            while (client.isRunning()) {
                if (nameServer.isConnecting()) {
                    // A request would now turn a 5.x client to its next node, which has not seen its lookups.
                    Thread.sleep(FIRST_PAUSE_MILLIS);
                } else if (followNextNotice()) {
                    requestBody = "resumed";
                    pauseMillis = FIRST_PAUSE_MILLIS;
                } else {
                    requestBody = "failed";
                    pause();
                }
            }
        } catch (Throwable ignored) {
            // The client goes on with its own polls. The application's handler must not see this.
        }
    }

    private boolean followNextNotice() throws ReflectiveOperationException, InterruptedException, ExecutionException {
        try {
            long asked = System.nanoTime();
            CompletableFuture<Object> request = nameServer.ask(requestBody);
            Object connection = nameServer.connection();
            Object reply = await(request, connection);
            if (reply != null && NameServer.code(reply) == SUCCESS) {
                answeringConnection = connection;
                client.follow(NameServer.lines(reply));
                return true;
            }

            // Apache's NameServer refuses the request or ignores it. A node that has answered before was only paused.
            boolean isRefused = reply != null && NameServer.code(reply) == NOT_SUPPORTED;
            boolean isIgnored = millisSince(asked) >= NameServer.TIMEOUT_MILLIS && connection != answeringConnection;
            if (isRefused || isIgnored) {
                pauseMillis = LONGEST_PAUSE_MILLIS;
            }
            return false;
        } catch (InvocationTargetException failedCall) {
            return false;
        }
    }

    /** Returns null if the connection ends first. A 4.x client does not fail a request when the node hangs up. */
    private Object await(CompletableFuture<Object> reply, Object connection)
            throws ReflectiveOperationException, InterruptedException, ExecutionException {
        do {
            try {
                return reply.get(Agent.CHECK_MILLIS, TimeUnit.MILLISECONDS);
            } catch (TimeoutException notYet) {
                // Look at the connection again.
            }
        } while (client.isRunning() && connection != null && nameServer.connection() == connection);
        return null;
    }

    /** Waits twice as long each time, but only until the client has a new connection. */
    private void pause() throws ReflectiveOperationException, InterruptedException {
        long began = System.nanoTime();
        long length = ThreadLocalRandom.current().nextLong(pauseMillis / 2, pauseMillis);
        pauseMillis = Math.min(2 * pauseMillis, LONGEST_PAUSE_MILLIS);

        Object failed = nameServer.connection();
        while (client.isRunning() && millisSince(began) < length) {
            Thread.sleep(Math.min(length, Agent.CHECK_MILLIS));
            Object connection = nameServer.connection();
            if (connection != null && connection != failed) {
                return;
            }
        }
    }

    private static long millisSince(long nanos) {
        return TimeUnit.NANOSECONDS.toMillis(System.nanoTime() - nanos);
    }
}
