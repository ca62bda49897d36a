// The handler behind Scanner: builds the top levels of a value from Boost.JSON's events, and lets the rest pass.
#pragma once

#include "base/limits.h"

#include <boost/json/basic_parser.hpp>
#include <boost/json/monotonic_resource.hpp>
#include <boost/json/value_stack.hpp>

#include <array>
#include <memory>
#include <optional>

namespace forebay {

class ValueBuilder
{
public:
    using Text = boost::json::string_view;
    using Error = boost::json::error_code;

    // NOLINTBEGIN(readability-identifier-naming, readability-convert-member-functions-to-static): Boost.JSON's
    // interface
    static constexpr size_t max_object_size = SIZE_MAX;
    static constexpr size_t max_array_size = SIZE_MAX;
    static constexpr size_t max_key_size = SIZE_MAX;
    static constexpr size_t max_string_size = SIZE_MAX;

    bool on_document_begin(Error&) { return true; }
    bool on_document_end(Error&) { return true; }
    bool on_object_begin(Error&) { return descend(); }
    bool on_array_begin(Error&) { return descend(); }
    bool on_object_end(size_t count, Error&)
    {
        m_topMembers = count;
        return ascend([&](bool built) { m_stack.push_object(built ? count : 0); });
    }
    bool on_array_end(size_t count, Error&)
    {
        return ascend([&](bool built) { m_stack.push_array(built ? count : 0); });
    }
    bool on_key_part(Text part, size_t, Error&)
    {
        return build([&] { m_stack.push_chars(part); });
    }
    bool on_key(Text part, size_t size, Error&)
    {
        return build([&] {
            m_stack.push_key(part);
            m_lastKey = m_depth == 1 && size == part.size() ? noteFor(part) : nullptr;
        });
    }
    bool on_string_part(Text part, size_t, Error&)
    {
        return build([&] { m_stack.push_chars(part); });
    }
    bool on_string(Text part, size_t size, Error&)
    {
        return build([&] {
            m_stack.push_string(part);
            if (m_lastKey && m_depth == 1 && size == part.size())
                m_lastKey->assign(part.data(), part.size());
        });
    }
    bool on_number_part(Text, Error&) { return true; }
    bool on_int64(std::int64_t number, Text, Error&)
    {
        return build([&] { m_stack.push_int64(number); });
    }
    bool on_uint64(std::uint64_t number, Text, Error&)
    {
        return build([&] { m_stack.push_uint64(number); });
    }
    bool on_double(double number, Text, Error&)
    {
        return build([&] { m_stack.push_double(number); });
    }
    bool on_bool(bool truth, Error&)
    {
        return build([&] { m_stack.push_bool(truth); });
    }
    bool on_null(Error&)
    {
        return build([&] { m_stack.push_null(); });
    }
    bool on_comment_part(Text, Error&) { return true; }
    bool on_comment(Text, Error&) { return true; }
    // NOLINTEND(readability-identifier-naming, readability-convert-member-functions-to-static)

    void start(int levels)
    {
        m_value.reset();
        m_stack.reset(&m_arena);
        // Made anew, since after release() its next block would still be twice the last, until none can be had.
        std::destroy_at(&m_arena);
        std::construct_at(&m_arena, m_firstBlock.data(), m_firstBlock.size());
        m_levels = levels;
        m_depth = 0;
        m_built = 0;
        m_lastKey = nullptr;
        m_queryHash.clear();
        m_planVersion.clear();
    }

    void finish() { m_value.emplace(m_stack.release()); }

    void giveUp() { m_levels = -1; }
    bool gaveUp() const { return m_levels < 0; }
    const std::optional<boost::json::value>& value() const { return m_value; }
    // Objects drop repeated keys as they are built.
    bool repeatsKey() const
    {
        return m_levels > 0 && m_value && m_value->is_object() && m_value->get_object().size() < m_topMembers;
    }

    // The two fields by which a dead letter is found, kept apart so that they outlast a broken plan.
    std::string* noteFor(Text key)
    {
        return key == "query_hash" ? &m_queryHash : key == "plan_version" ? &m_planVersion : nullptr;
    }

private:
    template <typename Push>
    bool build(Push push)
    {
        if (m_depth > m_levels) [[likely]]
            return true;
        push();
        if (++m_built > 2 * limits::examinedValues) // a member is a key and a value
            giveUp();
        return true;
    }

    bool descend()
    {
        ++m_depth;
        return true;
    }

    template <typename Push>
    bool ascend(Push push)
    {
        const bool contentBuilt = m_depth-- <= m_levels;
        return build([&] { push(contentBuilt); });
    }

    std::array<unsigned char, 4 * KiB> m_firstBlock{};
    boost::json::monotonic_resource m_arena{m_firstBlock.data(), m_firstBlock.size()};
    boost::json::value_stack m_stack;
    std::optional<boost::json::value> m_value;
    int m_levels = 0;
    int m_depth = 0;
    qint64 m_built = 0;
    size_t m_topMembers = 0;
    std::string* m_lastKey = nullptr;
    std::string m_queryHash;
    std::string m_planVersion;
};

} // namespace forebay
