-- For wrk: posts the lines of a file in turn, BATCH to a request, and prints one line of JSON at the end.
local requests, heads, bodies = {}, {}, {}
local keyed = os.getenv("KEYED") == "1"
local sent = 0

function init()
    local lines = {}
    for line in io.lines(os.getenv("RECORDS")) do lines[#lines + 1] = line end
    local batch = tonumber(os.getenv("BATCH"))
    local pack = os.getenv("PACK")
    local headers = { ["Content-Type"] = "application/json", ["Authorization"] = "Bearer " .. os.getenv("TOKEN") }
    if pack ~= "" then headers["Content-Encoding"] = pack end
    for first = 1, #lines - batch + 1, batch do
        local body = table.concat(lines, "\n", first, first + batch - 1) .. "\n"
        if pack ~= "" then
            local name = os.tmpname()
            local packer = io.popen(pack .. " -q -c > " .. name, "w")
            packer:write(body)
            packer:close()
            body = io.open(name, "rb"):read("*a")
            os.remove(name)
        end
        local whole = wrk.format("POST", nil, headers, body)
        local line_end = whole:find("\r\n")
        requests[#requests + 1] = whole
        heads[#requests], bodies[#requests] = whole:sub(1, line_end + 1), whole:sub(line_end + 2)
    end
end

function request()
    sent = sent + 1
    local index = sent % #requests + 1
    if keyed then return heads[index] .. "Idempotency-Key: key-" .. sent .. "\r\n" .. bodies[index] end
    return requests[index]
end

function done(summary, latency)
    io.write(string.format('{"requests":%d,"refused":%d,"seconds":%f,"p99_ms":%f}\n', summary.requests,
        summary.errors.status, summary.duration / 1e6, latency:percentile(99) / 1000))
end
