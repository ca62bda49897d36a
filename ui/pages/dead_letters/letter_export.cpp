#include "pages/dead_letters/letter_export.h"

#include "client/documents.h"

#include <QSaveFile>

namespace forebay::ui {

struct LetterExport::Work
{
    client::ApiClient api;
    client::Query filter;
    QSaveFile file;
    qint64 count = 0;
    qint64 damaged = 0;
};

LetterExport::LetterExport(const client::Endpoint& gateway, const client::Query& filter, const QString& path)
{
    // From the event loop, by when whoever made this has connected to it.
    QMetaObject::invokeMethod(
        this,
        [=, this] {
            m_worker.post([=, this] {
                // NOLINTNEXTLINE(modernize-make-unique): its members cannot be moved
                m_work.reset(new Work{client::ApiClient(gateway), filter, QSaveFile(path)});
                if (m_work->file.open(QIODevice::WriteOnly))
                    fetchAfter(0);
                else
                    Q_EMIT ended(0, 0, m_work->file.errorString());
            });
        },
        Qt::QueuedConnection);
}

LetterExport::~LetterExport()
{
    m_worker.stop([this] { m_work.reset(); });
}

void LetterExport::fetchAfter(qint64 position)
{
    Work& work = *m_work;
    work.api.send(client::Request::search("dead-letters:export", work.filter, {{"after", QString::number(position)}}),
                  &work.file, [this, &work](const client::Reply& reply) {
                      if (reply.failure) {
                          Q_EMIT ended(work.count, work.damaged, reply.failure->message());
                          return;
                      }
                      const QJsonObject page = reply.json();
                      for (const QJsonValue item : page["items"].toArray()) {
                          const QByteArray line = client::exportLineOf(item);
                          ++(line.isEmpty() ? work.damaged : work.count);
                          work.file.write(line); // commit() reports a failure
                      }
                      if (page["next"].isNull()) {
                          Q_EMIT ended(work.count, work.damaged,
                                       work.file.commit() ? QString() : work.file.errorString());
                          return;
                      }
                      Q_EMIT progressed(work.count);
                      fetchAfter(page["next"].toInteger());
                  });
}

} // namespace forebay::ui
