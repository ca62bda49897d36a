#include "base/enums.h"

namespace forebay {

QString Spelling::apply(std::string_view identifier) const
{
    QString spelled;
    for (const char letter : identifier) {
        if (QChar::isUpper(char32_t(letter)) && !spelled.isEmpty())
            spelled += separator;
        spelled += QLatin1Char(letter);
    }
    if (letters == Case::Unchanged)
        return spelled;
    return letters == Case::Upper ? spelled.toUpper() : spelled.toLower();
}

std::optional<qsizetype> indexOfName(const QStringList& names, const QString& name)
{
    qsizetype index = names.indexOf(name);
    if (index < 0)
        index = names.indexOf(name.toUpper());
    return index < 0 ? std::nullopt : std::optional(index);
}

} // namespace forebay
