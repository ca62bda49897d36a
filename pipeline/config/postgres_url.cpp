#include "config/postgres_url.h"

#include <libpq-fe.h>
#include <memory>

namespace forebay {

std::optional<QMap<QString, QString>> postgresOptionsIn(const QString& url)
{
    const std::unique_ptr<PQconninfoOption, decltype(&PQconninfoFree)> parsed(PQconninfoParse(url.toUtf8(), nullptr),
                                                                              &PQconninfoFree);
    if (!parsed || !(url.startsWith("postgresql://") || url.startsWith("postgres://")))
        return std::nullopt;
    QMap<QString, QString> options;
    for (const PQconninfoOption* option = parsed.get(); option->keyword; ++option) {
        if (option->val)
            options[option->keyword] = option->val;
    }
    return options;
}

} // namespace forebay
