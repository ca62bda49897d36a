#include "base/bytes.h"
#include "base/format.h"
#include "commands/batch_sender.h"
#include "commands/follower.h"
#include "commands/send_options.h"
#include "commands/terminal.h"
#include "crypto/ids.h"
#include "gate/gate.h"
#include "scan/decoding.h"

#include <QFileInfo>

namespace forebay::commands {
namespace {

using Form = capture::EnvelopeReader::Form;

constexpr qint64 defaultRetrySeconds = 300;
constexpr auto longestBatchWait = 250ms;

class SendRun
{
public:
    explicit SendRun(const Invocation& invocation)
        : m_options(wrapOptionsOf(invocation)),
          m_form(formNamedBy(invocation)),
          m_dryRun(invocation.has("dry-run")),
          m_sender(
              invocation, m_report,
              std::chrono::seconds(invocation.option<protocol::Bounded<0>>("retry-for").value_or(defaultRetrySeconds)))
    {
    }

    SendReport& report() { return m_report; }

    // Throws a Failure only if the gateway takes no more.
    void sendAll(const QStringList& arguments)
    {
        QList<std::pair<QString, QStringList>> inputs;
        for (const QString& argument : arguments) {
            inputs.emplace_back(argument, capture::filesIn(argument));
            for (const QString& path : inputs.back().second)
                m_totalBytes += QFileInfo(path).size();
        }
        for (const auto& [argument, paths] : inputs) {
            const qint64 before = m_report.plans();
            bool allRead = true;
            for (const QString& path : paths)
                allRead = sendFile(path, path != argument) && allRead;
            if (allRead && m_report.plans() == before)
                m_report.failed(nameOf(argument), "It holds no envelope and no plan. A log has plans only once "
                                                  "auto_explain is loaded. Lines must end in LF or CRLF.");
        }
        flush();
        m_sender.wait();
    }

private:
    static QString nameOf(const QString& path) { return path == "-" ? "(standard input)" : path; }

    static QString whatWent(qint64 records)
    {
        if (records == 0)
            return " Nothing from it was sent.";
        return " Its first " + formatCount(records, "record") +
               " had been sent by then, and may be altered. Give "
               "the file's name instead of a pipe, and it is checked before any is sent.";
    }

    bool sendFile(const QString& path, bool isInFolder)
    {
        const QString name = nameOf(path);
        const qint64 before = m_report.plans();
        const std::optional<qint64> start = startIfRereadable(path);
        if (!start) // so that the batch holds only what a broken pipe's end can take back
            flush();
        const qint64 sentBefore = m_handedOver;
        try {
            if (start)
                verifyDecoding(fileSource(path, {.offset = start}));
            capture::EnvelopeReader reader(
                fileSource(path, {.offset = start,
                                  .onRead = [this, isPipe = !start](qint64 bytes) { noteRead(bytes, isPipe); },
                                  .onWait = [this] { flush(); }}),
                m_options, m_form);
            while (const std::optional<capture::Item> item = reader.next())
                take(*item, name);
        } catch (const Failure& failure) {
            if (m_handingOver)
                throw;
            QString consequence = m_report.plans() > before ? " The rest of it was not sent." : "";
            if (failure.code() == FailureCode::BrokenCompression) {
                if (!start)
                    m_batch = {};
                consequence = whatWent(start ? 0 : m_handedOver - sentBefore);
            }
            m_report.failed(name, failure.message() + consequence);
            return false;
        }
        if (isInFolder && m_report.plans() == before)
            tell(name + ": note: no plan in it.");
        return true;
    }

    // A busy log may never make the reader wait, and yet fill a batch only slowly.
    void noteRead(qint64 bytes, bool isPipe)
    {
        m_readBytes += bytes;
        if (isPipe && Steady::now() - m_batchStarted > longestBatchWait)
            flush();
    }

    void take(const capture::Item& item, const QString& file)
    {
        m_report.found(item, file);
        if (!item.problem.isEmpty())
            return;
        if (m_dryRun)
            judge(item, file);
        if (m_batch.isFullFor(item))
            flush();
        if (m_batch.isEmpty())
            m_batchStarted = Steady::now();

        m_batch.add(item, file);
    }

    // As a gateway with the built-in schemas would. It may know other versions.
    void judge(const capture::Item& item, const QString& file)
    {
        if (!m_gate)
            m_gate.emplace(Registry::builtInSchemas());
        const std::optional<Rejection> rejection = m_gate->judge(view(item.envelope)).rejection;
        if (rejection && rejection->reason != Reason::UnknownPlanVersion)
            m_report.rejected({file, item.line, rejection->reason, textOf(rejection->detail)});
    }

    void flush()
    {
        if (m_batch.isEmpty())
            return;
        m_handingOver = true;
        m_handedOver += m_batch.records();
        if (m_dryRun) {
            printBytes(std::exchange(m_batch, {}).body());
            flushOutput();
        } else {
            m_sender.send(std::exchange(m_batch, {}), newUuid());
            m_progress.update(m_readBytes, m_totalBytes, [this] { return m_report.brief(); });
        }
        m_handingOver = false;
    }

    const capture::WrapOptions m_options;
    const Form m_form;
    const bool m_dryRun;
    SendReport m_report;
    std::optional<Gate> m_gate;
    Batch m_batch;
    Steady::time_point m_batchStarted;
    Progress m_progress;
    qint64 m_readBytes = 0;
    qint64 m_totalBytes = 0;
    qint64 m_handedOver = 0;
    bool m_handingOver = false;
    BatchSender m_sender;
};

Exit sendPlans(Invocation& invocation)
{
    if (invocation.has("follow"))
        return followLog(invocation);
    invocation.refuse({"state-file"}, "a single pass; add --follow");
    SendRun sending(invocation);
    try {
        sending.sendAll(invocation.arguments());
    } catch (const Failure& failure) {
        if (failure.code() == FailureCode::Usage || failure.code() == FailureCode::NoGateway)
            throw;
        sending.report().failed("forebay", failure.message() + " The rest was not sent.");
    }
    return sending.report().close(invocation, invocation.has("dry-run"));
}

} // namespace

Commands sendCommands()
{
    const std::vector<Option> options = joined(
        {{"dry-run", "", "Print the envelopes, and send nothing"},
         {"follow", "", "Keep sending what is added to a log, or to a directory of logs, across rotation and restarts"},
         {"retry-for", "SECONDS", "How long to wait for a gateway that is busy or has gone: 300"},
         {"state-file", "FILE", "Where --follow keeps its position; by default under $XDG_STATE_HOME/forebay"}},
        wrappingOptions());
    return {{"send", "FILE...",
             "Sends envelopes, or wraps and sends EXPLAIN output, from files, folders or - for standard input",
             sendPlans, options}};
}

} // namespace forebay::commands
