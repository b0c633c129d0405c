// What Linux, Android and Apple's systems say of their processors: engines/cores.py. It is a part
// of posix.c.
#pragma once

static size_t online_cores(void) {
    long count = sysconf(_SC_NPROCESSORS_ONLN);
    return count > 0 ? (size_t)count : 1;
}

#if defined __APPLE__

// Or 0, if the system has no number of that name.
static size_t system_number(const char *name) {
    int value = 0;
    size_t size = sizeof value;
    return sysctlbyname(name, &value, &size, NULL, 0) || value < 0 ? 0 : (size_t)value;
}

static Cores count_cores(void) {
    size_t all = online_cores(), fast = system_number("hw.perflevel0.logicalcpu");
    return (Cores){all, all, fast ? fast : all};
}

static bool has_sdot(void) { return system_number("hw.optional.arm.FEAT_DotProd"); }
static bool has_i8mm(void) { return system_number("hw.optional.arm.FEAT_I8MM"); }

#elif defined __linux__

enum { MOST_CORES = 1024, MOST_NUMBERS = 64 };

// The numbers in a short file. A range, as in "0-7,12", gives its two ends; with `as_ranges`, a
// lone number does too.
static size_t read_numbers(const char *path, size_t numbers[MOST_NUMBERS], bool as_ranges) {
    char text[256] = {0};
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return 0;
    ssize_t size = pread(file, text, sizeof text - 1, 0);
    close(file);
    size_t count = 0;
    for (const char *at = text;
         size > 0 && *at >= '0' && *at <= '9' && count + 2 <= MOST_NUMBERS;) {
        size_t value = 0;
        while (*at >= '0' && *at <= '9') value = 10 * value + (size_t)(*at++ - '0');
        numbers[count++] = value;
        if (as_ranges && count % 2 && *at != '-') numbers[count++] = value;
        at += *at != 0;
    }
    return count;
}

// How many processors' time a container is allowed, or 0 if there is no limit.
static size_t cpu_quota(void) {
    size_t quota[MOST_NUMBERS], period[MOST_NUMBERS] = {0};
    if (read_numbers("/sys/fs/cgroup/cpu.max", quota, false) == 2) {
        *period = quota[1];
    } else if (read_numbers("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", quota, false)) {
        read_numbers("/sys/fs/cgroup/cpu/cpu.cfs_period_us", period, false);
    }
    return *period ? (*quota + *period - 1) / *period : 0;
}

static size_t capacity_of(size_t core) {
    char path[64] = "/sys/devices/system/cpu/cpu";
    size_t at = sizeof "/sys/devices/system/cpu/cpu" - 1, unit = 1, numbers[MOST_NUMBERS];
    while (core / unit >= 10) unit *= 10;
    for (; unit; unit /= 10) path[at++] = (char)('0' + core / unit % 10);
    for (const char *name = "/cpu_capacity"; *name;) path[at++] = *name++;
    return read_numbers(path, numbers, false) ? *numbers : 0;
}

// Intel lists its fast cores. ARM's little ones have under half of the big ones' capacity.
static size_t count_fast(const uint16_t *cores, size_t count) {
    size_t ends[MOST_NUMBERS], listed = read_numbers("/sys/devices/cpu_core/cpus", ends, true);
    size_t largest = 0, fast = 0;
    for (size_t at = 0; !listed && at < count; at++) {
        size_t capacity = capacity_of(cores[at]);
        if (!capacity) return count;
        if (capacity > largest) largest = capacity;
    }
    for (size_t at = 0; at < count; at++) {
        for (size_t k = 0; k + 1 < listed; k += 2) {
            fast += ends[k] <= cores[at] && cores[at] <= ends[k + 1];
        }
        if (!listed) fast += 2 * capacity_of(cores[at]) > largest;
    }
    return fast ? fast : count;
}

static Cores count_cores(void) {
    uint8_t allowed[MOST_CORES / 8] __attribute__((aligned(8))) = {0};
    uint16_t cores[MOST_CORES];
    size_t count = 0, quota = cpu_quota();
    sched_getaffinity(0, sizeof allowed, (cpu_set_t *)allowed);
    for (size_t core = 0; core < MOST_CORES; core++) {
        if (allowed[core / 8] >> core % 8 & 1) cores[count++] = (uint16_t)core;
    }
    Cores found = {online_cores(), count, count_fast(cores, count)};
    if (!count) found.allowed = found.fast = found.present;
    if (quota && quota < found.allowed) found.allowed = quota;
    return found;
}

// Bits of AT_HWCAP and AT_HWCAP2. Only ARM is asked for kernels of these names.
static bool has_sdot(void) { return getauxval(16) >> 20 & 1; }
static bool has_i8mm(void) { return getauxval(26) >> 13 & 1; }

#else

static Cores count_cores(void) { return (Cores){online_cores(), online_cores(), online_cores()}; }
static bool has_sdot(void) { return false; }
static bool has_i8mm(void) { return false; }

#endif
