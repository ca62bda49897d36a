#include "harness/samples.h"

#include "base/bytes.h"
#include "base/files.h"
#include "crypto/crypto.h"

#include <QRandomGenerator>

namespace forebay::test {
namespace {

QByteArray oneOf(Random& random, const QByteArrayList& choices)
{
    return choices[random.bounded(choices.size())];
}

QByteArray randomString(Random& random)
{
    QByteArray text = "\"";
    for (int parts = random.bounded(4); parts > 0; --parts)
        text += oneOf(random, {"Seq Scan", "{", "}", "[", "],", R"(\")", R"(\\)", R"(\n{)", R"(\u00e9)", "é",
                               "\xF0\x9F\x98\x80", ": ", " "});
    return text + '"';
}

class PiecewiseSource final : public ByteSource
{
public:
    PiecewiseSource(std::string_view bytes, quint32 seed, int longest)
        : m_rest(bytes), m_random(seed), m_longest(longest)
    {
    }

    std::string_view next() override
    {
        const std::string_view piece = m_rest.substr(0, size_t(m_random.bounded(m_longest)) + 1);
        m_rest.remove_prefix(piece.size());
        return piece;
    }

private:
    std::string_view m_rest;
    QRandomGenerator m_random;
    int m_longest;
};

} // namespace

QByteArray randomObject(Random& random, int depth)
{
    QByteArrayList members;
    for (int i = 0, count = 1 + random.bounded(4); i < count; ++i)
        members += randomString(random).insert(1, char('a' + i)) + ':' + randomJson(random, depth - 1);
    return '{' + members.join(',') + '}';
}

QByteArray randomJson(Random& random, int depth)
{
    const int kind = random.bounded(depth > 0 ? 5 : 3);
    if (kind == 3)
        return randomObject(random, depth);
    if (kind < 3)
        return kind == 0 ? randomString(random)
                         : oneOf(random, {"0", "-1", "0.020", "1e-7", "18446744073709551615", QByteArray(40, '7'),
                                          "true", "false", "null", "{}", "[]"});
    QByteArrayList items;
    for (int count = 1 + random.bounded(3); count > 0; --count)
        items += randomJson(random, depth - 1);
    return '[' + items.join(',') + ']';
}

QByteArray envelope(int number, const QByteArray& version, const QByteArray& plan)
{
    return R"({"query_hash":")" + sha256(view(QByteArray::number(number))).left(16).toHex() +
           R"(","execution_timestamp":"2026-03-01T10:00:00Z","plan_version":")" + version +
           R"(","raw_explain_output":)" + plan + '}';
}

ByteSourcePtr inPieces(std::string_view bytes, quint32 seed, int longest)
{
    return std::make_unique<PiecewiseSource>(bytes, seed, longest);
}

QString sourcePath(const QString& relative)
{
    return SOURCE_DIR "/" + relative;
}

QString extraDataPath(const QString& relative)
{
    return qEnvironmentVariable("TEST_DATA_DIR", sourcePath("../shared")) + '/' + relative;
}

Scratch::Scratch(const SettingValues& flags)
{
    SettingValues all = {{"config_dir", {directory.filePath("config")}},
                         {"data_dir", {directory.filePath("data")}},
                         {"listen", {"127.0.0.1:0"}}};
    all.insert(flags);
    settings = loadSettings(all, {});
    makePrivateDirectory(settings.dataDir);
}

} // namespace forebay::test
