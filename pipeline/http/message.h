#pragma once

#include "base/byte_source.h"
#include "base/memory_budget.h"

#include <string>
#include <vector>

namespace forebay::http {

using Headers = std::vector<std::pair<QByteArray, QByteArray>>;

class Request
{
public:
    std::string method;
    std::string target;
    std::string peerAddress;
    // Who is charged for what it takes. Empty for a route that needs no token.
    QByteArray source;
    bool wasDeferred = false;

    // The whole body, or, for a route that streams, a source whose next() blocks.
    QByteArray body;
    ByteSourcePtr stream;
    MemoryBudget::Lease lease;
    // Whether the client has gone.
    std::function<bool()> isAbandoned;

    // Empty if it is absent.
    std::string_view header(std::string_view name) const;
    std::string_view path() const { return std::string_view(target).substr(0, target.find('?')); }
    std::string_view query() const
    {
        return std::string_view(target).substr(std::min(path().size() + 1, target.size()));
    }

    void addHeader(std::string_view name, std::string_view value);

private:
    std::string m_headers; // each as its name, a colon, its value and a line break
};

using RequestPtr = std::shared_ptr<Request>;

struct Response
{
    int status = 200;
    QByteArray body;
    const char* contentType = "application/json";
    Headers headers;
};

// May be called from any thread, once.
using Respond = std::function<void(Response)>;

} // namespace forebay::http
