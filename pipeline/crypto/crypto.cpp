#include "crypto/crypto.h"

#include "base/bytes.h"
#include "base/failure.h"

#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/rand.h>
#include <xxhash.h>

namespace forebay {
namespace {

constexpr int digestBytes = 32;

// Fetched once: OpenSSL 3 otherwise looks the algorithm up on each call.
const EVP_MD* sha256Algorithm()
{
    static const EVP_MD* const algorithm = EVP_MD_fetch(nullptr, "SHA256", nullptr);
    return algorithm;
}

void requireCrypto(bool succeeded)
{
    if (!succeeded)
        throw Failure(Status::Internal, FailureCode::CryptoFailed, "OpenSSL failed at a basic operation.");
}

} // namespace

QByteArray randomBytes(int count)
{
    QByteArray bytes(count, Qt::Uninitialized);
    requireCrypto(RAND_bytes(unsignedData(bytes), count) == 1);
    return bytes;
}

QByteArray sha256(std::string_view data)
{
    QByteArray digest(digestBytes, Qt::Uninitialized);
    requireCrypto(EVP_Digest(data.data(), data.size(), unsignedData(digest), nullptr, sha256Algorithm(), nullptr) == 1);
    return digest;
}

QByteArray hmacSha256(std::string_view key, std::string_view data)
{
    QByteArray digest(digestBytes, Qt::Uninitialized);
    requireCrypto(HMAC(sha256Algorithm(), key.data(), int(key.size()), unsignedData(data), data.size(),
                       unsignedData(digest), nullptr) != nullptr);
    return digest;
}

QByteArray checksum(std::string_view data)
{
    XXH128_canonical_t canonical;
    XXH128_canonicalFromHash(&canonical, XXH3_128bits(data.data(), data.size()));
    return {reinterpret_cast<const char*>(&canonical), sizeof canonical};
}

} // namespace forebay
