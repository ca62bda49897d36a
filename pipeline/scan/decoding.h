// From bytes as users send or save them to UTF-8 text. Requests, uploads and `send` all read through this.
#pragma once

#include "base/byte_source.h"

namespace forebay {

enum class Compression { None, Gzip, Zstd, Xz };

Compression compressionOf(std::string_view head);

// Whether bytes that start with `head` are already what decodedText() would give.
bool isPlainText(std::string_view head);

// Throws a Failure if `head` starts a kind of file that holds no text, such as a spreadsheet.
void requireText(std::string_view head);

// Undoes gzip, zstd or xz, with any number of members, and then the encoding that a byte order mark names. Reading
// throws a Failure for broken compression.
ByteSourcePtr decodedText(ByteSourcePtr source);

// Whether input that starts with `head` can fail midway, being compressed or UTF-16. Verify such input first if it can
// be read twice.
bool canFailToDecode(std::string_view head);
// Does that first reading, and throws its Failure.
void verifyDecoding(ByteSourcePtr source);

} // namespace forebay
