import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.spring.core.RocketMQTemplate;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.context.ConfigurableApplicationContext;

/** App, with the producer that RocketMQ's Spring Boot starter makes. */
@EnableAutoConfiguration
public class SpringApp implements BeanPostProcessor {
    public static void main(String[] args) throws Exception {
        try (ConfigurableApplicationContext context = SpringApplication.run(SpringApp.class, args)) {
            App app = new App();
            app.producers.add(context.getBean(RocketMQTemplate.class).getProducer());
            app.serve();
        }
    }

    @Override
    public Object postProcessBeforeInitialization(Object bean, String name) {
        if (bean instanceof DefaultMQProducer) {
            ((DefaultMQProducer) bean).setPollNameServerInterval(App.NEVER);
        }
        return bean;
    }
}
