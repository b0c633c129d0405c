// The engine: it checks a recorded program, packs the weights that it names, and runs it on ids.
//
// It trusts neither the program, nor the weights, nor the ids. It calls no C library, so one
// machine can build it for every system: its host brings the memory, the weights and the threads.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Python loads the engine alone. In the C library, these functions are not for apps.
#if !defined ENGINE_ALONE
#define EXPORT
#elif defined _WIN32
#define EXPORT __declspec(dllexport)
#else
#define EXPORT __attribute__((visibility("default")))
#endif

// Marks what one source file offers to the others.
#ifndef INTERNAL
#define INTERNAL
#endif

// For a short function with many callers, whose copies would add kilobytes.
#define OUT_OF_LINE __attribute__((noinline))

// Raise it with any change to this header or to program.h, here and in Python's interface.py.
enum { ENGINE_VERSION = 4 };

typedef enum {
    DONE,
    WAITING,     // for another thread: sleep, and call again
    HOST_FAILED, // it gave no memory or no weights
    MALFORMED,   // the program is of another version, or does not fit itself or the weights
    TOO_WIDE,    // a matrix has more inputs than an int32 can sum
    SATURATES,   // these kernels would overflow, and another instruction set may not
    NOT_FINITE,
    STOPPED, // by the job's watcher
} Status;

// Each function stores an address in its last argument, or leaves that null to fail.
// The engine frees nothing: to close it, the host drops all that it gave.
typedef struct {
    // Zeros that start on a multiple of 64 bytes.
    void (*allocate)(void *context, size_t size, void **memory);
    // Bytes of the weights, aligned to 4 if `offset` is. They need only last until the next read.
    void (*read)(void *context, size_t offset, size_t size, const void **bytes);
    // The same, to last as long as the engine. A host that maps the file need not copy them.
    void (*hold)(void *context, size_t offset, size_t size, const void **bytes);
    void *context;
} Host;

typedef struct Kernels Kernels;
typedef struct Engine Engine; // never changes once it is loaded, so any thread may use it
typedef struct Job Job;       // one run of an engine

// ENGINE_VERSION in the high 32 bits, and in the low ones a checksum of the sources, if built so.
EXPORT uint64_t edgebert_engine_version(void);

// The kernels of an instruction set, or null. On ARM, the caller has asked the system for it.
EXPORT const Kernels *edgebert_engine_kernels(const char *name);

// The program is aligned to 8 bytes, and stays as it is for as long as the engine is used.
// After a failure, `culprit` is the offset of the tensor at fault, or SIZE_MAX if there is none.
EXPORT Status edgebert_engine_load(const Host *host, const Kernels *kernels, const void *program,
                                   size_t program_bytes, size_t weights_bytes,
                                   const Engine **engine, size_t *culprit);

// An output is a row of this many floats for each token, or for each text if it is `per_text`.
EXPORT size_t edgebert_engine_width(const Engine *engine);
EXPORT int edgebert_engine_per_text(const Engine *engine);

// The memory that a job needs, aligned to 8 bytes. It lasts until its last thread has returned.
EXPORT size_t edgebert_engine_job_bytes(size_t texts, size_t tokens);

// Check and copy texts that lie end to end, with `tokens` ids in all. Gives the bytes of workspace
// that the job needs, or 0 if a text is empty or too long, or an id is past the end of its table.
EXPORT size_t edgebert_engine_prepare(Job *job, const Engine *engine, size_t threads, size_t texts,
                                      size_t tokens, const uint32_t *lengths, const uint32_t *ids,
                                      const uint32_t *type_ids);

// The workspace starts on a multiple of 64 bytes. Once this job is done, the next may have it.
EXPORT void edgebert_engine_start(Job *job, void *workspace, float *output);

// Have thread 0 ask between the stages of a prepared job whether all threads should stop.
EXPORT void edgebert_engine_watch(Job *job, int (*should_stop)(void *context), void *context);

// Work on a job as thread number `thread`. Any one thread can do all of it, and others may join at
// any time. Gives DONE, WAITING, NOT_FINITE or STOPPED.
EXPORT Status edgebert_engine_run(Job *job, size_t thread);
