#pragma once

#include <QByteArrayList>
#include <QRandomGenerator>

namespace forebay::demo {

// Real plans under fresh timestamps, and the faults that real agents have.
class Envelopes
{
public:
    Envelopes();

    // One fingerprint is far hotter than the rest.
    QByteArray good();
    // Of an agent that is ahead of the gateway's schemas.
    QByteArray ofUnknownVersion();
    QByteArray faulty();

    double chance() { return m_random.generateDouble(); }

private:
    QByteArrayList m_samples;
    QRandomGenerator m_random;
};

} // namespace forebay::demo
