#pragma once

#include <initializer_list>
#include <string_view>

namespace forebay {

// AES-256-GCM.
struct AesGcm
{
    static constexpr int keyBytes = 32;
    static constexpr int nonceBytes = 12;
    static constexpr int tagBytes = 16;

    std::string_view key;
    std::string_view nonce;

    // Writes the ciphertext, which is as long as `plain`, and then the tag. `output` may be where `plain` is. The
    // parts of `associated` are authenticated as one text.
    bool encrypt(std::string_view plain, std::initializer_list<std::string_view> associated, char* output) const;
    // Takes what encrypt() wrote. False if it is not authentic, and then `output` must not be used.
    bool decrypt(std::string_view sealed, std::initializer_list<std::string_view> associated, char* output) const;
};

} // namespace forebay
