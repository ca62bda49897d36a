#include "demo/demo.h"

#include "base/files.h"
#include "base/worker.h"
#include "client/api_client.h"
#include "demo/envelopes.h"
#include "http/server.h"

#include <cmath>

namespace forebay::demo {
namespace {

using client::ApiClient;
using client::Reply;
using client::Request;

constexpr auto beat = 100ms;

// Takes callbacks at /ok, every third attempt at /flaky, and none at /down.
class Receiver final : public http::Application
{
public:
    Receiver() { m_server.start(*this); }
    ~Receiver() override { m_server.stop(); }
    Q_DISABLE_COPY_MOVE(Receiver)

    QString url(const QString& path) const { return "http://127.0.0.1:" + QString::number(m_server.port()) + path; }

    http::RequestPlan accept(const http::Request& request) override
    {
        const bool takes = request.path() == "/ok" || (request.path() == "/flaky" && ++m_flakyAttempts % 3 == 0);
        return {limits::documentBytes, false, [takes](const http::RequestPtr&, const http::Respond& respond) {
                    respond({.status = takes ? 200 : 503,
                             .body = takes ? R"({"received":true})"
                                           : R"({"error":"the demo's receiver is failing on purpose"})"});
                }};
    }

    http::Response describe(const http::Request& /*request*/, const Failure& failure) override
    {
        return {.status = int(failure.status())};
    }

private:
    std::atomic<int> m_flakyAttempts = 0;
    http::Server m_server{{QHostAddress::LocalHost}};
};

} // namespace

SettingValues settingFlags()
{
    return {{"listen", {"127.0.0.1:0"}},
            {"gateway_id", {"demo"}},
            {"callback_backoff_s", {"0,2,5,10,20"}},
            {"embedded_max_bytes", {"256MiB"}},
            {"uploads_max_bytes", {"256MiB"}}};
}

struct Demo::Cast
{
    client::Endpoint gateway;
    Settings settings;
    Receiver receiver;
    Envelopes envelopes;
    ApiClient* operatorClient = nullptr;
    std::map<QString, ApiClient*> agents;
    qint64 beats = 0;
    int uploads = 0;
    QJsonObject consumerBehind;
    Worker worker{"demo"};

    void ask(const Request& request, const std::function<void(const QJsonObject&)>& then = {})
    {
        operatorClient->send(request, operatorClient, [then](const Reply& reply) {
            if (then && !reply.failure)
                then(reply.json());
        });
    }

    void begin()
    {
        operatorClient = new ApiClient(gateway, worker.context());
        for (const QString name : {"orders-db", "billing-db", "reports-db"}) {
            ask(Request::post("tokens", {{"role", "ingest"}, {"name", name}}),
                [this, name](const QJsonObject& created) {
                    client::Endpoint asAgent = gateway;
                    asAgent.token = created["token"].toString();
                    agents[name] = new ApiClient(asAgent, worker.context());
                });
        }
        for (const char* path : {"/ok", "/down", "/flaky"})
            upload(path);
    }

    void post(const QString& agent, int count, const std::function<QByteArray()>& make)
    {
        QByteArray body;
        for (int i = 0; i < count; ++i)
            body += make() + '\n';
        if (const auto found = agents.find(agent); found != agents.end() && count > 0)
            found->second->send({"POST", "plans", {}, body}, found->second, [](const Reply&) {});
    }

    void sendPlans()
    {
        const double seconds = toSeconds(++beats * beat);
        const double load = 14 + 5 * std::sin(seconds / 9) + 2 * std::sin(seconds / 2.3) + 3 * envelopes.chance();
        const bool early = seconds < 2; // so that a first look finds dead letters of each kind
        post("orders-db", int(load), [this] { return envelopes.good(); });
        post("billing-db", int(load / 2),
             [&] { return envelopes.chance() < (early ? 0.15 : 0.02) ? envelopes.faulty() : envelopes.good(); });
        post("reports-db", envelopes.chance() < (early ? 1 : 0.15) ? 1 : 0,
             [this] { return envelopes.ofUnknownVersion(); });
    }

    void upload(const QString& receiverPath)
    {
        const QString dataset = QStringList{"nightly-capture", "staging-logs", "load-test"}[uploads % 3];
        const QString path = settings.configDir + '/' + dataset + ".ndjson";
        QByteArray content;
        for (int i = 0; i < 300; ++i)
            content += (receiverPath == "/down" ? (i < 12 ? envelopes.ofUnknownVersion() : "")
                        : i % 100 == 99         ? envelopes.faulty()
                                                : envelopes.good()) +
                       '\n';
        replacePrivateFile(path, content);
        const QString kind = QStringList{"DESCRIBE_PASS", "SAMPLE_REFRESH", "RELATION_PASS"}[uploads++ % 3];
        ask(Request::uploadTo(
                dataset,
                {path, {{"callback_url", receiver.url(receiverPath)}, {"callback_secret", "the demo's secret"}}}),
            [this, dataset, kind](const QJsonObject&) {
                ask(Request::post("ingest-jobs", {{"dataset_id", dataset}, {"job_kind", kind}}));
            });
    }

    // Commits where the topic ended a moment ago, as a consumer that is a little behind would.
    void consume()
    {
        const QString topic = "topics/" + settings.topic;
        ask(Request::get(topic), [this, topic](const QJsonObject& described) {
            QJsonObject ends;
            for (const QJsonValue partition : described["partitions"].toArray())
                ends[QString::number(partition["partition"].toInt())] = partition["end_offset"];
            ask({"PUT",
                 topic + "/groups/" + settings.consumerGroup,
                 {},
                 toJsonText(QJsonObject{{"offsets", std::exchange(consumerBehind, ends)}})});
        });
    }
};

Demo::Demo(const client::Endpoint& gateway, const Settings& settings) : m_cast(new Cast{gateway, settings})
{
    Cast& cast = *m_cast;
    cast.worker.post([&cast] { cast.begin(); });
    cast.worker.every(beat, [&cast] { cast.sendPlans(); });
    cast.worker.every(1s, [&cast] { cast.consume(); });
    cast.worker.every(45s, [&cast] { cast.upload(cast.uploads % 2 == 0 ? "/ok" : "/flaky"); });
}

Demo::~Demo() = default;

} // namespace forebay::demo
