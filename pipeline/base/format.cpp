#include "base/format.h"

#include <QLocale>
#include <QRegularExpression>

#include <cmath>

namespace forebay {
namespace {

const QLocale& english()
{
    static const QLocale locale(QLocale::English, QLocale::UnitedStates);
    return locale;
}

qsizetype utf8Length(uchar lead)
{
    return lead < 0xC0 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
}

bool isInvisibleControl(char16_t c)
{
    return c < 0x20 || (c >= 0x7F && c <= 0x9F) || (c >= 0x2028 && c <= 0x202E) || (c >= 0x2066 && c <= 0x2069);
}

} // namespace

QString formatCount(qint64 count)
{
    return english().toString(count);
}

QString formatCount(qint64 count, const QString& noun)
{
    return formatCount(count) + ' ' + noun + (count == 1 ? "" : "s");
}

QString formatBytes(qint64 bytes)
{
    return bytes < 1024 ? QString::number(bytes) + " B" : english().formattedDataSize(bytes, 1);
}

QString formatRate(double perSecond)
{
    return english().toString(perSecond, 'f', perSecond > 0 && perSecond < 10 ? 1 : 0) + "/s";
}

QString formatDuration(double seconds)
{
    if (seconds < 0.9995)
        return QString::number(seconds * 1000, 'f', seconds > 0 && seconds < 0.01 ? 1 : 0) + " ms";
    const qint64 whole = std::llround(seconds);
    if (whole < 120)
        return QString::number(whole) + " s";
    if (whole < 7200)
        return QString::number(whole / 60) + " min";
    if (whole < 172'800)
        return QString::number(whole / 3600) + " h";
    return QString::number(whole / 86'400) + " days";
}

QString formatPercent(double fraction)
{
    return QString::number(fraction * 100, 'f', fraction > 0 && fraction < 0.1 ? 1 : 0) + '%';
}

QString escapeControls(const QString& text, LineBreaks lineBreaks)
{
    QString shown;
    shown.reserve(text.size());
    for (const QChar c : text) {
        const bool layout = lineBreaks == LineBreaks::Keep && (c == '\n' || c == '\t');
        if (layout || !isInvisibleControl(c.unicode()))
            shown += c;
        else
            shown += QString::asprintf(c.unicode() < 0x80 ? "\\x%02x" : "\\u%04x", c.unicode());
    }
    return shown;
}

QString escapeControls(const QByteArray& bytes, LineBreaks lineBreaks)
{
    const QByteArrayView all(bytes);
    QString shown;
    qsizetype validFrom = 0;
    for (qsizetype at = 0; at < all.size();) {
        const qsizetype length = std::min(utf8Length(uchar(all[at])), all.size() - at);
        if (uchar(all[at]) < 0x80 || all.sliced(at, length).isValidUtf8()) {
            at += length;
            continue;
        }
        shown += QString::fromUtf8(all.sliced(validFrom, at - validFrom));
        shown += QString::asprintf("\\x%02x", uchar(all[at]));
        validFrom = ++at;
    }
    return escapeControls(shown + QString::fromUtf8(all.sliced(validFrom)), lineBreaks);
}

QString elided(const QString& text, qsizetype length)
{
    return text.size() <= length ? text : text.left(length - (text[length - 2].isHighSurrogate() ? 2 : 1)) + "…";
}

QString shellQuoted(const QString& text)
{
    static const QRegularExpression plain(R"(\A[A-Za-z0-9_./:=@,+-]+\z)");
    return plain.match(text).hasMatch() ? text : '\'' + QString(text).replace('\'', R"('\'')") + '\'';
}

} // namespace forebay
