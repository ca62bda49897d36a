#include "pages/jobs/upload_panel.h"

#include "base/format.h"

#include <QFormLayout>

namespace forebay::ui {

UploadPanel::UploadPanel(Session& session)
    : m_session(session),
      m_upload(session),
      m_start(
          button({"Upload", "upload", ButtonStyle::Primary, "Ctrl+Return", "Start the upload"}, [this] { upload(); }))
{
    m_secret->setEchoMode(QLineEdit::Password);
    m_headers->setEchoMode(QLineEdit::PasswordEchoOnEdit);
    m_message->setAccessibleName("Upload outcome");
    QPushButton* browse = button({.text = "Choose…"}, [this] {
        chooseFileToOpen(this, "Upload a file of envelopes", [this](const QString& path) { m_path->setText(path); });
    });
    QPushButton* cancel = button({.text = "Cancel", .name = "Cancel the upload"}, [this] {
        m_upload.abandon();
        Q_EMIT closed();
    });
    QWidget* file = widgetOf(row({Grow{m_path}, browse}));
    QFormLayout* fields = form({{"File", file},
                                {"Dataset", m_dataset},
                                {"Callback URL", m_url},
                                {"Its secret", m_secret},
                                {"Its headers", m_headers}});
    QBoxLayout* actions = row({Stretch{}, cancel, m_start});
    setLayout(column({new Label("Upload a file", TextStyle::Heading), fields, actions, m_bar, m_message, Stretch{}},
                     space::medium));
    connect(m_path, &QLineEdit::textChanged, this, &UploadPanel::refresh);
}

void UploadPanel::open(const QString& path)
{
    if (m_upload.isOpen())
        return;
    m_path->setText(path);
    m_message->show("A file can also be dropped on this page. For raw EXPLAIN output and logs, use the Send page.",
                    Tone::Muted);
    m_path->setFocus();
    refresh();
}

void UploadPanel::refresh()
{
    enableUnless(m_start, m_session.denialReason(Permission::Send), !m_upload.isOpen() && !m_path->text().isEmpty());
    m_bar->setVisible(m_upload.isOpen());
}

void UploadPanel::upload()
{
    const auto onProgress = [this](qint64 sent, qint64 total) {
        showProgress(m_bar, sent, total);
        if (total > 0 && m_upload.isOpen())
            m_message->show("Sent " + formatBytes(sent) + " of " + formatBytes(total) + ".", Tone::Muted);
    };
    const auto onReply = [this](const client::Reply<protocol::UploadReceipt>& reply) {
        refresh();
        if (reply.failure)
            m_message->show(reply.failure->message(), Tone::Danger);
        else
            Q_EMIT uploaded(reply.value.jobId);
    };
    const QString dataset = m_dataset->text().isEmpty() ? "default" : m_dataset->text();
    const protocol::UploadForm callback{m_url->text(), m_secret->text(), m_headers->text()};
    m_upload.send(client::uploadFile(dataset, m_path->text(), callback, onProgress), onReply);
    refresh();
}

} // namespace forebay::ui
