/* Load latency: chase BYTES SECONDS follows pointers through a buffer in random order, and prints the ns a load. */
#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

enum { LINE_BYTES = 64, HUGE_PAGE_BYTES = 2 << 20, BATCH_LOADS = 1 << 18 };

struct line {
    struct line *next;
    char unused[LINE_BYTES - sizeof(void *)];
};

static double now_s(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

int main(int argc, char **argv)
{
    size_t count = argc == 3 ? strtoull(argv[1], NULL, 10) / LINE_BYTES : 0;
    size_t bytes = (count * LINE_BYTES / HUGE_PAGE_BYTES + 1) * HUGE_PAGE_BYTES;
    struct line *lines = count ? aligned_alloc(HUGE_PAGE_BYTES, bytes) : NULL;
    if (!lines) {
        fputs("no buffer of that size\n", stderr);
        return 1;
    }
    madvise(lines, bytes, MADV_HUGEPAGE); /* so that TLB misses add little */

    /* Sattolo's shuffle leaves one cycle through all lines, which no prefetcher can follow. */
    for (size_t at = 0; at < count; at++)
        lines[at].next = &lines[at];
    for (size_t at = count - 1; at > 0; at--) {
        struct line *other = &lines[random() % at], *next = lines[at].next;
        lines[at].next = other->next;
        other->next = next;
    }

    struct line *line = lines;
    double best_s = 1e9, end_s = now_s() + atof(argv[2]), began_s;
    do {
        began_s = now_s();
        for (int load = 0; load < BATCH_LOADS; load++)
            line = *(struct line *volatile *)&line->next;
        double took_s = now_s() - began_s;
        best_s = took_s < best_s ? took_s : best_s;
    } while (began_s < end_s);
    printf("%.2f\n", best_s * 1e9 / BATCH_LOADS);
    return 0;
}
