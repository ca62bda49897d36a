// What `send` and `send --follow` share: batches, their delivery, and the account of it all.
#pragma once

#include "capture/envelope_reader.h"
#include "commands/command.h"
#include "core/worker.h"

namespace forebay::commands {

// Envelopes for one request, and where each came from.
class Batch
{
public:
    void add(const capture::Item& item, const QString& file);

    bool isEmpty() const { return m_places.empty(); }
    // Whether `item` should go in the next batch instead.
    bool isFullFor(const capture::Item& item) const;
    const QByteArray& body() const { return m_body; }
    // "file:line" of what stands at a line of the body.
    QString placeOf(qint64 bodyLine) const;

private:
    struct Place
    {
        qint64 bodyLine;
        QString file;
        qint64 line;
    };

    QByteArray m_body;
    std::vector<Place> m_places;
    qint64 m_lines = 0;
};

// Thread-safe.
class Account
{
public:
    void found(const capture::Item& item, const QString& file);
    // Something that is not about one plan, such as a file that cannot be read.
    void failed(const QString& file, const QString& why);
    void answered(const Batch& batch, const QJsonObject& reply);

    qint64 plans() const;
    QString brief() const;
    Exit close(const Invocation& invocation, bool wasDryRun) const;

private:
    struct Figures
    {
        qint64 found = 0;
        qint64 accepted = 0;
        qint64 rejected = 0;
        qint64 unreadable = 0;
        qint64 failures = 0;
        std::map<capture::HashSource, qint64> hashSources;
        QJsonArray problems;
        QJsonArray rejections;
    };

    Guarded<Figures> m_figures;
};

// Delivers batches one at a time, each under an Idempotency-Key, so that a retry stores nothing twice and their order
// holds. It works on a thread of its own, so that the next batch can be read meanwhile.
class Courier
{
public:
    // With no `patience`, it waits for a gateway for ever.
    Courier(const Invocation& invocation, Account& account, std::optional<Millis> patience);
    ~Courier();
    Q_DISABLE_COPY_MOVE(Courier)

    // These first wait for the batch before, and throw its Failure.
    void send(Batch batch, const QString& key);
    void wait();

private:
    void deliver(const Batch& batch, const QString& key);
    client::Reply attempt(const client::Request& request);

    const Invocation& m_invocation;
    Account& m_account;
    const std::optional<Millis> m_patience;
    std::future<void> m_underWay;
    std::unique_ptr<client::ApiClient> m_api;
    bool m_hasReachedGateway = false;
    Worker m_worker{"courier"};
};

capture::WrapOptions wrapOptionsOf(const Invocation& invocation);

} // namespace forebay::commands
