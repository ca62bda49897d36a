#pragma once

#include <QString>

#include <atomic>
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

    std::atomic<bool> stopping = false;
    // Requests with records that were let in and are not yet answered. A drain waits for them.
    std::atomic<int> requestsAdmitted = 0;

private:
    const QString m_dataDir;
    std::mutex m_changing;
    std::atomic<bool> m_draining;
};

} // namespace forebay
