#pragma once

#include <QString>

#include <atomic>
#include <memory>
#include <mutex>

namespace forebay {

// Whether the gateway takes new records. Thread-safe.
class Lifecycle
{
public:
    explicit Lifecycle(const QString& dataDir);

    bool isDraining() const { return m_draining; }
    // A drain outlasts a restart, so that a crash puts no records on a machine that is about to be removed.
    // Returns whether this changed anything. Throws a Failure if it cannot be saved.
    bool setDraining(bool draining);

    // A drain waits for a request with records for as long as the result is kept. Throws a Failure if nothing new is
    // taken.
    std::shared_ptr<void> admitRequest();
    bool hasAdmittedRequests() const { return m_admitted > 0; }

    std::atomic<bool> stopping = false;

private:
    const QString m_dataDir;
    std::mutex m_changing;
    std::atomic<bool> m_draining;
    std::atomic<int> m_admitted = 0;
};

} // namespace forebay
