package routelog.agent;

import java.lang.reflect.InvocationTargetException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** Keeps one request waiting for a client, until the application shuts that client down. */
final class Watcher {
    private static final long FIRST_PAUSE_MILLIS = 100;
    private static final long LONGEST_PAUSE_MILLIS = TimeUnit.MINUTES.toMillis(10);

    private final Client client;
    private final NameServer nameServer;
    private long pauseMillis = FIRST_PAUSE_MILLIS;

    Watcher(Client client) {
        this.client = client;
        this.nameServer = client.nameServer;
    }

    void run() throws ReflectiveOperationException, InterruptedException, ExecutionException {
        // A client that has never needed a NameServer gets no connection from us.
        while (client.exists() && nameServer.connection() == null) {
            Thread.sleep(Agent.CHECK_MILLIS);
        }
        while (client.exists()) {
            if (!client.isRunning()) {
                Thread.sleep(Agent.CHECK_MILLIS);
            } else if (followNextNotice()) {
                pauseMillis = FIRST_PAUSE_MILLIS;
            } else {
                pause();
            }
        }
    }

    private boolean followNextNotice() throws ReflectiveOperationException, InterruptedException, ExecutionException {
        try {
            long asked = System.nanoTime();
            Object reply = await(nameServer.ask());
            boolean isSilent = reply == null && millisSince(asked) >= NameServer.TIMEOUT_MILLIS;
            if (isSilent || reply != null && !NameServer.isSuccess(reply)) { // it tells of no changes
                pauseMillis = LONGEST_PAUSE_MILLIS;
                return false;
            }
            if (reply != null) {
                client.follow(NameServer.lines(reply));
            }
            return reply != null;
        } catch (InvocationTargetException failedCall) {
            return false;
        }
    }

    /** Returns null if the connection ends first. Clients before 4.3.0 do not fail a request then. */
    private Object await(CompletableFuture<Object> reply) throws InterruptedException, ExecutionException {
        Object connection = nameServer.connection();
        do {
            try {
                return reply.get(Agent.CHECK_MILLIS, TimeUnit.MILLISECONDS);
            } catch (TimeoutException notYet) {
                // Look at the connection again.
            }
        } while (client.exists() && nameServer.connection() == connection);
        return null;
    }

    /** Waits twice as long each time, but only until the client has a new connection. */
    private void pause() throws InterruptedException {
        long began = System.nanoTime();
        long length = ThreadLocalRandom.current().nextLong(pauseMillis / 2, pauseMillis);
        pauseMillis = Math.min(2 * pauseMillis, LONGEST_PAUSE_MILLIS);

        Object failed = nameServer.connection();
        while (client.exists() && millisSince(began) < length) {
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
