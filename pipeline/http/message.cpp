#include "http/message.h"

#include "base/bytes.h"

namespace forebay::http {

void Request::addHeader(std::string_view name, std::string_view value)
{
    if (m_headers.empty())
        m_headers.reserve(512);
    m_headers.append(name).append(1, ':').append(value).append(1, '\n');
}

std::string_view Request::header(std::string_view name) const
{
    for (std::string_view rest = m_headers; !rest.empty();) {
        const std::string_view line = rest.substr(0, rest.find('\n'));
        if (line.size() > name.size() && line[name.size()] == ':' &&
            equalsIgnoringCase(line.substr(0, name.size()), name))
            return line.substr(name.size() + 1);
        rest.remove_prefix(line.size() + 1);
    }
    return {};
}

} // namespace forebay::http
