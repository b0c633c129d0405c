// Memory, files and threads on Linux, Android, macOS and iOS.
#if !defined _WIN32 && !defined __wasm__

#ifndef _GNU_SOURCE
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
#endif

#include "../base/system.h"
#include "libc.h"

#include "processors.h"

struct Monitor {
    pthread_mutex_t mutex;
    pthread_cond_t condition;
};

struct Thread {
    pthread_t handle;
    void (*work)(void *context);
    void *context;
};

static void *allocate_zeros(size_t size) { return calloc(1, size); }

static void release_memory(void *memory) { free(memory); }

static void *map_pages(size_t size) {
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (memory == MAP_FAILED) return NULL;
#ifdef MADV_HUGEPAGE
    madvise(memory, size, MADV_HUGEPAGE); // quicker to fill, and to stream through
#endif
    return memory;
}

static void unmap_pages(void *memory, size_t size) { munmap(memory, size); }

static void *run_thread(void *context) {
    const Thread *thread = context;
    thread->work(thread->context);
    return NULL;
}

static Thread *start_thread(void (*work)(void *context), void *context) {
    Thread *thread = allocate_zeros(sizeof *thread);
    if (!thread) return NULL;
    thread->work = work, thread->context = context;
    if (!pthread_create(&thread->handle, NULL, run_thread, thread)) return thread;
    free(thread);
    return NULL;
}

static void join_thread(Thread *thread) {
    pthread_join(thread->handle, NULL);
    free(thread);
}

static void take_a_nap(void) { nanosleep(&(struct timespec){.tv_nsec = 50000}, NULL); }

static Monitor *new_monitor(void) {
    Monitor *monitor = allocate_zeros(sizeof *monitor);
    if (monitor && !pthread_mutex_init(&monitor->mutex, NULL) &&
        !pthread_cond_init(&monitor->condition, NULL)) {
        return monitor;
    }
    free(monitor);
    return NULL;
}

static void free_monitor(Monitor *monitor) {
    pthread_cond_destroy(&monitor->condition);
    pthread_mutex_destroy(&monitor->mutex);
    free(monitor);
}

static void lock_monitor(Monitor *monitor) { pthread_mutex_lock(&monitor->mutex); }
static void unlock_monitor(Monitor *monitor) { pthread_mutex_unlock(&monitor->mutex); }
static void wait_for_monitor(Monitor *monitor) {
    pthread_cond_wait(&monitor->condition, &monitor->mutex);
}
static void wake_one(Monitor *monitor) { pthread_cond_signal(&monitor->condition); }

const System edgebert_system = SYSTEM_FUNCTIONS;

// The file is never mapped, since one that is then cut short would crash the app.
static bool read_file(void *file, uint64_t offset, size_t size, void *to) {
    enum { MOST_AT_ONCE = 1 << 30 };
    for (size_t done = 0; done < size;) {
        size_t wanted = size - done < MOST_AT_ONCE ? size - done : MOST_AT_ONCE;
        ssize_t count = pread(*(int *)file, (char *)to + done, wanted, (off_t)(offset + done));
        if (count > 0) done += (size_t)count;
        if (count == 0 || (count < 0 && errno != EINTR)) return false;
    }
    return true;
}

static const char *problem_of(int error) {
    if (error == ENOENT) return "there is no such file";
    if (error == EISDIR) return "it is a folder";
    return error == EACCES ? "permission is denied" : "it cannot be read as a file";
}

edgebert_status edgebert_open(const char *path, size_t threads, edgebert_model **model,
                              edgebert_error *error) {
    int file = open(path ? path : "", O_RDONLY | O_CLOEXEC | O_NONBLOCK); // a pipe would hang it
    Source source = {.name = path ? path : "A null path", .read = read_file, .file = &file};
    char first;
    off_t size = file < 0 || pread(file, &first, 1, 0) < 0 ? -1 : lseek(file, 0, SEEK_END);
    if (size < 0) {
        source.problem = problem_of(errno);
    } else {
        source.size = (uint64_t)size;
    }
    edgebert_status status = edgebert_open_source(&source, threads, model, error);
    if (file >= 0) close(file);
    return status;
}

#endif
