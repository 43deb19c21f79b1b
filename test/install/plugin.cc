// Unwinds a frame in each of three ways, and counts the destructors that ran.
#include <pthread.h>
#include <stdexcept>
#include <unistd.h>

namespace
{
int destroyed;

struct Witness {
    ~Witness() { destroyed++; }
};

void *leave_by_exit(void *)
{
    Witness witness;
    pthread_exit(nullptr);
}

void *leave_by_cancel(void *)
{
    Witness witness;
    pthread_cancel(pthread_self());
    for (;;)
        pause();
}

void *leave_by_throw(void *)
{
    try {
        Witness witness;
        throw std::runtime_error("a message that is allocated by operator new");
    } catch (const std::exception &) {
        return nullptr;
    }
}
} // namespace

extern "C" int count_unwindings()
{
    void *(*const ways[])(void *) = {leave_by_exit, leave_by_cancel, leave_by_throw};
    for (auto way : ways) {
        pthread_t thread;
        if (pthread_create(&thread, nullptr, way, nullptr) == 0)
            pthread_join(thread, nullptr);
    }
    return destroyed;
}
