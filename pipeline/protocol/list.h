// Lists, a page at a time.
#pragma once

#include "base/limits.h"
#include "protocol/fields.h"

namespace forebay::protocol {

template <typename T>
struct List
{
    using Item = T;

    std::vector<Item> items;
    qint64 total = 0;
    qint64 limit = 0;
    qint64 offset = 0;

    BOOST_DESCRIBE_CLASS(List, (), (items, total, limit, offset), (), ())
};

// An action that is given its `asOf` covers no more than the list counted.
template <typename T, typename Version>
struct VersionedList : List<T>
{
    Version asOf{};

    BOOST_DESCRIBE_CLASS(VersionedList, (List<T>), (asOf), (), ())
};

struct PageQuery
{
    Optional<Bounded<1>> limit;
    Optional<Bounded<0>> offset;
};
BOOST_DESCRIBE_STRUCT(PageQuery, (), (limit, offset))

// A PageQuery, with its defaults and its cap applied.
class Page
{
public:
    Page(const PageQuery& query = {})
        : m_limit(std::min<qint64>(query.limit.value_or(limits::defaultPageItems), limits::pageItems)),
          m_offset(query.offset.value_or(0))
    {
    }

    qint64 limit() const { return m_limit; }
    qint64 offset() const { return m_offset; }

    template <typename Item>
    List<Item> listOf(std::vector<Item> items, qint64 total) const
    {
        return {std::move(items), total, m_limit, m_offset};
    }

    template <typename Item>
    List<Item> cutFrom(const std::vector<Item>& all) const
    {
        const auto first = all.begin() + std::min<qint64>(m_offset, std::ssize(all));
        return listOf<Item>({first, first + std::min<qint64>(m_limit, all.end() - first)}, std::ssize(all));
    }

private:
    qint64 m_limit;
    qint64 m_offset;
};

} // namespace forebay::protocol
