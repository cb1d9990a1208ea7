/* The program behind `kprobe ref`: it runs one contestant on one problem, and times steps on
 * request. docs/references.md gives the protocol, which the Python twins speak as well.
 *
 * A workload makes the data and checks the result. A backend moves the data and waits. A contestant
 * does the work. Each registers itself, so a new one is a new file and nothing else.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    KP_INPUTS = 2
};

struct kp_array {
    void *host; /* ordinary, pageable memory; NULL if the workload has no such array */
    size_t bytes;
};

extern struct kp_problem {
    size_t rows, columns; /* a size of one dimension is in `rows` */
    bool doubles;
    unsigned block[2];
    struct kp_array inputs[KP_INPUTS], output;
} kp_problem;

struct kp_workload {
    const char *name, *summary;
    int dimensions;                    /* of its size: 0, 1 or 2 */
    const char *reference, *baselines; /* contestants: to compare with, and those on the CPU */
    const char *size, *type, *block, *sizes; /* the defaults, as the command line takes them */
    const char *steps;                       /* those that apply; the first is the default */
    bool streams; /* each array is moved once, so bytes over time is its bandwidth */
    void (*prepare)(void);
    bool (*is_right)(void);
};

struct kp_contestant;

/* Any of these may be NULL. `open` leaves the inputs where the contestant wants them, and returns
 * the name of the device, or NULL for the CPU. */
struct kp_backend {
    const char *(*open)(const struct kp_contestant *contestant);
    void (*upload)(void), (*read)(void), (*wait)(void);
};

struct kp_contestant {
    const char *workload, *name, *summary;
    const struct kp_backend *backend;
    const char *code; /* the kernels, in the backend's language; or NULL */
    void (*set_up)(void), (*launch)(void);
};

#define KP_REGISTER(section_name, type, name, ...) \
    static const type name = {__VA_ARGS__};        \
    __attribute__((used, section(section_name))) static const type *const name##_entry = &name
#define KP_WORKLOAD(...) KP_REGISTER("kp_workloads", struct kp_workload, workload, __VA_ARGS__)
#define KP_CONTESTANT(id, ...) \
    KP_REGISTER("kp_contestants", struct kp_contestant, contestant_##id, __VA_ARGS__)

/* Both end the process: because the machine lacks something, and because something went wrong. */
void kp_skip(const char *format, ...) __attribute__((format(printf, 1, 2), noreturn));
void kp_give_up(const char *format, ...) __attribute__((format(printf, 1, 2), noreturn));

static inline size_t kp_real_size(void)
{
    return kp_problem.doubles ? sizeof(double) : sizeof(float);
}

static inline size_t kp_blocks_for(size_t count, size_t per_block)
{
    return (count + per_block - 1) / per_block;
}

/* The threads of a block, for kernels that take it as one row. */
static inline unsigned kp_block_size(void)
{
    return kp_problem.block[0] * kp_problem.block[1];
}
