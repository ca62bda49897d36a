import java.util.Map;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Refuses topics as managed clusters do: by their settings, and some by their name. */
public class SizeCapPolicy implements CreateTopicPolicy {
    public void validate(RequestMetadata request) {
        if (Integer.parseInt(request.configs().getOrDefault("max.message.bytes", "0")) > 8 << 20)
            throw new PolicyViolationException("max.message.bytes may be 8 MiB at most");
        if (request.topic().startsWith("plain") && !request.configs().isEmpty())
            throw new PolicyViolationException("This topic takes no settings");
        if (request.topic().startsWith("banned"))
            throw new PolicyViolationException("Ask the platform team");
    }

    public void configure(Map<String, ?> settings) {}

    public void close() {}
}
