#include "http/poster.h"

#include "base/limits.h"
#include "base/worker.h"

#include <curl/curl.h>

#include <thread>

namespace forebay::http {
namespace {

// Once the status is known the outcome is, so a body that drips is not waited for.
constexpr auto replyBodyTimeout = 1s;
constexpr qint64 replyHeaderBytes = 64 * KiB;

template <typename Handle, auto Release>
using CurlPtr = std::unique_ptr<Handle, std::integral_constant<decltype(Release), Release>>;
using CurlList = CurlPtr<curl_slist, &curl_slist_free_all>;

CurlList listOf(const QByteArrayList& lines)
{
    curl_slist* list = nullptr;
    for (const QByteArray& line : lines)
        list = curl_slist_append(list, line.constData());
    return CurlList(list);
}

CurlList headerLines(const Headers& headers)
{
    // To libcurl, "Name:" means to leave out a header of its own, and "Name;" is a header with an empty value.
    QMap<QByteArray, QByteArray> byName = {{"accept", "Accept:"}, {"expect", "Expect:"}};
    for (const auto& [name, value] : headers)
        byName[name.toLower()] = value.trimmed().isEmpty() ? name + ';' : QByteArray(name + ": " + value);
    byName["connection"] = "Connection: close";
    return listOf(byName.values());
}

QByteArray asHost(const QHostAddress& address)
{
    const QByteArray text = address.toString().toLatin1();
    return text.contains(':') ? '[' + text + ']' : text;
}

// One POST.
class Transfer
{
public:
    Transfer(const Post& post, qint64 replyBytes, std::function<void(PostResult)> done)
        : m_headers(headerLines(post.headers)),
          m_replyBytes(replyBytes),
          m_deadline(post.deadline),
          m_done(std::move(done))
    {
        set(CURLOPT_URL, post.url.toEncoded(QUrl::RemoveUserInfo | QUrl::RemoveFragment).constData());
        set(CURLOPT_PROTOCOLS_STR, "http,https");
        set(CURLOPT_PATH_AS_IS, 1L);
        set(CURLOPT_HTTP_VERSION, long(CURL_HTTP_VERSION_1_1));
        set(CURLOPT_HTTPHEADER, m_headers.get());
        set(CURLOPT_POSTFIELDSIZE, long(post.body.size()));
        set(CURLOPT_COPYPOSTFIELDS, post.body.constData());
        set(CURLOPT_NOSIGNAL, 1L);
        set(CURLOPT_ERRORBUFFER, m_error.data());
        set(CURLOPT_HEADERFUNCTION, &Transfer::onHeader);
        set(CURLOPT_HEADERDATA, this);
        set(CURLOPT_WRITEFUNCTION, &Transfer::onBody);
        set(CURLOPT_WRITEDATA, this);
        if (post.proxy.isEmpty())
            connectOnlyTo(post);
        else
            connectThroughProxy(post);
        // libcurl repeats a request only on a connection that was used before.
        set(CURLOPT_FRESH_CONNECT, 1L);
        set(CURLOPT_FORBID_REUSE, 1L);
        trustSystemAuthorities();
    }

    CURL* handle() const { return m_easy.get(); }
    Steady::time_point deadline() const { return m_deadline; }

    void finish(CURLcode code)
    {
        if (!m_result.status)
            m_result.error = describe(code);
        curl_off_t retryAfter = 0;
        curl_easy_getinfo(m_easy.get(), CURLINFO_RETRY_AFTER, &retryAfter);
        constexpr curl_off_t year = curl_off_t(366) * 86'400;
        m_result.retryAfter = std::chrono::seconds(std::clamp<curl_off_t>(retryAfter, 0, year));
        m_done(std::move(m_result));
    }

private:
    template <typename Value>
    void set(CURLoption option, Value value)
    {
        curl_easy_setopt(m_easy.get(), option, value);
    }

    void connectOnlyTo(const Post& post)
    {
        // Whatever libcurl makes of the URL's host, it connects to a name that only this transfer's cache knows.
        const QByteArray target =
            "receiver.invalid:" + QByteArray::number(post.url.port(post.url.scheme() == "https" ? 443 : 80));
        QByteArrayList addresses;
        for (const QHostAddress& address : post.addresses)
            addresses += asHost(address);
        m_addresses = addresses.join(", ");
        m_connectTo = listOf({"::" + target});
        m_resolved = listOf({target + ':' + addresses.join(',')});
        curl_share_setopt(m_nameCache.get(), CURLSHOPT_SHARE, CURL_LOCK_DATA_DNS);
        set(CURLOPT_SHARE, m_nameCache.get());
        set(CURLOPT_CONNECT_TO, m_connectTo.get());
        set(CURLOPT_RESOLVE, m_resolved.get());
        set(CURLOPT_PROXY, "");
        // It divides this among the addresses, so that one which drops packets does not use it all.
        set(CURLOPT_CONNECTTIMEOUT_MS,
            long(std::max(std::chrono::ceil<Millis>(m_deadline - Steady::now()), 1ms).count()));
    }

    void connectThroughProxy(const Post& post)
    {
        m_addresses = "the proxy " + post.proxy.adjusted(QUrl::RemoveUserInfo).authority();
        set(CURLOPT_PROXY, post.proxy.toEncoded().constData());
        set(CURLOPT_NOPROXY, "");
        set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L); // or the proxy's 200 would pass for the receiver's
        if (post.addresses.isEmpty())
            return;
        m_connectTo = listOf({"::" + asHost(post.addresses[0]) + ':'});
        set(CURLOPT_CONNECT_TO, m_connectTo.get());
        set(CURLOPT_HTTPPROXYTUNNEL, 1L);
    }

    // libcurl leaves OpenSSL's two variables to the program. As there, each replaces only its own default.
    void trustSystemAuthorities()
    {
        set(CURLOPT_SSLVERSION, long(CURL_SSLVERSION_TLSv1_2));
        const QByteArray file = qgetenv("SSL_CERT_FILE");
        const QByteArray directory = qgetenv("SSL_CERT_DIR");
        if (!file.isEmpty())
            set(CURLOPT_CAINFO, file.constData());
        if (!directory.isEmpty())
            set(CURLOPT_CAPATH, directory.constData());
        // The system's file holds all that its directory does, and without that libcurl reads it only once.
        if (file.isEmpty() && directory.isEmpty())
            set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    }

    long info(CURLINFO what) const
    {
        long value = 0;
        curl_easy_getinfo(m_easy.get(), what, &value);
        return value;
    }

    // Both end the transfer by taking less than they are given.
    static size_t onHeader(char* line, size_t /*one*/, size_t size, void* transfer)
    {
        Transfer& self = *static_cast<Transfer*>(transfer);
        const long status = self.info(CURLINFO_RESPONSE_CODE);
        if (QByteArray(line, qsizetype(size)).trimmed().isEmpty() && status >= 200 && !self.m_result.status) {
            self.m_result.status = int(status);
            self.m_deadline = std::min(self.m_deadline, Steady::now() + replyBodyTimeout);
        }
        self.m_headerBytes += qint64(size);
        return self.m_headerBytes <= replyHeaderBytes ? size : 0;
    }

    static size_t onBody(char* bytes, size_t /*one*/, size_t size, void* transfer)
    {
        Transfer& self = *static_cast<Transfer*>(transfer);
        QByteArray& reply = self.m_result.reply;
        reply.append(bytes, std::min<qsizetype>(qsizetype(size), self.m_replyBytes - reply.size()));
        return reply.size() < self.m_replyBytes ? size : 0;
    }

    QString describe(CURLcode code) const
    {
        const QString detail = QString::fromUtf8(m_error[0] != '\0' ? m_error.data() : curl_easy_strerror(code));
        if (const long status = info(CURLINFO_HTTP_CONNECTCODE); status >= 300)
            return "connecting to " + m_addresses + ": it answered " + QString::number(status);
        const QString doing =
            info(CURLINFO_REQUEST_SIZE) > 0 ? QString("reading the reply: ") : "connecting to " + m_addresses + ": ";
        switch (code) {
        case CURLE_COULDNT_CONNECT:
            return doing + qt_error_string(int(info(CURLINFO_OS_ERRNO)));
        case CURLE_OPERATION_TIMEDOUT:
            return doing + "timed out";
        case CURLE_OK: // in the middle of its headers
        case CURLE_GOT_NOTHING:
            return doing + "the receiver closed the connection";
        case CURLE_WRITE_ERROR:
            return doing + "its headers are too long";
        case CURLE_PEER_FAILED_VERIFICATION:
            // libcurl checks the name itself, once OpenSSL has checked the chain.
            return QString("the receiver's TLS certificate is not valid: ") +
                   (info(CURLINFO_SSL_VERIFYRESULT) > 1 ? "" : "host mismatch: ") + detail;
        default:
            return doing + detail;
        }
    }

    // The handle refers to these, so it is destroyed first.
    CurlPtr<CURLSH, &curl_share_cleanup> m_nameCache{curl_share_init()};
    CurlList m_headers;
    CurlList m_connectTo;
    CurlList m_resolved;
    std::array<char, CURL_ERROR_SIZE> m_error{};
    CurlPtr<CURL, &curl_easy_cleanup> m_easy{curl_easy_init()};

    QString m_addresses;
    qint64 m_headerBytes = 0;
    qint64 m_replyBytes;
    Steady::time_point m_deadline;
    PostResult m_result;
    std::function<void(PostResult)> m_done;
};

} // namespace

struct Poster::State
{
    using Transfers = std::map<CURL*, std::unique_ptr<Transfer>>;

    CURLcode initialised = curl_global_init(CURL_GLOBAL_DEFAULT);
    CurlPtr<CURLM, &curl_multi_cleanup> multi{curl_multi_init()};
    Guarded<Transfers> waiting;
    Transfers running; // only the worker's thread uses it
    std::atomic<bool> stopping = false;
    std::thread thread{[this] { run(); }};

    void run()
    {
        while (!stopping) {
            for (auto& [handle, transfer] : waiting.set({})) {
                curl_multi_add_handle(multi.get(), handle);
                running[handle] = std::move(transfer);
            }
            int count = 0;
            curl_multi_perform(multi.get(), &count);
            while (const CURLMsg* ended = curl_multi_info_read(multi.get(), &count))
                finish(ended->easy_handle, ended->data.result);
            curl_multi_poll(multi.get(), nullptr, 0, int(endOverdue().count()), nullptr);
        }
        for (const auto& [handle, transfer] : running)
            curl_multi_remove_handle(multi.get(), handle);
    }

    // Returns the time until the next deadline.
    Millis endOverdue()
    {
        Millis next = 1h;
        for (auto each = running.begin(); each != running.end();) {
            const auto& [handle, transfer] = *each++;
            if (const auto left = std::chrono::ceil<Millis>(transfer->deadline() - Steady::now()); left > 0ms)
                next = std::min(next, left);
            else
                finish(handle, CURLE_OPERATION_TIMEDOUT);
        }
        return next;
    }

    void finish(CURL* handle, CURLcode code)
    {
        curl_multi_remove_handle(multi.get(), handle);
        running.extract(handle).mapped()->finish(code);
    }
};

Poster::Poster() : m_state(std::make_unique<State>()) {}

Poster::~Poster()
{
    m_state->stopping = true;
    curl_multi_wakeup(m_state->multi.get());
    m_state->thread.join();
}

void Poster::send(const Post& post, qint64 replyBytes, std::function<void(PostResult)> done)
{
    auto transfer = std::make_unique<Transfer>(post, replyBytes, std::move(done));
    CURL* const handle = transfer->handle();
    m_state->waiting.change([&](State::Transfers& waiting) { waiting[handle] = std::move(transfer); });
    curl_multi_wakeup(m_state->multi.get());
}

} // namespace forebay::http
