#include "crypto/sealer.h"

#include "base/bytes.h"
#include "base/failure.h"
#include "base/files.h"
#include "crypto/aes_gcm.h"
#include "crypto/crypto.h"

#include <QtEndian>

#include <lz4.h>

namespace forebay {
namespace {

constexpr int keyBytes = AesGcm::keyBytes;
constexpr char sealVersion = 1;
constexpr int saltAt = 1;
constexpr int saltBytes = 16;
constexpr int nonceAt = saltAt + saltBytes;
constexpr int sizeAt = nonceAt + AesGcm::nonceBytes;
constexpr int sealHeaderBytes = sizeAt + 4;
constexpr int tagBytes = AesGcm::tagBytes;

} // namespace

MasterKey MasterKey::generate()
{
    return MasterKey(randomBytes(keyBytes));
}

MasterKey MasterKey::load(const QString& path)
{
    const auto decoded = QByteArray::fromBase64Encoding(readTextFile(path).trimmed().toLatin1(),
                                                        QByteArray::AbortOnBase64DecodingErrors);
    if (!decoded || decoded.decoded.size() != keyBytes)
        throw Failure::cannotStart(path + " is not a key: it must hold 32 bytes in base64, as `forebay key create` "
                                          "writes them.");
    return MasterKey(*decoded);
}

void MasterKey::save(const QString& path) const
{
    createPrivateFile(path, m_secret.toBase64() + '\n');
}

QString MasterKey::fingerprint() const
{
    return QString::fromLatin1(derive("fingerprint").left(8).toHex());
}

QByteArray MasterKey::derive(std::string_view purpose) const
{
    return hmacSha256(view(m_secret), purpose);
}

Sealer::Sealer(MasterKey key) : m_key(std::move(key)), m_salt(randomBytes(saltBytes)), m_runKey(keyFor(view(m_salt))) {}

QByteArray Sealer::keyFor(std::string_view salt) const
{
    return m_key.derive(view("seal" + borrowed(salt)));
}

QByteArray Sealer::seal(std::string_view plain, std::string_view context) const
{
    const int bound = LZ4_compressBound(int(plain.size()));
    QByteArray sealed(sealHeaderBytes + bound + tagBytes, Qt::Uninitialized);
    char* header = sealed.data();
    std::fill_n(header, sealHeaderBytes, 0);
    header[0] = sealVersion;
    std::ranges::copy(m_salt, header + saltAt);
    qToLittleEndian(m_nextNonce.fetch_add(1, std::memory_order_relaxed), header + nonceAt);
    qToLittleEndian(quint32(plain.size()), header + sizeAt);

    char* body = header + sealHeaderBytes;
    const int compressed = LZ4_compress_default(plain.data(), body, int(plain.size()), bound);
    const AesGcm gcm{view(m_runKey), {header + nonceAt, AesGcm::nonceBytes}};
    if (compressed <= 0 || !gcm.encrypt({body, size_t(compressed)}, {{header, sealHeaderBytes}, context}, body))
        throw Failure(Status::Internal, FailureCode::CryptoFailed, "Sealing failed.");
    sealed.resize(sealHeaderBytes + compressed + tagBytes);
    sealed.squeeze();
    return sealed;
}

std::optional<QByteArray> Sealer::open(std::string_view sealed, std::string_view context) const
{
    if (sealed.size() <= sealHeaderBytes + tagBytes || sealed[0] != sealVersion)
        return std::nullopt;
    const std::string_view salt = sealed.substr(saltAt, saltBytes);
    const QByteArray key = salt == view(m_salt) ? m_runKey : keyFor(salt);
    const AesGcm gcm{view(key), sealed.substr(nonceAt, AesGcm::nonceBytes)};
    QByteArray compressed(std::ssize(sealed) - sealHeaderBytes - tagBytes, Qt::Uninitialized);
    if (!gcm.decrypt(sealed.substr(sealHeaderBytes), {sealed.substr(0, sealHeaderBytes), context}, compressed.data()))
        return std::nullopt;

    const int size = qFromLittleEndian<qint32>(sealed.data() + sizeAt);
    QByteArray plain(size, Qt::Uninitialized);
    if (LZ4_decompress_safe(compressed.constData(), plain.data(), int(compressed.size()), size) != size)
        return std::nullopt;
    return plain;
}

} // namespace forebay
