package routelog.agent;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicReference;

/** A client's own connection to its NameServer, with its TLS and its access key. */
final class NameServer {
    /** The node answers within a minute. */
    static final long TIMEOUT_MILLIS = 75_000;

    private static final int AWAIT_CHANGE = 29105;

    private final Object remoting;
    private final AtomicReference<?> chosen;
    private final Map<?, ?> connections;
    private final Method invokeAsync;

    /** Takes the client's MQClientAPIImpl. */
    NameServer(Object api) throws ReflectiveOperationException {
        remoting = Reflect.call(api, "getRemotingClient");
        chosen = (AtomicReference<?>) Reflect.field(remoting, "namesrvAddrChoosed");
        connections = (Map<?, ?>) Reflect.field(remoting, "channelTables");
        invokeAsync = Reflect.method(remoting, "invokeAsync", 4);
    }

    /** Returns an object that stands for the present connection, or null if there is none. */
    Object connection() throws ReflectiveOperationException {
        Object connection = chosenConnection();
        if (connection == null) {
            return null;
        }
        // A 4.x client keeps a closed connection in its table until the next call.
        return isOpening(connection) || (Boolean) Reflect.call(connection, "isOK") ? connection : null;
    }

    boolean isConnecting() throws ReflectiveOperationException {
        Object connection = chosenConnection();
        return connection != null && isOpening(connection);
    }

    private Object chosenConnection() {
        Object address = chosen.get();
        return address == null ? null : connections.get(address);
    }

    private static boolean isOpening(Object connection) throws ReflectiveOperationException {
        return !((Future<?>) Reflect.call(connection, "getChannelFuture")).isDone();
    }

    /**
     * Asks for the next notice. The result is null if the connection failed.
     *
     * <p>Apache's NameServer 4.x never answers. The timeout of invokeSync would then close the connection.
     */
    CompletableFuture<Object> ask(String body) throws ReflectiveOperationException {
        Class<?> commandType = invokeAsync.getParameterTypes()[1];
        Class<?> callbackType = invokeAsync.getParameterTypes()[3];
        Class<?> headerType = commandType.getMethod("readCustomHeader").getReturnType();
        Object request = commandType.getMethod("createRequestCommand", int.class, headerType)
                .invoke(null, AWAIT_CHANGE, null);
        commandType.getMethod("setBody", byte[].class).invoke(request, body.getBytes(StandardCharsets.UTF_8));

        CompletableFuture<Object> reply = new CompletableFuture<>();
        InvocationHandler handler = (proxy, method, arguments) -> {
            switch (method.getName()) {
                case "operationComplete":
                    reply.complete(arguments[0] == null ? null : Reflect.call(arguments[0], "getResponseCommand"));
                    return null;
                case "operationFail":
                    reply.complete(null);
                    return null;
                default:
                    return method.getDeclaringClass() == Object.class ? method.invoke(reply, arguments) : null;
            }
        };
        Object callback = Proxy.newProxyInstance(callbackType.getClassLoader(), new Class<?>[] {callbackType}, handler);
        invokeAsync.invoke(remoting, null, request, TIMEOUT_MILLIS, callback);
        return reply;
    }

    static int code(Object reply) throws ReflectiveOperationException {
        return (Integer) Reflect.call(reply, "getCode");
    }

    static List<String> lines(Object reply) throws ReflectiveOperationException {
        byte[] body = (byte[]) Reflect.call(reply, "getBody");
        String text = body == null ? "" : new String(body, StandardCharsets.UTF_8);
        return Arrays.asList(text.split("\n"));
    }
}
