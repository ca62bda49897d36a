#include "crypto/sealer.h"

#include "base/bytes.h"
#include "base/failure.h"
#include "base/files.h"
#include "crypto/crypto.h"

#include <QtEndian>

#include <lz4.h>
#include <openssl/evp.h>

#include <memory>

namespace forebay {
namespace {

constexpr int keyBytes = 32;
constexpr char sealVersion = 1;
constexpr int saltAt = 1;
constexpr int saltBytes = 16;
constexpr int nonceAt = saltAt + saltBytes;
constexpr int sizeAt = nonceAt + 12;
constexpr int sealHeaderBytes = sizeAt + 4;
constexpr int tagBytes = 16;

enum class Direction { Decrypt = 0, Encrypt = 1 };

// `tag` is written when encrypting and checked when decrypting.
bool runGcm(Direction direction, const QByteArray& key, std::string_view header, std::string_view context,
            std::string_view input, unsigned char* output, void* tag)
{
    static const EVP_CIPHER* const cipher = EVP_CIPHER_fetch(nullptr, "AES-256-GCM", nullptr);
    thread_local const std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> owned(
        [] {
            EVP_CIPHER_CTX* made = EVP_CIPHER_CTX_new();
            EVP_CipherInit_ex(made, cipher, nullptr, nullptr, nullptr, 1);
            return made;
        }(),
        &EVP_CIPHER_CTX_free);
    EVP_CIPHER_CTX* state = owned.get();
    const bool encrypting = direction == Direction::Encrypt;
    int length = 0;
    return EVP_CipherInit_ex(state, nullptr, nullptr, unsignedData(view(key)), unsignedData(header) + nonceAt,
                             int(direction)) == 1 &&
           EVP_CipherUpdate(state, nullptr, &length, unsignedData(header), int(header.size())) == 1 &&
           EVP_CipherUpdate(state, nullptr, &length, unsignedData(context), int(context.size())) == 1 &&
           EVP_CipherUpdate(state, output, &length, unsignedData(input), int(input.size())) == 1 &&
           (encrypting || EVP_CIPHER_CTX_ctrl(state, EVP_CTRL_GCM_SET_TAG, tagBytes, tag) == 1) &&
           EVP_CipherFinal_ex(state, output + input.size(), &length) == 1 &&
           (!encrypting || EVP_CIPHER_CTX_ctrl(state, EVP_CTRL_GCM_GET_TAG, tagBytes, tag) == 1);
}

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
    if (compressed <= 0 ||
        !runGcm(Direction::Encrypt, m_runKey, {header, sealHeaderBytes}, context, {body, size_t(compressed)},
                unsignedData(sealed) + sealHeaderBytes, body + compressed))
        throw Failure(Status::Internal, "crypto_failed", "Sealing failed.");
    sealed.resize(sealHeaderBytes + compressed + tagBytes);
    sealed.squeeze();
    return sealed;
}

std::optional<QByteArray> Sealer::open(std::string_view sealed, std::string_view context) const
{
    if (sealed.size() <= sealHeaderBytes + tagBytes || sealed[0] != sealVersion)
        return std::nullopt;
    const std::string_view salt = sealed.substr(saltAt, saltBytes);
    const std::string_view body = sealed.substr(sealHeaderBytes, sealed.size() - sealHeaderBytes - tagBytes);
    QByteArray tag = copyOf(sealed.substr(sealed.size() - tagBytes));
    QByteArray compressed(qsizetype(body.size()), Qt::Uninitialized);
    if (!runGcm(Direction::Decrypt, salt == view(m_salt) ? m_runKey : keyFor(salt), sealed.substr(0, sealHeaderBytes),
                context, body, unsignedData(compressed), tag.data()))
        return std::nullopt;

    const int size = qFromLittleEndian<qint32>(sealed.data() + sizeAt);
    QByteArray plain(size, Qt::Uninitialized);
    if (LZ4_decompress_safe(compressed.constData(), plain.data(), int(compressed.size()), size) != size)
        return std::nullopt;
    return plain;
}

} // namespace forebay
