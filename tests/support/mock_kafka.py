"""librdkafka's mock cluster: a cheap sink that can be told to fail. It keeps too little to prove no loss."""

import ctypes
import ctypes.util

PRODUCE = 0


class MockKafka:
    def __init__(self, topics):
        self.library = library = ctypes.CDLL(ctypes.util.find_library("rdkafka"))
        for name in ("rd_kafka_conf_new", "rd_kafka_new", "rd_kafka_mock_cluster_new"):
            getattr(library, name).restype = ctypes.c_void_p
        library.rd_kafka_mock_cluster_bootstraps.restype = ctypes.c_char_p
        self.topics = topics
        self.owner = self._client({})
        self.cluster = ctypes.c_void_p(library.rd_kafka_mock_cluster_new(self.owner, 1))
        self.brokers = library.rd_kafka_mock_cluster_bootstraps(self.cluster).decode()
        for name, partitions in topics.items():
            library.rd_kafka_mock_topic_create(self.cluster, name.encode(), partitions, 1)
        self.reader = self._client({"bootstrap.servers": self.brokers, "socket.nagle.disable": "true"})

    def _client(self, options):
        config = ctypes.c_void_p(self.library.rd_kafka_conf_new())
        error = ctypes.create_string_buffer(512)
        for name, value in {"log_level": "0", **options}.items():
            self.library.rd_kafka_conf_set(config, name.encode(), value.encode(), error, ctypes.c_size_t(512))
        return ctypes.c_void_p(self.library.rd_kafka_new(0, config, error, ctypes.c_size_t(512)))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.library.rd_kafka_destroy(self.reader)
        self.library.rd_kafka_mock_cluster_destroy(self.cluster)
        self.library.rd_kafka_destroy(self.owner)

    def count(self, topic):
        """Records appended so far."""
        total, first, last = 0, ctypes.c_int64(), ctypes.c_int64()
        for partition in range(self.topics[topic]):
            error = self.library.rd_kafka_query_watermark_offsets(
                self.reader, topic.encode(), partition, ctypes.byref(first), ctypes.byref(last), 10000
            )
            assert error == 0, error
            total += last.value
        return total

    def fail_next_produces(self, *error_codes):
        errors = (ctypes.c_int * len(error_codes))(*error_codes)
        push = self.library.rd_kafka_mock_push_request_errors_array
        push(self.cluster, ctypes.c_int16(PRODUCE), ctypes.c_size_t(len(error_codes)), errors)

    def set_up(self, up):
        (self.library.rd_kafka_mock_broker_set_up if up else self.library.rd_kafka_mock_broker_set_down)(
            self.cluster, 1
        )

    def set_topic_error(self, topic, error_code):
        self.library.rd_kafka_mock_topic_set_error(self.cluster, topic.encode(), error_code)
