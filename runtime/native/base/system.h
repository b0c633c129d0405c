// All that the library needs of an operating system. Each file of system/ supplies it for some.
#pragma once

// A static library's functions are not to become the exports of the app that links it.
#if defined EDGEBERT_SHARED && defined _WIN32
#define EDGEBERT_API __declspec(dllexport)
#elif defined EDGEBERT_SHARED
#define EDGEBERT_API __attribute__((visibility("default")))
#endif

#include "../include/edgebert.h"

#include <stdbool.h>
#include <stdint.h>

typedef struct Monitor Monitor; // a lock, and a condition to wait for while holding it
typedef struct Thread Thread;

typedef struct {
    size_t present;
    size_t allowed, fast; // for this process. Efficiency cores are not fast
} Cores;

// Any thread may call these. One that makes something gives null if it cannot.
typedef struct {
    void *(*allocate)(size_t size); // zeros
    void (*release)(void *memory);
    // Zeros that start on a multiple of 64 bytes, and cost nothing until they are touched.
    void *(*map)(size_t size);
    void (*unmap)(void *memory, size_t size);

    Cores (*count_cores)(void);
    bool (*has_sdot)(void), (*has_i8mm)(void);

    Thread *(*start)(void (*work)(void *context), void *context);
    void (*join)(Thread *thread);
    void (*nap)(void); // for about 50 microseconds
    Monitor *(*new_monitor)(void);
    void (*free_monitor)(Monitor *monitor);
    void (*lock)(Monitor *monitor), (*unlock)(Monitor *monitor);
    void (*wait)(Monitor *monitor), (*wake_one)(Monitor *monitor);
} System;

extern const System edgebert_system;

// posix.c and windows.c give their functions these names.
#define SYSTEM_FUNCTIONS                                                                           \
    {.allocate = allocate_zeros,                                                                   \
     .release = release_memory,                                                                    \
     .map = map_pages,                                                                             \
     .unmap = unmap_pages,                                                                         \
     .count_cores = count_cores,                                                                   \
     .has_sdot = has_sdot,                                                                         \
     .has_i8mm = has_i8mm,                                                                         \
     .start = start_thread,                                                                        \
     .join = join_thread,                                                                          \
     .nap = take_a_nap,                                                                            \
     .new_monitor = new_monitor,                                                                   \
     .free_monitor = free_monitor,                                                                 \
     .lock = lock_monitor,                                                                         \
     .unlock = unlock_monitor,                                                                     \
     .wait = wait_for_monitor,                                                                     \
     .wake_one = wake_one}

// A model file: in memory, or else read piece by piece.
typedef struct {
    const char *name;    // for messages
    const char *problem; // why it could not be opened, or null
    uint64_t size;
    const uint8_t *bytes;
    bool (*read)(void *file, uint64_t offset, size_t size, void *to);
    void *file;
} Source;

#define UNNAMED "The model" // a source that has no path

edgebert_status edgebert_open_source(const Source *source, size_t threads, edgebert_model **model,
                                     edgebert_error *error);
