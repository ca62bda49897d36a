#pragma once

#include <QByteArray>

#include <string_view>

namespace forebay {

QByteArray randomBytes(int count);
QByteArray sha256(std::string_view data);
QByteArray hmacSha256(std::string_view key, std::string_view data);
// 128 bits that tell whether two bodies are the same, at memory speed. No defence against a chosen collision.
QByteArray checksum(std::string_view data);

} // namespace forebay
