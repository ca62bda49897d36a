#include "pages/dead_letters/letter_export.h"

#include <QSaveFile>

#include "client/export_progress.h"

namespace forebay::ui {

struct LetterExport::Work
{
    client::ApiClient api;
    client::ExportProgress progress;
    QSaveFile file;
};

LetterExport::LetterExport(const client::Endpoint& gateway, const protocol::DeadLetterFilter& filter,
                           const QString& path)
{
    // From the event loop, by when whoever made this has connected to it.
    const auto postStart = [=, this] { m_worker.post([=, this] { start(gateway, filter, path); }); };
    QMetaObject::invokeMethod(this, postStart, Qt::QueuedConnection);
}

LetterExport::~LetterExport()
{
    m_worker.stop([this] { m_work.reset(); });
}

void LetterExport::start(const client::Endpoint& gateway, const protocol::DeadLetterFilter& filter, const QString& path)
{
    // NOLINTNEXTLINE(modernize-make-unique): its members cannot be moved
    m_work.reset(new Work{client::ApiClient(gateway), client::ExportProgress(filter), QSaveFile(path)});
    if (m_work->file.open(QIODevice::WriteOnly))
        fetchPage();
    else
        Q_EMIT ended(0, 0, m_work->file.errorString());
}

void LetterExport::fetchPage()
{
    m_work->api.send(m_work->progress.nextRequest(), &m_work->file, std::bind_front(&LetterExport::writePage, this));
}

void LetterExport::writePage(const client::Reply<protocol::ExportPage>& reply)
{
    auto& [api, progress, file] = *m_work;
    if (reply.failure) {
        Q_EMIT ended(progress.exported(), progress.damaged(), reply.failure->message());
        return;
    }
    file.write(progress.add(reply.value)); // commit() reports a failure
    if (progress.isDone()) {
        Q_EMIT ended(progress.exported(), progress.damaged(), file.commit() ? QString() : file.errorString());
        return;
    }
    Q_EMIT progressed(progress.exported());
    fetchPage();
}

} // namespace forebay::ui
