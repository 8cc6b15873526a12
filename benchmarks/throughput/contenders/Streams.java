// The job of job.py in Kafka Streams: one thread, a cached in-memory store with a changelog, and no regrouping.
// It drains the topic once unmeasured, under another name, so that the JVM is warm.

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonParser;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Properties;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.Stores;

public class Streams {
    static final JsonFactory JSON = new JsonFactory();
    static final AtomicLong DONE = new AtomicLong();

    static class Judge implements Processor<byte[], byte[], Void, Void> {
        KeyValueStore<String, Long> store;

        public void init(ProcessorContext<Void, Void> context) {
            store = context.getStateStore("state");
        }

        public void process(Record<byte[], byte[]> record) {
            String machine = null, result = null;
            try (JsonParser parser = JSON.createParser(record.value())) {
                parser.nextToken();
                for (String field; (field = parser.nextFieldName()) != null; ) {
                    parser.nextToken();
                    if (field.equals("machine")) machine = parser.getText();
                    else if (field.equals("result")) result = parser.getText();
                    else parser.skipChildren();
                }
            } catch (IOException error) {
                throw new UncheckedIOException(error);
            }
            Long stored = store.get(machine);
            long state = stored == null ? 0 : stored;
            store.put(machine, state + (1L << 32) + (result.equals("fail") ? 54 : (int) state > 0 ? -1 : 0));
            DONE.lazySet(DONE.get() + 1);
        }
    }

    static KafkaStreams start(String name) {
        var store = Stores.keyValueStoreBuilder(Stores.inMemoryKeyValueStore("state"), Serdes.String(), Serdes.Long());
        var bytes = Serdes.ByteArray().deserializer();
        var topology = new Topology()
            .addSource("in", bytes, bytes, System.getenv("BENCHMARK_TOPIC"))
            .addProcessor("judge", Judge::new, "in")
            .addStateStore(store.withCachingEnabled(), "judge");
        var settings = new Properties();
        settings.put("application.id", name);
        settings.put("bootstrap.servers", System.getenv("BENCHMARK_BOOTSTRAP"));
        settings.put("state.dir", "state");
        settings.put("commit.interval.ms", 60_000);
        settings.put("max.poll.records", 5_000);
        settings.put("buffered.records.per.partition", 20_000);
        settings.put("max.partition.fetch.bytes", 4 << 20);
        settings.put("receive.buffer.bytes", -1);
        var streams = new KafkaStreams(topology, settings);
        streams.start();
        return streams;
    }

    public static void main(String[] arguments) throws InterruptedException {
        String name = System.getenv("BENCHMARK_NAME");
        try (var warmUp = start("warm-" + name)) {
            while (DONE.get() < Long.parseLong(System.getenv("BENCHMARK_EVENTS"))) Thread.sleep(50);
        }
        DONE.set(0);
        Runtime.getRuntime().addShutdownHook(new Thread(start(name)::close));
        while (true) {
            double cpu = ProcessHandle.current().info().totalCpuDuration().get().toNanos() / 1e9;
            long done = DONE.get();
            System.out.println("progress " + System.currentTimeMillis() / 1e3 + " " + cpu + " " + done + " " + done);
            Thread.sleep(50);
        }
    }
}
