// How sources share a bound. Up to its common part, whoever asks is served. Past that there is a reserve, of which the
// heaviest source gets nothing, and another no more than twice what it leaves. So there is always room for one that
// holds little.
#pragma once

#include <QHash>

#include <algorithm>
#include <vector>

namespace forebay {

struct SharedBound
{
    qint64 common = 0;
    qint64 reserve = 0;

    // For a cap that a user has set, and that must hold in all.
    static constexpr SharedBound within(qint64 cap) { return {cap - cap / 8, cap / 8}; }
};

// What each source holds of something.
template <typename Source>
class SharesOf
{
public:
    struct Holder
    {
        Source source{};
        qint64 amount = 0;
    };

    qint64 total() const { return m_total; }
    qint64 of(const Source& source) const { return m_held.value(source); }
    qsizetype holders() const { return m_held.size(); }

    // `amount` may be negative.
    void add(const Source& source, qint64 amount)
    {
        m_total += amount;
        if ((m_held[source] += amount) == 0)
            m_held.remove(source);
    }

    void add(const SharesOf& other, double factor = 1)
    {
        for (auto each = other.m_held.cbegin(); each != other.m_held.cend(); ++each)
            add(each.key(), qint64(double(*each) * factor));
    }

    // For what is given back without a word of whose it was.
    void shrinkTo(qint64 total)
    {
        if (total < m_total) {
            const SharesOf before = std::exchange(*this, {});
            add(before, double(total) / double(before.m_total));
        }
    }

    Holder heaviest() const
    {
        const auto found = std::max_element(m_held.cbegin(), m_held.cend());
        return found == m_held.cend() ? Holder() : Holder{found.key(), *found};
    }

    // The amount below which all holders together have at most `together`.
    qint64 lightBelow(qint64 together) const
    {
        std::vector<qint64> amounts(m_held.cbegin(), m_held.cend());
        std::ranges::sort(amounts);
        const auto first = std::ranges::find_if(amounts, [&](qint64 amount) { return (together -= amount) < 0; });
        return first == amounts.end() ? m_total + 1 : *first;
    }

    bool allows(const Source& source, qint64 wanted, SharedBound bound) const
    {
        return m_total + wanted <= bound.common || reserveAllows(source, wanted, bound, m_total);
    }

    // `total` may include what no source is known to hold.
    bool reserveAllows(const Source& source, qint64 wanted, SharedBound bound, qint64 total) const
    {
        const qint64 own = of(source);
        const qint64 most = std::max(heaviest().amount, total - m_total);
        // One source that has overshot the common part has not thereby used the reserve.
        const qint64 left = bound.reserve - std::max<qint64>(0, total + wanted - std::max(bound.common, most));
        return own < most && own + wanted <= 2 * left;
    }

private:
    QHash<Source, qint64> m_held;
    qint64 m_total = 0;
};

// By the name of the source's token.
using Shares = SharesOf<QByteArray>;

} // namespace forebay
