#pragma once

#include "client/endpoint.h"

namespace forebay::client {

// The gateways that a console is opened on, and how it came by them.
struct ConsoleTargets
{
    enum class Mode {
        Embedded, // closing the console stops the pipeline
        Attached, // to the server that holds the data directory
        Connected,
    };

    Mode mode = Mode::Connected;
    std::vector<Endpoint> endpoints;
    bool isDemo = false;
};

} // namespace forebay::client
