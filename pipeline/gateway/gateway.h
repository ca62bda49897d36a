#pragma once

#include "config/data_directory.h"

namespace forebay {

// The whole pipeline, on threads of its own. It serves from when it is made, which throws a Failure if it cannot, until
// it is destroyed.
class Gateway
{
public:
    Gateway(Settings settings, const QProcessEnvironment& environment);
    ~Gateway();
    Q_DISABLE_COPY_MOVE(Gateway)

    GatewayAddress address() const;
    QString firstToken() const;
    bool isFirstStart() const;

private:
    struct Stages;
    std::unique_ptr<Stages> m_stages;
};

// Only drains the outbox of a PostgreSQL store, from when it is made until it is destroyed.
class CallbackWorker
{
public:
    CallbackWorker(Settings settings, const QProcessEnvironment& environment);
    ~CallbackWorker();
    Q_DISABLE_COPY_MOVE(CallbackWorker)

private:
    struct Stages;
    std::unique_ptr<Stages> m_stages;
};

} // namespace forebay
