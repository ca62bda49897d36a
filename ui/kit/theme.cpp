#include "kit/theme.h"

#include "base/files.h"

#include <QApplication>
#include <QFontDatabase>
#include <QIconEngine>
#include <QPainter>
#include <QSettings>
#include <QStyleHints>
#include <QSvgRenderer>

#include <span>

namespace forebay::ui::theme {
namespace {

struct Swatch
{
    const char* name;
    QRgb light;
    QRgb dark;
};

// In the order of their enums. Each tone has a contrast of at least 4.5 on a surface.
constexpr std::array<Swatch, 6> tones = {{{"text", 0x1B2230, 0xE4E8EF},
                                          {"muted", 0x5F6A7B, 0x98A2B3},
                                          {"accent", 0x1763C6, 0x6AABFF},
                                          {"good", 0x18794E, 0x4CC38A},
                                          {"warning", 0x9A5B00, 0xF0B24A},
                                          {"danger", 0xC62F36, 0xFF7B7F}}};
constexpr std::array<Swatch, 10> grounds = {{{"window", 0xF4F6F9, 0x12161C},
                                             {"rail", 0xEBEEF3, 0x0D1015},
                                             {"surface", 0xFFFFFF, 0x1A1F27},
                                             {"code", 0xF9FAFC, 0x14181F},
                                             {"hover", 0xEEF1F6, 0x242B35},
                                             {"selection", 0xDCE9FB, 0x22364F},
                                             {"border", 0xE0E4EB, 0x2A313C},
                                             {"outline", 0xC8CFDA, 0x3C4553},
                                             {"faint", 0x9AA3B1, 0x636D7C},
                                             {"onAccent", 0xFFFFFF, 0x0B1524}}};
constexpr std::array appearanceNames = {"system", "light", "dark"};

bool& isDark()
{
    static bool dark = false;
    return dark;
}

QColor colorOf(const Swatch& swatch)
{
    return isDark() ? swatch.dark : swatch.light;
}

bool desktopIsDark()
{
#if QT_VERSION >= QT_VERSION_CHECK(6, 5, 0)
    if (const Qt::ColorScheme scheme = QGuiApplication::styleHints()->colorScheme(); scheme != Qt::ColorScheme::Unknown)
        return scheme == Qt::ColorScheme::Dark;
#endif
    // As it was before we set a palette of our own.
    static const bool dark = QGuiApplication::palette().window().color().lightnessF() < 0.5F;
    return dark;
}

QPalette themedPalette()
{
    QPalette palette(color(ColorRole::Surface), color(ColorRole::Window));
    for (const QPalette::ColorRole role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText,
                                           QPalette::ToolTipText, QPalette::HighlightedText}) {
        palette.setColor(role, color(Tone::Plain));
        palette.setColor(QPalette::Disabled, role, color(ColorRole::Faint));
    }
    palette.setColor(QPalette::Base, color(ColorRole::Surface));
    palette.setColor(QPalette::Highlight, color(ColorRole::Selection));
    palette.setColor(QPalette::PlaceholderText, color(ColorRole::Faint));
    palette.setColor(QPalette::Link, color(Tone::Accent));
    return palette;
}

class SvgIcon final : public QIconEngine
{
public:
    // Without a `tint` it keeps its own colours.
    SvgIcon(const QString& name, std::function<QColor()> tint)
        : m_svg(std::make_shared<QSvgRenderer>(":/icons/" + name + ".svg")), m_tint(std::move(tint))
    {
    }

    QIconEngine* clone() const override { return new SvgIcon(*this); }

    void paint(QPainter* painter, const QRect& rect, QIcon::Mode mode, QIcon::State state) override
    {
        painter->drawPixmap(rect, pixmap(rect.size() * painter->device()->devicePixelRatio(), mode, state));
    }

    QPixmap pixmap(const QSize& size, QIcon::Mode mode, QIcon::State /*state*/) override
    {
        QPixmap drawn(size);
        drawn.fill(Qt::transparent);
        QPainter painter(&drawn);
        m_svg->render(&painter);
        painter.setCompositionMode(QPainter::CompositionMode_SourceIn);
        if (m_tint)
            painter.fillRect(drawn.rect(), mode == QIcon::Disabled ? color(ColorRole::Faint) : m_tint());
        return drawn;
    }

    QList<QSize> availableSizes(QIcon::Mode /*mode*/, QIcon::State /*state*/) override
    {
        return {{32, 32}, {128, 128}};
    }

private:
    std::shared_ptr<QSvgRenderer> m_svg;
    std::function<QColor()> m_tint;
};

} // namespace

void apply(Appearance appearance)
{
    const bool desktop = desktopIsDark();
    isDark() = appearance == Appearance::System ? desktop : appearance == Appearance::Dark;
    QString sheet = readTextFile(":/console.qss");
    for (const std::span<const Swatch> swatches : {std::span<const Swatch>(tones), std::span<const Swatch>(grounds)}) {
        for (const Swatch& swatch : swatches)
            sheet.replace(QString('@') + swatch.name, colorOf(swatch).name());
    }
    QApplication::setPalette(themedPalette());
    qApp->setStyleSheet(sheet);
}

Appearance savedAppearance()
{
    const auto* saved = std::ranges::find(appearanceNames, QSettings().value("appearance").toString());
    return saved == appearanceNames.end() ? Appearance::System : Appearance(saved - appearanceNames.begin());
}

void saveAppearance(Appearance appearance)
{
    QSettings().setValue("appearance", appearanceNames.at(size_t(appearance)));
}

QColor color(Tone tone)
{
    return colorOf(tones.at(size_t(tone)));
}

QColor color(ColorRole ground)
{
    return colorOf(grounds.at(size_t(ground)));
}

QColor tint(Tone tone, float strength)
{
    QColor thin = color(tone);
    thin.setAlphaF(strength);
    return thin;
}

QFont font(TextStyle style)
{
    static const QString monospace = QFontDatabase::systemFont(QFontDatabase::FixedFont).family();
    constexpr std::array scales = {1.0, 1.55, 1.05, 1.7, 0.92, 0.95};
    QFont styled = QApplication::font();
    styled.setPointSizeF(styled.pointSizeF() * scales.at(size_t(style)));
    if (style == TextStyle::Mono)
        styled.setFamilies({monospace, "DejaVu Sans Mono"});
    if (style == TextStyle::Title || style == TextStyle::Heading || style == TextStyle::Figure)
        styled.setWeight(QFont::DemiBold);
    return styled;
}

QIcon icon(const QString& name, Tone tone)
{
    return QIcon(new SvgIcon(name, [tone] { return color(tone); }));
}

QIcon iconOnAccent(const QString& name)
{
    return QIcon(new SvgIcon(name, [] { return color(ColorRole::OnAccent); }));
}

QIcon applicationIcon()
{
    return QIcon(new SvgIcon("forebay", {}));
}

} // namespace forebay::ui::theme
