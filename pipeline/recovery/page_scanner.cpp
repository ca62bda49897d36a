#include "recovery/page_scanner.h"

#include "base/bytes.h"
#include "base/limits.h"

#include <QtEndian>

namespace forebay {
namespace {

constexpr qint64 pageBytes = sqlitePageBytes;
constexpr qint64 fileHeaderBytes = 100;
constexpr qint64 freeListAt = 32;
constexpr qint64 logHeaderBytes = 32;
constexpr qint64 frameHeaderBytes = 24;
constexpr qint64 frameBytes = frameHeaderBytes + pageBytes;
constexpr int cellBits = 16;
// No row of ours is larger, so a size above this is damage.
constexpr qint64 largestRowBytes = 2 * limits::requestBytes;
constexpr size_t mostColumns = 64;

enum PageType : char { IndexInterior = 2, IndexLeaf = 10, TableLeaf = 13 };

qint64 bigEndian(std::string_view bytes, qint64 at, size_t width)
{
    quint64 number = 0;
    for (const char byte : bytes.substr(std::min(size_t(at), bytes.size()), width))
        number = number << 8 | uchar(byte);
    return qint64(number);
}

// Takes it off the front of `bytes`.
std::optional<qint64> takeVarint(std::string_view& bytes)
{
    quint64 number = 0;
    for (size_t length = 1; length <= bytes.size(); ++length) {
        const auto byte = uchar(bytes[length - 1]);
        number = length == 9 ? number << 8 | byte : number << 7 | (byte & 0x7F);
        if (length == 9 || byte < 0x80) {
            bytes.remove_prefix(length);
            return qint64(number);
        }
    }
    return std::nullopt;
}

std::optional<RawRow::Value> takeValue(qint64 serialType, std::string_view& body)
{
    constexpr std::array<size_t, 7> integerWidths = {0, 1, 2, 3, 4, 6, 8};
    if (serialType == 0)
        return std::monostate();
    if (serialType == 8 || serialType == 9)
        return serialType - 8;
    if (serialType < 0 || (serialType >= 7 && serialType < 12)) // we store no floating-point number
        return std::nullopt;
    const size_t width = serialType < 7 ? integerWidths.at(size_t(serialType)) : size_t(serialType - 12) / 2;
    if (width > body.size())
        return std::nullopt;
    const std::string_view content = body.substr(0, width);
    body.remove_prefix(width);
    if (serialType >= 12)
        return serialType % 2 == 0 ? RawRow::Value(copyOf(content)) : RawRow::Value(textOf(content));
    const size_t unusedBits = 64 - 8 * width;
    return qint64(quint64(bigEndian(content, 0, width)) << unusedBits) >> unusedBits;
}

std::optional<std::vector<RawRow::Value>> valuesOf(std::string_view record)
{
    std::string_view rest = record;
    const qint64 headerBytes = takeVarint(rest).value_or(-1);
    const qint64 typesAt = std::ssize(record) - std::ssize(rest);
    if (headerBytes < typesAt || headerBytes > std::ssize(record))
        return std::nullopt;
    std::string_view body = record.substr(size_t(headerBytes));
    std::vector<RawRow::Value> values;
    for (std::string_view types = rest.substr(0, size_t(headerBytes - typesAt)); !types.empty();) {
        std::optional<RawRow::Value> value = takeValue(takeVarint(types).value_or(-1), body);
        if (!value || values.size() == mostColumns)
            return std::nullopt;
        values.push_back(std::move(*value));
    }
    return body.empty() ? std::optional(std::move(values)) : std::nullopt;
}

// The log's running checksum. It is over words in the writer's byte order, which is taken to be ours.
struct LogChecksum
{
    quint32 first = 0;
    quint32 second = 0;

    static LogChecksum storedAt(std::string_view bytes, qint64 at)
    {
        return {quint32(bigEndian(bytes, at, 4)), quint32(bigEndian(bytes, at + 4, 4))};
    }

    LogChecksum over(std::string_view bytes) const
    {
        LogChecksum sum = *this;
        for (size_t at = 0; at + 8 <= bytes.size(); at += 8) {
            sum.first += qFromUnaligned<quint32>(&bytes[at]) + sum.second;
            sum.second += qFromUnaligned<quint32>(&bytes[at + 4]) + sum.first;
        }
        return sum;
    }

    bool operator==(const LogChecksum&) const = default;
};

QByteArray readAt(QFile& file, qint64 offset, qint64 size)
{
    return file.isOpen() && file.seek(offset) ? file.read(size) : QByteArray();
}

qint64 headerAt(qint64 pageNumber)
{
    return pageNumber == 1 ? fileHeaderBytes : 0;
}

} // namespace

TableShape::TableShape(Database& database, QString table) : m_table(std::move(table))
{
    m_hasRowIds = database.integer("SELECT wr FROM pragma_table_list(?)", {m_table}) == 0;
    for (Rows rows = database.query(R"(SELECT type, "notnull", pk FROM pragma_table_info(?))", {m_table});
         rows.next();) {
        const QString type = rows.text(0);
        const RawRow::Value example = type == "TEXT"   ? RawRow::Value(QString())
                                      : type == "BLOB" ? RawRow::Value(QByteArray())
                                                       : RawRow::Value(qint64());
        const bool isKey = rows.integer(2) > 0;
        m_columns.push_back({example.index(), rows.integer(1) == 0 && !isKey,
                             m_hasRowIds && isKey && type == "INTEGER" && m_columns.empty()});
    }
}

bool TableShape::matches(const RawRow& row) const
{
    if (row.rowId.has_value() != m_hasRowIds || row.values.size() > m_columns.size())
        return false;
    for (size_t i = 0; i < m_columns.size(); ++i) {
        // A row from before a column was added ends early. So a migration may add only nullable columns, with no
        // default.
        const bool isNull = i >= row.values.size() || std::holds_alternative<std::monostate>(row.values[i]);
        const Column& column = m_columns[i];
        if (isNull ? !column.mayBeNull && !column.isRowId : column.isRowId || row.values[i].index() != column.type)
            return false;
    }
    return true;
}

void TableShape::insert(Database& database, const RawRow& row) const
{
    SqlValues values(m_columns.size(), std::nullopt);
    for (size_t i = 0; i < row.values.size(); ++i) {
        values[i] = std::visit(
            [&]<typename Type>(const Type& value) {
                if constexpr (std::is_same_v<Type, std::monostate>)
                    return SqlValue(m_columns[i].isRowId ? row.rowId : std::nullopt);
                else
                    return SqlValue(value);
            },
            row.values[i]);
    }
    database.execute("INSERT OR IGNORE INTO " + m_table + " VALUES (" + QStringList(std::ssize(values), "?").join(',') +
                         ')',
                     values);
}

PageScanner::PageScanner(const QString& path) : m_file(path), m_log(path + "-wal")
{
    for (QFile* file : {&m_file, &m_log}) {
        if (file->exists() && !file->open(QFile::ReadOnly | QFile::Unbuffered))
            throw Failure::storage("Cannot read " + file->fileName() + ": " + file->errorString() + ".");
    }
    m_pages = (m_file.size() + pageBytes - 1) / pageBytes;
    readLog();
    readFreeList();
}

// A frame's checksum goes on from the one stored in the frame before, so each can be checked without the rest.
void PageScanner::readLog()
{
    const QByteArray header = readAt(m_log, 0, logHeaderBytes);
    LogChecksum before = LogChecksum::storedAt(view(header), 24);
    // Frames with another salt are left over from before the log last started anew.
    QByteArray salt = before == LogChecksum().over(view(header).substr(0, 24)) && before != LogChecksum()
                          ? header.mid(16, 8)
                          : QByteArray();
    QHash<qint64, qint64> uncommitted;
    for (qint64 at = logHeaderBytes; at + frameBytes <= m_log.size(); at += frameBytes) {
        const QByteArray whole = readAt(m_log, at, frameBytes);
        const std::string_view frame = view(whole);
        const LogChecksum stored = LogChecksum::storedAt(frame, 16);
        const LogChecksum seed = std::exchange(before, stored);
        const qint64 number = bigEndian(frame, 0, 4);
        if (whole.size() < frameBytes || number == 0 ||
            seed.over(frame.substr(0, 8)).over(frame.substr(frameHeaderBytes)) != stored)
            continue;
        if (salt.isEmpty())
            salt = whole.mid(8, 8);
        if (salt != whole.mid(8, 8))
            continue;
        uncommitted[number] = at + frameHeaderBytes;
        if (const qint64 pagesAfterCommit = bigEndian(frame, 4, 4); pagesAfterCommit > 0) {
            m_offsetsInLog.insert(std::exchange(uncommitted, {}));
            m_pages = pagesAfterCommit;
        }
    }
}

void PageScanner::readFreeList()
{
    m_isFree.resize(size_t(m_pages + 1));
    const auto markFree = [&](qint64 number) {
        const bool isNew = number > 1 && number <= m_pages && !m_isFree[size_t(number)];
        if (isNew)
            m_isFree[size_t(number)] = true;
        return isNew;
    };
    for (qint64 trunk = bigEndian(view(page(1)), freeListAt, 4); trunk > 0;) {
        const QByteArray content = page(trunk);
        const qint64 leaves = bigEndian(view(content), 4, 4);
        if (8 + 4 * leaves > pageBytes || !markFree(trunk))
            return;
        for (qint64 leaf = 0; leaf < leaves; ++leaf)
            markFree(bigEndian(view(content), 8 + 4 * leaf, 4));
        trunk = bigEndian(view(content), 0, 4);
    }
}

QByteArray PageScanner::page(qint64 number)
{
    if (number < 1 || number > m_pages)
        return {};
    return m_offsetsInLog.contains(number) ? readAt(m_log, m_offsetsInLog[number], pageBytes)
                                           : readAt(m_file, (number - 1) * pageBytes, pageBytes);
}

void PageScanner::forEachRow(const std::function<void(const RawRow&)>& visit)
{
    for (qint64 number = 1; number <= m_pages; ++number) {
        const QByteArray content = page(number);
        const qint64 cells = std::min(bigEndian(view(content), headerAt(number) + 3, 2), pageBytes / 4);
        for (int cell = 0; cell < cells; ++cell) {
            if (const std::optional<RawRow> row = rowIn(content, number, cell))
                visit(*row);
        }
    }
}

std::optional<RawRow> PageScanner::rowAt(qint64 location)
{
    const qint64 number = location >> cellBits;
    return rowIn(page(number), number, int(location & ((1 << cellBits) - 1)));
}

std::optional<RawRow> PageScanner::rowIn(const QByteArray& content, qint64 number, int cell)
{
    const auto type = char(bigEndian(view(content), headerAt(number), 1));
    if (type != TableLeaf && type != IndexLeaf && type != IndexInterior)
        return std::nullopt;
    // An interior page's header, and each of its cells, has the number of a child page too.
    const qint64 childBytes = type == IndexInterior ? 4 : 0;
    const qint64 start = bigEndian(view(content), headerAt(number) + 8 + childBytes + 2 * qint64(cell), 2) + childBytes;
    if (start >= content.size())
        return std::nullopt;

    std::string_view rest = view(content).substr(size_t(start));
    const qint64 size = takeVarint(rest).value_or(-1);
    RawRow row{number << cellBits | cell, type == TableLeaf ? takeVarint(rest) : std::nullopt,
               m_isFree[size_t(number)]};
    const std::optional<QByteArray> payload = payloadAt(rest, size, type == TableLeaf);
    std::optional<std::vector<RawRow::Value>> values = payload ? valuesOf(view(*payload)) : std::nullopt;
    if (!values)
        return std::nullopt;
    row.values = std::move(*values);
    return row;
}

// What does not fit in the cell is in a chain of pages, each of which starts with the number of the next.
std::optional<QByteArray> PageScanner::payloadAt(std::string_view cell, qint64 size, bool isInTable)
{
    constexpr qint64 overflowBytes = pageBytes - 4;
    constexpr qint64 leastLocal = (pageBytes - 12) * 32 / 255 - 23;
    if (size <= 0 || size > std::min(largestRowBytes, m_pages * pageBytes))
        return std::nullopt;
    const qint64 mostLocal = isInTable ? pageBytes - 35 : (pageBytes - 12) * 64 / 255 - 23;
    const qint64 remainder = leastLocal + (size - leastLocal) % overflowBytes;
    const qint64 local = size <= mostLocal ? size : remainder <= mostLocal ? remainder : leastLocal;
    if (local > std::ssize(cell))
        return std::nullopt;

    QByteArray payload = copyOf(cell.substr(0, size_t(local)));
    for (qint64 next = bigEndian(cell, local, 4); payload.size() < size;) {
        const QByteArray content = page(next);
        if (content.size() <= 4)
            return std::nullopt;
        payload += borrowed(view(content).substr(4, size_t(size - payload.size())));
        next = bigEndian(view(content), 0, 4);
    }
    return payload;
}

} // namespace forebay
