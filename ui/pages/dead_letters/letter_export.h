#pragma once

#include "base/worker.h"
#include "client/api_client.h"
#include "protocol/dead_letters.h"

namespace forebay::ui {

// Writes the dead letters that a filter matches to a file, on a thread of its own: pages of payloads take too long to
// decode for the window's. Destroying it abandons the file.
class LetterExport : public QObject
{
    Q_OBJECT

public:
    LetterExport(const client::Endpoint& gateway, const protocol::DeadLetterFilter& filter, const QString& path);
    ~LetterExport() override;
    Q_DISABLE_COPY_MOVE(LetterExport)

Q_SIGNALS:
    void progressed(qint64 count);
    // `damaged` more matched, but the store could not give their payloads.
    void ended(qint64 count, qint64 damaged, const QString& error);

private:
    void start(const client::Endpoint& gateway, const protocol::DeadLetterFilter& filter, const QString& path);
    void fetchPage();
    void writePage(const client::Reply<protocol::ExportPage>& reply);

    struct Work;
    std::unique_ptr<Work> m_work; // only the worker's thread uses it
    Worker m_worker{"export"};
};

} // namespace forebay::ui
