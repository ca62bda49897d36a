#pragma once

#include "sql/database.h"

namespace forebay {

// Brings a database to the newest format of `name`, from the files schemas/sql/NAME-VERSION.sql, in one transaction.
// Throws, having changed nothing, if the database is of a newer format or was made under another key.
// Returns the database's id, which is drawn when it is made.
QString migrate(Database& database, const QString& name, const QString& keyFingerprint);

// As migrate(), but only looks. Returns an empty id for a database that has no tables yet.
QString checkFormat(Database& database, const QString& name, const QString& keyFingerprint);

// Throws a Failure that is damage if a SQLite file lacks a table, column or index of its format, or has none at all.
void requireLayout(Database& database, const QString& name);

} // namespace forebay
