#include "commands/wrapped_upload.h"

#include "base/limits.h"
#include "commands/send_options.h"
#include "scan/decoding.h"

#include <QFileInfo>

namespace forebay::commands {
namespace {

// What cannot be read here is uploaded as it is, for the gateway to keep and to explain.
bool showsRawOutput(const QString& path)
{
    try {
        const PeekedSource text(decodedText(fileSource(path)), 256 * KiB);
        return capture::EnvelopeReader::formOf(text.head(), false) == capture::EnvelopeReader::Form::Raw &&
               capture::EnvelopeReader(fileSource(path), {}).next().has_value();
    } catch (const Failure& failure) {
        return failure.code() == FailureCode::AmbiguousZone;
    }
}

} // namespace

WrappedUpload::WrappedUpload(const Invocation& invocation, const QString& path) : m_path(path)
{
    using Form = capture::EnvelopeReader::Form;
    const capture::WrapOptions options = wrapOptionsOf(invocation);
    const Form form = formNamedBy(invocation);
    if (!options.masksLiterals && form != Form::Raw &&
        (form == Form::Envelopes || !QFileInfo(path).isFile() || !showsRawOutput(path)))
        return;

    m_path = m_directory.emplace().filePath(QFileInfo(path).completeBaseName() + ".ndjson");
    QFile copy(m_path);
    const auto require = [&](bool isWritten) {
        if (!isWritten)
            throw Failure::storage("The wrapped plans cannot be written to " + m_path + ": " + copy.errorString() +
                                   ". Set TMPDIR, or use `forebay send`.");
    };
    require(m_directory->isValid() && copy.open(QFile::WriteOnly));
    SendReport report;
    for (capture::EnvelopeReader reader(fileSource(path), options, form);
         const std::optional<capture::Item> item = reader.next();) {
        report.found(*item, path);
        m_leftPlansOut = m_leftPlansOut || !item->problem.isEmpty();
        require(!item->problem.isEmpty() || copy.write(item->envelope + '\n') >= 0);
    }
    require(copy.flush());
    if (copy.size() == 0)
        throw Failure(Status::BadRequest, FailureCode::UnreadableFile,
                      path + " holds no plan that can be read. Nothing was uploaded.");
}

} // namespace forebay::commands
