#pragma once

#include "kit/controls.h"

namespace forebay::ui {

// A combo box whose entries stand for values of T.
template <typename T>
class Choice
{
public:
    Choice(const QString& name, const std::vector<std::pair<QString, T>>& entries,
           const std::function<void()>& onChange)
    {
        QStringList texts;
        for (const auto& [text, value] : entries) {
            texts += text;
            m_values.push_back(value);
        }
        m_box = comboBox(name, texts, onChange);
    }

    // To be put in a layout, which then owns it.
    QComboBox* widget() const { return m_box; }
    const T& value() const { return m_values.at(size_t(m_box->currentIndex())); }

    void setValue(const T& value)
    {
        if (const auto found = std::ranges::find(m_values, value); found != m_values.end())
            m_box->setCurrentIndex(int(found - m_values.begin()));
    }

private:
    std::vector<T> m_values;
    QComboBox* m_box;
};

} // namespace forebay::ui
