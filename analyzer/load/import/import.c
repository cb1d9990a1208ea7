#include "analyzer/load/import/import.h"

#include "analyzer/load/import/nsight.h"
#include "analyzer/load/import/pytorch.h"

struct kp_examination kp_examine_json(const char *file, struct kp_pool *pool)
{
    KP_CLEANUP(kp_timeline_deinit) struct kp_timeline timeline;
    kp_timeline_init(&timeline, file);
    KP_CLEANUP(kp_builder_deinit) struct kp_builder builder = {.timeline = &timeline};
    enum kp_relevance relevance = kp_examine_pytorch(&builder);
    return (struct kp_examination){relevance, kp_keep(pool, builder.problem)};
}

static const char *finish(struct kp_builder *builder)
{
    if (!builder->problem)
        kp_finish_import(builder);
    return builder->problem;
}

const char *kp_import_json(struct kp_timeline *timeline)
{
    KP_CLEANUP(kp_builder_deinit) struct kp_builder builder = {.timeline = timeline};
    kp_read_pytorch(&builder);
    return finish(&builder);
}

const char *kp_import_database(struct kp_timeline *timeline, uint32_t process)
{
    KP_CLEANUP(kp_builder_deinit) struct kp_builder builder = {.timeline = timeline};
    kp_read_nsight(&builder, process);
    return finish(&builder);
}
