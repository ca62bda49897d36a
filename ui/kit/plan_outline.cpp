#include "kit/plan_outline.h"

#include "base/format.h"

#include <QJsonArray>
#include <QJsonDocument>
#include <QJsonObject>

namespace forebay::ui {
namespace {

using Keys = std::initializer_list<const char*>;

// Of the first of `keys` that it has. MySQL gives some numbers as strings.
std::optional<double> figureIn(const QJsonObject& object, Keys keys)
{
    for (const char* key : keys) {
        bool isNumber = false;
        if (const double value = object[key].toVariant().toDouble(&isNumber); isNumber)
            return value;
    }
    return std::nullopt;
}

QString labelled(const QJsonObject& object, Keys keys)
{
    QStringList parts;
    for (const char* key : keys) {
        if (object.contains(key))
            parts += key + (": " + object[key].toVariant().toStringList().join(", "));
    }
    return parts.join("; ");
}

QString withPrefix(const char* prefix, const QJsonValue& value)
{
    return value.isString() ? prefix + value.toString() : QString();
}

std::optional<double> overAllLoops(std::optional<double> each, std::optional<double> loops)
{
    return each ? std::optional(*each * loops.value_or(1)) : std::nullopt;
}

PlanNode postgresNode(const QJsonObject& node)
{
    const QString join = node["Join Type"].toString("Inner");
    const std::optional<double> loops = figureIn(node, {"Actual Loops"});
    return {0,
            node["Node Type"].toString() + (join == "Inner" ? "" : " (" + join.toLower() + ')') +
                withPrefix(" on ", node["Relation Name"]) + withPrefix(" using ", node["Index Name"]),
            labelled(node, {"Index Cond", "Hash Cond", "Merge Cond", "Recheck Cond", "Join Filter", "Filter",
                            "Sort Key", "Group Key"}),
            overAllLoops(figureIn(node, {"Actual Rows", "Plan Rows"}), loops),
            figureIn(node, {"Total Cost"}),
            overAllLoops(figureIn(node, {"Actual Total Time"}), loops)};
}

// explain_json_format_version 2
PlanNode mysqlOperation(const QJsonObject& node)
{
    const std::optional<double> loops = figureIn(node, {"actual_loops"});
    return {0,
            node["operation"].toString(),
            {},
            overAllLoops(figureIn(node, {"actual_rows", "estimated_rows"}), loops),
            figureIn(node, {"estimated_total_cost"}),
            overAllLoops(figureIn(node, {"actual_last_row_ms"}), loops)};
}

// Version 1 and MariaDB's, where the key names the step.
PlanNode mysqlBlock(const QString& key, const QJsonObject& node)
{
    const QString title = key == "table" ? node["table_name"].toString() + withPrefix(": ", node["access_type"]) +
                                               withPrefix(" using ", node["key"])
                                         : QString(key).replace('_', ' ');
    const std::optional<double> cost =
        figureIn(node["cost_info"].toObject(), {"query_cost", "prefix_cost", "sort_cost"});
    return {0,
            title,
            labelled(node, {"attached_condition", "index_condition", "message"}),
            figureIn(node, {"r_rows", "rows_examined_per_scan", "rows"}),
            cost ? cost : figureIn(node, {"cost"}),
            figureIn(node, {"r_total_time_ms", "r_table_time_ms"})};
}

void addNodes(PlanOutline& outline, const QString& key, const QJsonValue& value, int depth, bool isInBlock)
{
    for (const auto& element : value.toArray())
        addNodes(outline, {}, element, depth, isInBlock);
    const QJsonObject object = value.toObject();
    if (object.isEmpty() || key == "cost_info" || key == "r_engine_stats")
        return;
    outline.isCutOff = outline.nodes.size() == PlanOutline::mostNodes;
    if (outline.isCutOff)
        return;
    isInBlock = isInBlock || key == "query_block";
    const size_t before = outline.nodes.size();
    if (object.contains("Node Type"))
        outline.nodes.push_back(postgresNode(object));
    else if (isInBlock && !key.isEmpty())
        outline.nodes.push_back(mysqlBlock(key, object));
    else if (!isInBlock && object["operation"].isString())
        outline.nodes.push_back(mysqlOperation(object));
    if (outline.nodes.size() > before)
        outline.nodes.back().depth = depth++;
    for (auto member = object.begin(); member != object.end(); ++member)
        addNodes(outline, member.key(), member.value(), depth, isInBlock);
}

QString originOf(const QJsonObject& envelope)
{
    const QJsonObject origin = envelope["origin"].toObject();
    QStringList parts = {origin["host"].toString(), withPrefix("database ", origin["database"]),
                         withPrefix("user ", origin["user"]), envelope["execution_timestamp"].toString()};
    if (const std::optional<double> millis = figureIn(envelope, {"duration_ms"}))
        parts += "took " + formatDuration(*millis / 1000);
    parts.removeAll("");
    return parts.join(" · ");
}

} // namespace

std::optional<PlanOutline> PlanOutline::of(const QByteArray& envelope)
{
    const QJsonObject fields = QJsonDocument::fromJson(envelope).object();
    const QJsonValue plan = fields["raw_explain_output"];
    const QJsonObject top = plan.isArray() ? plan[0].toObject() : plan.toObject();
    PlanOutline outline{.origin = originOf(fields),
                        .statement = top["Query Text"].toString(top["query"].toString()),
                        .text = plan.toString()};
    addNodes(outline, {}, plan, 0, false);
    return outline.nodes.empty() && outline.text.isEmpty() ? std::nullopt : std::optional(std::move(outline));
}

} // namespace forebay::ui
