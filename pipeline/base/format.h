// How figures and users' text are shown, the same in commands, logs, alerts and the console.
#pragma once

#include <QString>

namespace forebay {

QString formatCount(qint64 count);
// "1 record", "2,000 records"
QString formatCount(qint64 count, const QString& noun);
QString formatBytes(qint64 bytes);
QString formatRate(double perSecond);
QString formatDuration(double seconds);
QString formatPercent(double fraction);

enum class LineBreaks { Escape, Keep };
// Spells out control characters, bidirectional overrides and bytes that are not UTF-8, so that they cannot drive a
// terminal or hide text.
QString escapeControls(const QByteArray& bytes, LineBreaks lineBreaks = LineBreaks::Escape);
QString escapeControls(const QString& text, LineBreaks lineBreaks = LineBreaks::Escape);
QString elided(const QString& text, qsizetype length);
QString shellQuoted(const QString& text);

} // namespace forebay
