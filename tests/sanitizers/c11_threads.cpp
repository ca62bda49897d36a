// librdkafka uses C11 threads, which the thread sanitizer does not intercept: such a thread crashes it. These
// definitions take glibc's place, and go through pthreads.
#include <pthread.h>
#include <threads.h>

#include <cerrno>
#include <cstdint>
#include <memory>

namespace {

int outcome(int error)
{
    return error == 0 ? thrd_success : error == ETIMEDOUT ? thrd_timedout : thrd_error;
}

// In glibc, each pair has one layout.
pthread_mutex_t* posix(mtx_t* mutex)
{
    return reinterpret_cast<pthread_mutex_t*>(mutex);
}

pthread_cond_t* posix(cnd_t* condition)
{
    return reinterpret_cast<pthread_cond_t*>(condition);
}

} // namespace

int thrd_create(thrd_t* thread, thrd_start_t function, void* argument)
{
    using Start = std::pair<thrd_start_t, void*>;
    const auto run = [](void* given) {
        const std::unique_ptr<Start> start(static_cast<Start*>(given));
        return reinterpret_cast<void*>(std::intptr_t(start->first(start->second)));
    };
    return outcome(pthread_create(thread, nullptr, run, new Start(function, argument)));
}

int thrd_join(thrd_t thread, int* result)
{
    void* returned = nullptr;
    const int error = pthread_join(thread, &returned);
    if (result)
        *result = int(reinterpret_cast<std::intptr_t>(returned));
    return outcome(error);
}

int thrd_detach(thrd_t thread)
{
    return outcome(pthread_detach(thread));
}

int mtx_lock(mtx_t* mutex)
{
    return outcome(pthread_mutex_lock(posix(mutex)));
}

int mtx_unlock(mtx_t* mutex)
{
    return outcome(pthread_mutex_unlock(posix(mutex)));
}

int cnd_wait(cnd_t* condition, mtx_t* mutex)
{
    return outcome(pthread_cond_wait(posix(condition), posix(mutex)));
}

int cnd_timedwait(cnd_t* condition, mtx_t* mutex, const timespec* deadline)
{
    return outcome(pthread_cond_timedwait(posix(condition), posix(mutex), deadline));
}
