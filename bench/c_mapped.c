// Classify a text with a model in mapped memory, and print the process's peak of other memory in
// kB.
#include <edgebert.h>

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

int main(int count, char **arguments) {
    int file = count == 2 ? open(arguments[1], O_RDONLY) : -1;
    size_t size = (size_t)lseek(file, 0, SEEK_END);
    const void *bytes = mmap(NULL, size, PROT_READ, MAP_PRIVATE, file, 0);
    edgebert_model *model;
    const edgebert_prediction *found;
    edgebert_text text = {"Loved it.", 9};
    if (bytes == MAP_FAILED || edgebert_open_memory(bytes, size, 0, &model, NULL) ||
        edgebert_classify(model, &text, NULL, 1, NULL, &found, NULL)) {
        return 1;
    }
    FILE *status = fopen("/proc/self/status", "r");
    long peak = 0, mapped = 0;
    for (char line[200]; status && fgets(line, sizeof line, status);) {
        sscanf(line, "VmHWM: %ld", &peak);
        sscanf(line, "RssFile: %ld", &mapped);
    }
    printf("%ld\n", peak - mapped);
}
