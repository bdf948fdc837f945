import org.apache.rocketmq.client.producer.DefaultMQProducer;
import org.apache.rocketmq.common.message.Message;

/** Sends to a topic until it is killed, with no retry, and prints a line for each send. Arguments: NameServers, topic. */
public class Steady {
    public static void main(String[] args) throws Exception {
        DefaultMQProducer producer = new DefaultMQProducer("steady");
        producer.setNamesrvAddr(args[0]);
        producer.setPollNameServerInterval(200); // so that every restart meets a poll
        producer.setRetryTimesWhenSendFailed(0);
        producer.setSendMsgTimeout(90_000); // a busy machine is no failure of a NameServer
        producer.start();
        while (true) {
            try {
                System.out.println("send: " + producer.send(new Message(args[1], new byte[] {1})).getSendStatus());
            } catch (Exception e) {
                System.out.println("send: " + e);
            }
            Thread.sleep(20);
        }
    }
}
