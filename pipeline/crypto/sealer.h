// All data at rest passes through here: compressed with LZ4, then encrypted with AES-256-GCM.
//
//   sealed = version (1) | salt (16) | nonce (12) | plain size (4, little-endian) | ciphertext | tag (16)
//
// The AES key is HMAC-SHA256(master key, "seal" | salt). Each Sealer draws its own salt and counts its nonces, so a
// nonce never repeats under one key, however many chunks and gateways share the master key. The header and the
// caller's `context` are authenticated, so sealed bytes cannot be moved to another place.
#pragma once

#include <QByteArray>
#include <QString>

#include <atomic>
#include <optional>
#include <string_view>

namespace forebay {

class MasterKey
{
public:
    static MasterKey generate();
    static MasterKey load(const QString& path);
    // Fails if the file exists.
    void save(const QString& path) const;

    // Safe to store and show.
    QString fingerprint() const;
    QByteArray derive(std::string_view purpose) const;

private:
    explicit MasterKey(QByteArray secret) : m_secret(std::move(secret)) {}

    QByteArray m_secret;
};

// Thread-safe.
class Sealer
{
public:
    explicit Sealer(MasterKey key);

    QByteArray seal(std::string_view plain, std::string_view context) const;
    // Nothing if the bytes were altered, or sealed under another key or context.
    std::optional<QByteArray> open(std::string_view sealed, std::string_view context) const;
    // The same on every gateway with this key, and no help in guessing `data` without it.
    QByteArray digest(std::string_view data) const { return m_key.derive("digest" + std::string(data)); }
    QString keyFingerprint() const { return m_key.fingerprint(); }

private:
    QByteArray keyFor(std::string_view salt) const;

    MasterKey m_key;
    QByteArray m_salt;
    QByteArray m_runKey;
    mutable std::atomic<quint64> m_nextNonce = 0;
};

} // namespace forebay
