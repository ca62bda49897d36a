#pragma once

#include "api/services.h"
#include "api/token_lookup.h"
#include "base/task_pool.h"
#include "http/server.h"

namespace forebay::api {

struct Call;
struct Route;

// Routes requests, and checks who is asking before any body is read.
class Api final : public http::Application
{
public:
    explicit Api(Services services);

    http::RequestHandling accept(const http::Request& request) override;
    http::Response responseFor(const http::Request& request, const Failure& failure) override;

private:
    void dispatch(const Route& route, Call call, http::Respond respond);
    void run(const Route& route, const Call& call, const http::Respond& respond);

    Services m_services;
    SharedPool m_searches{limits::searchesAtOnce};
    SharedPool m_uploads{limits::uploadsAtOnce};
    TokenLookup m_tokenLookup{m_services.sharedConfig};
    TaskPool m_scanning;
    TaskPool m_blocking;
    TaskPool m_lengthy;
};

} // namespace forebay::api
