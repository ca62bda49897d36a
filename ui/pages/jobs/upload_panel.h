#pragma once

#include "kit/controls.h"
#include "session/latest_request.h"

namespace forebay::ui {

class UploadPanel : public QWidget
{
    Q_OBJECT

public:
    explicit UploadPanel(Session& session);

    void open(const QString& path);
    void refresh();

Q_SIGNALS:
    void uploaded(const QString& jobId);
    void closed();

private:
    void upload();

    Session& m_session;
    LatestRequest m_upload;
    QLineEdit* m_path = lineEdit("File", "Envelopes: plain, gzip, zstd or xz");
    QLineEdit* m_dataset = lineEdit("Dataset", "default");
    QLineEdit* m_url = lineEdit("Callback URL", "Optional: https://…");
    QLineEdit* m_secret = lineEdit("Callback secret", "Optional: 8 to 512 characters");
    QLineEdit* m_headers = lineEdit("Callback headers", R"(Optional: {"Name": "value"})");
    QProgressBar* m_bar = progressBar("Upload progress");
    Label* m_message = new Label({}, TextStyle::Body, Tone::Muted, Label::Overflow::Wrap);
    QPushButton* m_start;
};

} // namespace forebay::ui
