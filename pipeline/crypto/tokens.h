#pragma once

#include "base/bytes.h"
#include "crypto/crypto.h"

namespace forebay {

// 256 random bits, so a plain hash is as good as a slow one.
inline QString newToken()
{
    return "fby_" + QString::fromLatin1(
                        randomBytes(32).toBase64(QByteArray::Base64UrlEncoding | QByteArray::OmitTrailingEquals));
}

inline QString hashOfToken(const QString& token)
{
    return QString::fromLatin1(sha256(view(token.toUtf8())).toHex());
}

// Lets a gateway show that a token found on disk is its own before the token is sent. It covers the gateway's URL, so
// that a listener elsewhere cannot pass the challenge on.
inline QString proofOfToken(const QString& token, const QString& challenge, const QString& url)
{
    return QString::fromLatin1(
        hmacSha256(view(token.toUtf8()), view(("proof " + url + ' ' + challenge).toUtf8())).toHex());
}

} // namespace forebay
