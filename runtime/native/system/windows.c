// Memory, files and threads on Windows.
#ifdef _WIN32

#include "../base/system.h"

#define WIN32_LEAN_AND_MEAN
#include <windows.h>

struct Monitor {
    SRWLOCK lock; // zeros are their first values
    CONDITION_VARIABLE condition;
};

struct Thread {
    HANDLE handle;
    void (*work)(void *context);
    void *context;
};

static void *allocate_zeros(size_t size) {
    return HeapAlloc(GetProcessHeap(), HEAP_ZERO_MEMORY, size);
}

static void release_memory(void *memory) { HeapFree(GetProcessHeap(), 0, memory); }

static void *map_pages(size_t size) {
    return VirtualAlloc(NULL, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

static void unmap_pages(void *memory, size_t size) {
    (void)size;
    VirtualFree(memory, 0, MEM_RELEASE);
}

// How many of the processors are of the fastest class, or 0 if Windows does not tell.
static size_t count_fast(void) {
    ULONG size = 0;
    GetSystemCpuSetInformation(NULL, 0, &size, NULL, 0);
    char *records = allocate_zeros(size);
    if (!records) return 0;
    if (!GetSystemCpuSetInformation((void *)records, size, &size, NULL, 0)) size = 0;
    size_t fast = 0, fastest = 0;
    for (const char *at = records; at < records + size;) {
        const SYSTEM_CPU_SET_INFORMATION *record = (const void *)at;
        at += record->Size ? record->Size : size;
        if (record->Type != CpuSetInformation) continue;
        if (record->CpuSet.EfficiencyClass > fastest) {
            fastest = record->CpuSet.EfficiencyClass, fast = 0;
        }
        fast += record->CpuSet.EfficiencyClass == fastest;
    }
    release_memory(records);
    return fast;
}

static Cores count_cores(void) {
    DWORD_PTR allowed = 0, present = 0;
    GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present);
    size_t all = 0, fast = count_fast();
    for (; allowed; allowed >>= 1) all += allowed & 1;
    size_t count = GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
    if (!count) return (Cores){1, 1, 1};
    return (Cores){count, all ? all : count, fast ? fast : count};
}

// Older headers have no names for these features.
static bool has_sdot(void) { return IsProcessorFeaturePresent(43); }
static bool has_i8mm(void) { return IsProcessorFeaturePresent(66); }

static DWORD WINAPI run_thread(void *context) {
    const Thread *thread = context;
    thread->work(thread->context);
    return 0;
}

static Thread *start_thread(void (*work)(void *context), void *context) {
    Thread *thread = allocate_zeros(sizeof *thread);
    if (!thread) return NULL;
    thread->work = work, thread->context = context;
    thread->handle = CreateThread(NULL, 0, run_thread, thread, 0, NULL);
    if (thread->handle) return thread;
    release_memory(thread);
    return NULL;
}

static void join_thread(Thread *thread) {
    WaitForSingleObject(thread->handle, INFINITE);
    CloseHandle(thread->handle);
    release_memory(thread);
}

// The shortest sleep may last 15 ms, so this only lets another thread have the core.
static void take_a_nap(void) { SwitchToThread(); }

static Monitor *new_monitor(void) { return allocate_zeros(sizeof(Monitor)); }
static void free_monitor(Monitor *monitor) { release_memory(monitor); }
static void lock_monitor(Monitor *monitor) { AcquireSRWLockExclusive(&monitor->lock); }
static void unlock_monitor(Monitor *monitor) { ReleaseSRWLockExclusive(&monitor->lock); }
static void wake_one(Monitor *monitor) { WakeConditionVariable(&monitor->condition); }

static void wait_for_monitor(Monitor *monitor) {
    SleepConditionVariableSRW(&monitor->condition, &monitor->lock, INFINITE, 0);
}

const System edgebert_system = SYSTEM_FUNCTIONS;

static bool read_file(void *file, uint64_t offset, size_t size, void *to) {
    enum { MOST_AT_ONCE = 1 << 30 };
    for (size_t done = 0; done < size;) {
        OVERLAPPED place = {.Offset = (DWORD)(offset + done),
                            .OffsetHigh = (DWORD)((offset + done) >> 32)};
        DWORD wanted = size - done < MOST_AT_ONCE ? (DWORD)(size - done) : MOST_AT_ONCE, count = 0;
        if (!ReadFile(file, (char *)to + done, wanted, &count, &place) || !count) return false;
        done += count;
    }
    return true;
}

static const char *problem_of(DWORD error) {
    if (error == ERROR_FILE_NOT_FOUND || error == ERROR_PATH_NOT_FOUND) {
        return "there is no such file";
    }
    if (error == ERROR_NO_UNICODE_TRANSLATION) return "its path is not UTF-8";
    if (error == ERROR_ACCESS_DENIED) return "it is a folder, or permission is denied";
    return "it cannot be read as a file";
}

static void open_file(Source *source) {
    int length = MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, source->name, -1, NULL, 0);
    wchar_t *wide = length ? allocate_zeros((size_t)length * sizeof *wide) : NULL;
    if (wide && MultiByteToWideChar(CP_UTF8, 0, source->name, -1, wide, length)) {
        source->file = CreateFileW(wide, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_DELETE, NULL,
                                   OPEN_EXISTING, FILE_ATTRIBUTE_NORMAL, NULL);
    }
    LARGE_INTEGER size;
    if (source->file != INVALID_HANDLE_VALUE && GetFileSizeEx(source->file, &size)) {
        source->size = (uint64_t)size.QuadPart;
    } else {
        source->problem = problem_of(GetLastError());
    }
    if (wide) release_memory(wide);
}

edgebert_status edgebert_open(const char *path, size_t threads, edgebert_model **model,
                              edgebert_error *error) {
    Source source = {
        .name = path ? path : "A null path", .read = read_file, .file = INVALID_HANDLE_VALUE};
    if (path) {
        open_file(&source);
    } else {
        source.problem = problem_of(ERROR_FILE_NOT_FOUND);
    }
    edgebert_status status = edgebert_open_source(&source, threads, model, error);
    if (source.file != INVALID_HANDLE_VALUE) CloseHandle(source.file);
    return status;
}

#endif
