#include "crypto/aes_gcm.h"

#include "base/bytes.h"

#include <openssl/evp.h>

#include <array>
#include <memory>

namespace forebay {
namespace {

enum class Direction { Decrypt = 0, Encrypt = 1 };

// Fetching the cipher and making a context cost more than sealing a record, so each is done once.
EVP_CIPHER_CTX* contextOfThisThread()
{
    static const EVP_CIPHER* const cipher = EVP_CIPHER_fetch(nullptr, "AES-256-GCM", nullptr);
    thread_local const std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> owned(
        [] {
            EVP_CIPHER_CTX* made = EVP_CIPHER_CTX_new();
            EVP_CipherInit_ex(made, cipher, nullptr, nullptr, nullptr, 1);
            return made;
        }(),
        &EVP_CIPHER_CTX_free);
    return owned.get();
}

// `tag` is written when encrypting and checked when decrypting.
bool runGcm(const AesGcm& gcm, Direction direction, std::initializer_list<std::string_view> associated,
            std::string_view input, char* output, char* tag)
{
    EVP_CIPHER_CTX* state = contextOfThisThread();
    auto* const bytes = reinterpret_cast<unsigned char*>(output);
    const bool encrypting = direction == Direction::Encrypt;
    int length = 0;
    const auto authenticate = [&](std::string_view part) {
        return EVP_CipherUpdate(state, nullptr, &length, unsignedData(part), int(part.size())) == 1;
    };
    return gcm.key.size() == AesGcm::keyBytes && gcm.nonce.size() == AesGcm::nonceBytes &&
           EVP_CipherInit_ex(state, nullptr, nullptr, unsignedData(gcm.key), unsignedData(gcm.nonce), int(direction)) ==
               1 &&
           std::ranges::all_of(associated, authenticate) &&
           EVP_CipherUpdate(state, bytes, &length, unsignedData(input), int(input.size())) == 1 &&
           (encrypting || EVP_CIPHER_CTX_ctrl(state, EVP_CTRL_GCM_SET_TAG, AesGcm::tagBytes, tag) == 1) &&
           EVP_CipherFinal_ex(state, bytes + input.size(), &length) == 1 &&
           (!encrypting || EVP_CIPHER_CTX_ctrl(state, EVP_CTRL_GCM_GET_TAG, AesGcm::tagBytes, tag) == 1);
}

} // namespace

bool AesGcm::encrypt(std::string_view plain, std::initializer_list<std::string_view> associated, char* output) const
{
    return runGcm(*this, Direction::Encrypt, associated, plain, output, output + plain.size());
}

bool AesGcm::decrypt(std::string_view sealed, std::initializer_list<std::string_view> associated, char* output) const
{
    if (sealed.size() < tagBytes)
        return false;
    const std::string_view ciphertext = sealed.substr(0, sealed.size() - tagBytes);
    std::array<char, tagBytes> tag{};
    sealed.copy(tag.data(), tag.size(), ciphertext.size());
    return runGcm(*this, Direction::Decrypt, associated, ciphertext, output, tag.data());
}

} // namespace forebay
