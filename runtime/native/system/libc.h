// The few functions of POSIX that posix.c calls. A phone's library is built with no SDK, so there
// they are declared here, for 64-bit Android and iOS.
#pragma once

#ifndef EDGEBERT_NO_SDK

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>
#if defined __APPLE__
#include <sys/sysctl.h>
#elif defined __linux__
#include <sys/auxv.h>
#endif

#else

#include <stddef.h>

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the systems' own names
typedef long off_t, ssize_t;
typedef void *pthread_t;
typedef struct {
    long opaque[8]; // the larger of the two systems' sizes
} pthread_mutex_t, pthread_cond_t;
struct timespec {
    long tv_sec, tv_nsec;
};

enum { ENOENT = 2, EINTR = 4, EACCES = 13, EISDIR = 21 };
enum { O_RDONLY = 0, SEEK_END = 2, PROT_READ = 1, PROT_WRITE = 2, MAP_PRIVATE = 2 };
#define MAP_FAILED ((void *)-1) // NOLINT(performance-no-int-to-ptr)

#ifdef __APPLE__
enum { O_NONBLOCK = 4, O_CLOEXEC = 0x1000000, MAP_ANON = 0x1000, _SC_NPROCESSORS_ONLN = 58 };
int *__error(void);
#define errno (*__error())
int sysctlbyname(const char *name, void *value, size_t *size, void *new_value, size_t new_size);
#else
enum { O_NONBLOCK = 0x800, O_CLOEXEC = 0x80000, MAP_ANON = 0x20, _SC_NPROCESSORS_ONLN = 0x61 };
typedef struct {
    unsigned long bits[16];
} cpu_set_t;
int *__errno(void);
#define errno (*__errno())
unsigned long getauxval(unsigned long type);
int sched_getaffinity(int process, size_t size, cpu_set_t *set);
#endif

void *calloc(size_t count, size_t size);
void free(void *memory);
void *mmap(void *address, size_t size, int protection, int flags, int file, off_t offset);
int munmap(void *address, size_t size);
int open(const char *path, int flags, ...);
int close(int file);
off_t lseek(int file, off_t offset, int whence);
ssize_t pread(int file, void *to, size_t size, off_t offset);
long sysconf(int name);
int nanosleep(const struct timespec *time, struct timespec *left);
int pthread_create(pthread_t *thread, const void *attributes, void *(*work)(void *), void *context);
int pthread_join(pthread_t thread, void **result);
int pthread_mutex_init(pthread_mutex_t *mutex, const void *attributes);
int pthread_mutex_destroy(pthread_mutex_t *mutex);
int pthread_mutex_lock(pthread_mutex_t *mutex);
int pthread_mutex_unlock(pthread_mutex_t *mutex);
int pthread_cond_init(pthread_cond_t *condition, const void *attributes);
int pthread_cond_destroy(pthread_cond_t *condition);
int pthread_cond_wait(pthread_cond_t *condition, pthread_mutex_t *mutex);
int pthread_cond_signal(pthread_cond_t *condition);
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

#endif
