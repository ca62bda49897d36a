#include "demo/demo.h"

#include "base/files.h"
#include "base/worker.h"
#include "client/api_client.h"
#include "client/routes.h"
#include "demo/envelopes.h"
#include "http/server.h"

#include <cmath>

namespace forebay::demo {
namespace {

using client::ApiClient;
using protocol::JobKind;

constexpr auto tickInterval = 100ms;

// Takes callbacks at /ok, every third attempt at /flaky, and none at /down.
class Receiver final : public http::Application
{
public:
    Receiver() { m_server.start(*this); }
    ~Receiver() override { m_server.stop(); }
    Q_DISABLE_COPY_MOVE(Receiver)

    QString url(const QString& path) const { return "http://127.0.0.1:" + QString::number(m_server.port()) + path; }

    http::RequestHandling accept(const http::Request& request) override
    {
        const bool takes = request.path() == "/ok" || (request.path() == "/flaky" && ++m_flakyAttempts % 3 == 0);
        return {limits::documentBytes, false, [takes](const http::RequestPtr&, const http::Respond& respond) {
                    respond({.status = takes ? 200 : 503,
                             .body = takes ? R"({"received":true})"
                                           : R"({"error":"the demo's receiver is failing on purpose"})"});
                }};
    }

    http::Response responseFor(const http::Request& /*request*/, const Failure& failure) override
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

struct Demo::Simulation
{
    client::Endpoint gateway;
    Settings settings;
    Receiver receiver;
    Envelopes envelopes;
    ApiClient* operatorClient = nullptr;
    std::map<QString, ApiClient*> agents;
    qint64 ticks = 0;
    int uploads = 0;
    protocol::GroupOffsets previousEnds;
    Worker worker{"demo"};

    template <typename T>
    void ask(const client::Request<T>& request, std::type_identity_t<std::function<void(const T&)>> then = {})
    {
        operatorClient->send(request, operatorClient, [then](const client::Reply<T>& reply) {
            if (then && !reply.failure)
                then(reply.value);
        });
    }

    void begin()
    {
        operatorClient = new ApiClient(gateway, worker.context());
        for (const QString name : {"orders-db", "billing-db", "reports-db"}) {
            ask(client::createToken({protocol::Role::Ingest, name}),
                [this, name](const protocol::CreatedToken& created) {
                    client::Endpoint asAgent = gateway;
                    asAgent.token = created.token;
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
            found->second->send(client::sendPlans(body, {}), found->second, [](const client::RawReply&) {});
    }

    void sendPlans()
    {
        const double seconds = toSeconds(++ticks * tickInterval);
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
        const bool jobFails = receiverPath == "/down";
        for (int i = 0; i < (jobFails ? 12 : 300); ++i) {
            if (jobFails)
                content += envelopes.ofUnknownVersion() + '\n';
            else
                content += (i % 100 == 99 ? envelopes.faulty() : envelopes.good()) + '\n';
        }
        replacePrivateFile(path, content);
        const JobKind kind =
            std::array{JobKind::DescribePass, JobKind::SampleRefresh, JobKind::RelationPass}.at(size_t(uploads++ % 3));
        ask(client::uploadFile(dataset, path, {receiver.url(receiverPath), "the demo's secret"}),
            [this, dataset, kind](const protocol::UploadReceipt&) { ask(client::createJob({dataset, kind})); });
    }

    // Commits where the topic ended a moment ago, as a consumer that is a little behind would.
    void consume()
    {
        ask(client::readTopic(settings.topic), [this](const protocol::Topic& topic) {
            protocol::GroupOffsets ends;
            for (const protocol::TopicPartition& partition : topic.partitions)
                ends[QString::number(partition.partition)] = partition.endOffset.value_or(0);
            ask(client::commitGroup(topic.topic, settings.consumerGroup, {std::exchange(previousEnds, ends)}));
        });
    }
};

Demo::Demo(const client::Endpoint& gateway, const Settings& settings) : m_simulation(new Simulation{gateway, settings})
{
    Simulation& simulation = *m_simulation;
    simulation.worker.post([&simulation] { simulation.begin(); });
    simulation.worker.every(tickInterval, [&simulation] { simulation.sendPlans(); });
    simulation.worker.every(1s, [&simulation] { simulation.consume(); });
    simulation.worker.every(45s, [&simulation] { simulation.upload(simulation.uploads % 2 == 0 ? "/ok" : "/flaky"); });
}

Demo::~Demo() = default;

} // namespace forebay::demo
