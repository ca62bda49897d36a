#pragma once

#include "sql/conditions.h"

namespace forebay {

// The rows that a request may see and change. It fails closed: one that was never set, or names an empty tenant or
// source, covers nothing.
class AccessScope
{
public:
    AccessScope() = default;

    static AccessScope everything() { return AccessScope(std::nullopt); }
    static AccessScope ofTenant(QString tenant) { return AccessScope(std::move(tenant)); }

    // Of that, only what was made under this token name.
    AccessScope ofSource(QString source) const
    {
        AccessScope narrower = *this;
        narrower.m_source = std::move(source);
        return narrower;
    }

    // For a table with a tenant_id. One that has no `sourceColumn` is closed to a scope that names a source.
    Conditions conditions(const QString& sourceColumn = {}) const
    {
        Conditions conditions;
        if (m_tenant)
            conditions.equals("tenant_id", *m_tenant);
        if (m_source)
            conditions.equals(sourceColumn.isEmpty() ? "CAST(NULL AS TEXT)" : sourceColumn, *m_source);
        return conditions;
    }

private:
    explicit AccessScope(std::optional<QString> tenant) : m_tenant(std::move(tenant)) {}

    std::optional<QString> m_tenant = QString();
    std::optional<QString> m_source;
};

} // namespace forebay
