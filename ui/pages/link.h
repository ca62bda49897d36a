#pragma once

#include "protocol/dead_letters.h"
#include "protocol/sources.h"

#include <variant>

namespace forebay::ui {

enum class PageId {
    Overview,
    Partitions,
    DeadLetters,
    Jobs,
    Callbacks,
    Schemas,
    Send,
    Sources,
    Incidents,
    Fleet,
    Find
};

// Leads from one page to another, and to what that one is to show.
struct Link
{
    struct Gateway
    {
        int index = 0; // in the fleet
    };
    struct Job
    {
        QString id;
    };
    struct Record
    {
        int partition = 0;
        qint64 offset = 0;
    };
    struct Search
    {
        QString terms;
    };
    struct Schema
    {
        QString version;
    };

    PageId page = PageId::Overview;
    std::variant<std::monostate, protocol::DeadLetterFilter, protocol::CallbackFilter, protocol::SourceFilter, Gateway,
                 Job, Record, Schema, Search>
        target;

    // Null if it leads to something else.
    template <typename Target>
    const Target* to() const
    {
        return std::get_if<Target>(&target);
    }
};

} // namespace forebay::ui
