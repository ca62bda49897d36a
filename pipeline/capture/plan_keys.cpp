#include "capture/plan_keys.h"

#include <unordered_map>

namespace forebay::capture {
namespace {

using Keys = std::initializer_list<std::string_view>;

// clang-format off
const Keys postgresNames = {
    "Node Type", "Parent Relationship", "Subplan Name", "Relation Name", "Schema", "Alias", "Index Name", "CTE Name",
    "Function Name", "Table Function Name", "Tuplestore Name", "Custom Plan Provider", "Join Type", "Strategy",
    "Partial Mode", "Operation", "Command", "Scan Direction", "Sort Method", "Sort Methods Used", "Sort Space Type",
    "Cache Mode", "Storage", "Sampling Method", "Conflict Resolution", "Conflict Arbiter Indexes", "Trigger Name",
    "Constraint Name", "Relation", "Relations", "Params Evaluated", "Format", "Buffers", "I/O Timings", "WAL",
    "Buckets", "Batches", "Planned Partitions", "Heap Fetches", "Heap Blocks", "Hits", "Memory", "Memory Usage",
    "Index Searches", "Inner Unique", "Single Copy", "Disabled", "Workers Planned", "Workers Launched",
    "Subplans Removed", "Full-sort Groups", "Pre-sorted Groups", "Tuples", "Tuples Inserted", "Conflicting Tuples",
    "Batch Size", "Rows Removed by Filter", "Rows Removed by Join Filter", "Rows Removed by Index Recheck",
    "Rows Removed by Conflict Filter", "Planning Time", "Execution Time", "Planning time", "Execution time",
    "Total runtime", "Serialization", "Functions", "Options", "Timing", "Query Identifier",
};
const Keys postgresExpressions = {
    "Output", "Filter", "Join Filter", "One-Time Filter", "Conflict Filter", "Index Cond", "Recheck Cond", "Hash Cond",
    "Merge Cond", "TID Cond", "Order By", "Sort Key", "Presorted Key", "Group Key", "Group Keys", "Hash Key",
    "Hash Keys", "Cache Key", "Run Condition", "Window", "Function Call", "Table Function Call", "Sampling",
    "Sampling Parameters", "Repeatable Seed", "Remote SQL",
};
const Keys mySqlNames = {
    "table_name", "schema_name", "alias", "access_type", "index_access_type", "index_name", "key", "possible_keys",
    "key_length", "partitions", "ref", "message", "join_type",
    "join_algorithm", "using_join_buffer", "buffer_type", "buffer_size", "query_type", "json_schema_version",
    "first_match", "semijoin_strategy", "query_cost", "read_cost", "eval_cost", "prefix_cost", "sort_cost",
    "data_read_per_join", "filtered", "r_buffer_size", "r_sort_mode", "mrr_type",
};
const Keys mySqlExpressions = {
    "query", "operation", "heading", "condition", "attached_condition", "index_condition", "index_condition_bka",
    "pushed_index_condition", "lookup_condition", "having_condition", "const_condition", "outer_ref_condition",
    "hash_condition", "extra_condition", "ranges", "sort_fields", "sort_key", "filesort_key", "functions",
    "group_items",
};
const Keys cockroachNames = {
    "distribution", "vectorized", "plan type", "planning time", "execution time", "table", "order", "equality",
    "group by", "columns", "into", "set", "size", "nodes", "sql nodes", "kv nodes", "regions", "estimated row count",
    "actual row count", "rows decoded from KV", "rows read from KV", "cumulative time spent in KV", "KV time",
    "KV contention time", "KV rows decoded", "KV rows read", "KV bytes read", "KV gRPC calls", "maximum memory usage",
    "estimated max memory allocated", "network usage", "sql cpu time", "isolation level", "priority",
    "quality of service",
};
const Keys cockroachExpressions = {
    "filter", "pred", "spans", "count", "offset", "lookup condition",
};
// clang-format on

} // namespace

KeyContent contentUnder(std::string_view key)
{
    static const auto contents = [] {
        std::unordered_map<std::string_view, KeyContent> all;
        const auto add = [&](KeyContent content, std::initializer_list<Keys> lists) {
            for (const Keys& list : lists) {
                for (const std::string_view each : list)
                    all[each] = content;
            }
        };
        add(KeyContent::NamesOrMeasures, {postgresNames, mySqlNames, cockroachNames});
        add(KeyContent::Expression, {postgresExpressions, mySqlExpressions, cockroachExpressions});
        add(KeyContent::Columns, {{"used_key_parts", "used_columns", "key_columns"}});
        add(KeyContent::Statement, {{"Query Text", "query_text"}});
        add(KeyContent::BindValues, {{"Query Parameters"}});
        add(KeyContent::Literal, {{"limit", "limit_offset"}});
        return all;
    }();
    const auto found = contents.find(key);
    return found == contents.end() ? KeyContent::Unknown : found->second;
}

} // namespace forebay::capture
