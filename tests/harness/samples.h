#pragma once

#include "base/byte_source.h"
#include "config/settings.h"
#include "harness/properties.h"

#include <QTemporaryDir>

namespace forebay::test {

// Valid JSON with the awkward things in it: brackets and quotes in strings, long numbers, text beyond ASCII.
QByteArray randomJson(Random& random, int depth);
QByteArray randomObject(Random& random, int depth = 3);
QByteArray envelope(int number, const QByteArray& version = "v1", const QByteArray& plan = R"({"Plan":{}})");

// Gives `bytes`, which must outlive it, in pieces of 1 to `longest` bytes.
ByteSourcePtr inPieces(std::string_view bytes, quint32 seed, int longest);

// In the repository, and among the test data that is not ours to keep there.
QString sourcePath(const QString& relative);
QString extraDataPath(const QString& relative);

// Defaults, in a directory of their own and on any free port.
struct Scratch
{
    explicit Scratch(const SettingValues& flags = {});

    QTemporaryDir directory;
    Settings settings;
};

} // namespace forebay::test
