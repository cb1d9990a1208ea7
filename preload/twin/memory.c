#include "preload/twin/memory.h"

#include "preload/twin/channel.h"
#include "preload/twin/twin.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    PIECE_SIZE = 1 << 20,
    PIECES_PER_REPORT = 256,
    RESERVE = 256 << 20 /* of the host's memory, which the snapshot leaves free */
};

struct piece {
    uint64_t region;
    size_t offset, size;
    unsigned char *before, *images[KP_IMAGES];
    bool changes;
};

static struct {
    struct piece *items;
    size_t count;
} pieces;

static size_t copied; /* pieces */
static uint64_t room; /* bytes that may yet be taken */
static bool is_room_known;

/* The number that follows `label` at the start of a line; UINT64_MAX if there is none. */
static uint64_t number_in(const char *path, const char *label)
{
    FILE *file = fopen(path, "re");
    uint64_t number = UINT64_MAX;
    for (char line[128], *end; file && number == UINT64_MAX && fgets(line, sizeof line, file);)
        if (kp_starts_with(line, label)) {
            uint64_t found = strtoull(line + strlen(label), &end, 10);
            number = end > line + strlen(label) ? found : number;
        }
    if (file)
        fclose(file);
    return number;
}

/* A container's limit counts too; cached files would make way within it. */
static uint64_t available_memory(void)
{
    uint64_t machine = number_in("/proc/meminfo", "MemAvailable:"),
             limit = number_in("/sys/fs/cgroup/memory.max", ""),
             used = number_in("/sys/fs/cgroup/memory.stat", "anon ");
    machine = machine == UINT64_MAX ? machine : machine << 10;
    uint64_t least =
        limit != UINT64_MAX && used <= limit && limit - used < machine ? limit - used : machine;
    return least > RESERVE ? least - RESERVE : 0;
}

static void take_room(uint64_t size)
{
    static uint64_t taken;
    if (!is_room_known)
        room = available_memory();
    is_room_known = true;
    if (size > room - taken)
        kp_twin_refuse(0,
                       "there is too little memory on the host for the snapshot: it needs at least "
                       "%.1f GB, and %.1f GB are free",
                       ((double)taken + (double)size) / 1e9, (double)room / 1e9);
    taken += size;
}

void kp_twin_watch(uint64_t region, size_t size)
{
    take_room(size);
    for (size_t offset = 0; offset < size; offset += PIECE_SIZE)
        *KP_TWIN_ADD(pieces) =
            (struct piece){region, offset, size - offset < PIECE_SIZE ? size - offset : PIECE_SIZE};
}

bool kp_twin_has_new_memory(void)
{
    return copied < pieces.count;
}

static void show_progress(void)
{
    static unsigned count;
    if (++count % PIECES_PER_REPORT == 0)
        kp_twin_tell(KP_TWIN_CAPTURING);
}

static void read_piece(const struct piece *piece, void *to)
{
    kp_twin_must(kp_twin_api->read(piece->region, piece->offset, to, piece->size),
                 "reading device memory");
    show_progress();
}

void kp_twin_copy_new_memory(void)
{
    for (; copied < pieces.count; copied++) {
        struct piece *piece = &pieces.items[copied];
        read_piece(piece, piece->before = kp_twin_resize(NULL, piece->size));
    }
}

static uint64_t count_differences(const unsigned char *one, const unsigned char *other, size_t size)
{
    uint64_t count = 0;
    if (memcmp(one, other, size) != 0)
        for (size_t i = 0; i < size; i++)
            count += one[i] != other[i];
    return count;
}

struct kp_twin_differences kp_twin_compare(enum kp_twin_image image)
{
    static unsigned char *now;
    now = now ? now : kp_twin_new(PIECE_SIZE);
    struct kp_twin_differences found = {0};
    for (struct piece *piece = pieces.items; piece < pieces.items + copied; piece++) {
        read_piece(piece, now);
        uint64_t changed = count_differences(now, piece->before, piece->size);
        found.before += changed;
        piece->changes |= changed > 0;
        for (int i = 0; i < KP_IMAGES; i++)
            found.images[i] +=
                piece->images[i] ? count_differences(now, piece->images[i], piece->size) : changed;
        if (changed && image < KP_IMAGES) {
            take_room(piece->size);
            piece->images[image] = kp_twin_copy(now, piece->size);
        }
    }
    return found;
}

void kp_twin_restore(void)
{
    for (const struct piece *piece = pieces.items; piece < pieces.items + copied; piece++)
        if (piece->changes) {
            kp_twin_must(
                kp_twin_api->write(piece->region, piece->offset, piece->before, piece->size),
                "restoring device memory");
            show_progress();
        }
    kp_twin_must(kp_twin_api->drain(), "restoring device memory");
}
