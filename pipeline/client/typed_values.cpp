#include "client/typed_values.h"

#include <QMap>
#include <QRegularExpression>

namespace forebay::client {

std::optional<std::chrono::seconds> parseDuration(const QString& text)
{
    using namespace std::chrono_literals;
    static const QRegularExpression form(R"(\A(\d{1,9}) ?(s|m|min|h|d|)\z)");
    static const QMap<QString, std::chrono::seconds> units = {{"", 1s},      {"s", 1s}, {"m", 1min},
                                                              {"min", 1min}, {"h", 1h}, {"d", 24h}};
    const QRegularExpressionMatch match = form.match(text.trimmed());
    return match.hasMatch() ? std::optional(match.captured(1).toInt() * units[match.captured(2)]) : std::nullopt;
}

std::optional<double> parseShare(const QString& text)
{
    const bool isPercent = text.trimmed().endsWith('%');
    bool isNumber = false;
    const double share = text.trimmed().chopped(isPercent ? 1 : 0).toDouble(&isNumber) / (isPercent ? 100 : 1);
    return isNumber && share >= 0 && share <= 1 ? std::optional(share) : std::nullopt;
}

} // namespace forebay::client
