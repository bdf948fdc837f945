import java.io.File;
import java.lang.ref.WeakReference;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.ArrayList;
import java.util.List;

/**
 * Deploys App in a class loader of its own and undeploys it, as a servlet container does. Its arguments are a
 * NameServer, the folder of App, and a folder of jars. It prints "collected" once the loader is gone.
 */
public class Container {
    public static void main(String[] args) throws Exception {
        List<URL> urls = new ArrayList<>();
        urls.add(new File(args[1]).toURI().toURL());
        for (File jar : new File(args[2]).listFiles((dir, name) -> name.endsWith(".jar"))) {
            urls.add(jar.toURI().toURL());
        }

        // A thread of its own takes the client's thread-local values with it.
        List<WeakReference<ClassLoader>> loader = new ArrayList<>();
        Thread deployment = new Thread(() -> loader.add(deploy(urls, args[0])));
        deployment.start();
        deployment.join();
        deployment = null;

        while (loader.get(0).get() != null) {
            System.gc();
            Thread.sleep(500);
        }
        System.out.println("collected");
    }

    private static WeakReference<ClassLoader> deploy(List<URL> urls, String namesrv) {
        ClassLoader jdk = ClassLoader.getSystemClassLoader().getParent();
        URLClassLoader loader = new URLClassLoader(urls.toArray(new URL[0]), jdk);
        Thread.currentThread().setContextClassLoader(loader);
        try {
            Object app = loader.loadClass("App").getConstructor().newInstance();
            Method run = app.getClass().getMethod("run", String[].class);
            run.invoke(app, (Object) new String[] {"producer", namesrv});
            Object brokers = "";
            while (brokers.equals("")) { // on a busy machine, the first lookup can time out
                brokers = run.invoke(app, (Object) new String[] {"brokers", "orders"});
            }
            System.out.println("brokers " + brokers);
            System.in.read();
            run.invoke(app, (Object) new String[] {"shutdown"});
        } catch (Exception e) {
            throw new IllegalStateException(e);
        }
        return new WeakReference<>(loader);
    }
}
