package routelog.agent;

import java.lang.reflect.Field;
import java.lang.reflect.Method;

/** Reaches RocketMQ's objects, whose classes differ between versions and are not on the agent's class path. */
final class Reflect {
    private Reflect() {}

    /** Reads a field of an object, or a static field of a Class. */
    static Object field(Object target, String name) throws ReflectiveOperationException {
        Class<?> first = target instanceof Class ? (Class<?>) target : target.getClass();
        for (Class<?> type = first; type != null; type = type.getSuperclass()) {
            for (Field field : type.getDeclaredFields()) {
                if (field.getName().equals(name)) {
                    field.setAccessible(true);
                    return field.get(target);
                }
            }
        }
        throw new NoSuchFieldException(name);
    }

    /** Finds a method by its name and the number of its parameters, whether it is public or not. */
    static Method method(Object target, String name, int parameters) throws NoSuchMethodException {
        for (Class<?> type = target.getClass(); type != null; type = type.getSuperclass()) {
            for (Method method : type.getDeclaredMethods()) {
                if (method.getName().equals(name) && method.getParameterCount() == parameters) {
                    method.setAccessible(true);
                    return method;
                }
            }
        }
        throw new NoSuchMethodException(name);
    }

    /** Calls a public method, whether its class is public or not. */
    static Object call(Object target, String name) throws ReflectiveOperationException {
        Method method = target.getClass().getMethod(name);
        method.setAccessible(true);
        return method.invoke(target);
    }
}
