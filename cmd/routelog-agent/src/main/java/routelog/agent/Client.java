package routelog.agent;

import java.util.List;

/** Something in the JVM that looks routes up and keeps them. */
interface Client {
    /** Returns null for a part of a library that is no client. */
    static Client of(Object part) throws ReflectiveOperationException {
        switch (part.getClass().getSimpleName()) {
            case "MQClientInstance":
                return new Instance(part);
            case "DefaultMessagingProcessor":
                return new ProxyCache(part);
            default:
                return null;
        }
    }

    NameServer nameServer();

    /** Returns false before it has started, and once the application has shut it down. */
    boolean isRunning() throws ReflectiveOperationException;

    /** Does what the lines of a notice say. The Go package agents describes them. */
    void follow(List<String> notice) throws ReflectiveOperationException;
}
