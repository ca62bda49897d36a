#include "kit/figures.h"

#include "base/format.h"

#include <cmath>

namespace forebay::ui {

QString shortCount(double count)
{
    const auto in = [count](double unit) {
        return QString::number(count < 10 * unit ? std::floor(10 * count / unit) / 10 : std::floor(count / unit));
    };
    return count >= 1e6 ? in(1e6) + 'M' : count >= 1e3 ? in(1e3) + 'k' : in(1);
}

QString formatAgo(double seconds)
{
    // A duration keeps its seconds for longer, but in a column of ages "119 s" reads badly above "2 min".
    return (std::llround(seconds) / 60 == 1 ? "1 min" : formatDuration(seconds)) + " ago";
}

} // namespace forebay::ui
