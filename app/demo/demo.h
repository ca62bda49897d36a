#pragma once

#include "client/endpoint.h"

namespace forebay::demo {

// What suits a demo better than the defaults: any free port, small stores, and retries within seconds.
SettingValues settingFlags();

// Plays a few agents, a consumer, an uploader and a webhook receiver against a gateway, through its real API, from when
// it is made until it is destroyed.
class Demo
{
public:
    Demo(const client::Endpoint& gateway, const Settings& settings);
    ~Demo();
    Q_DISABLE_COPY_MOVE(Demo)

private:
    struct Simulation;
    std::unique_ptr<Simulation> m_simulation;
};

} // namespace forebay::demo
