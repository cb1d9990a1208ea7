/* Properties of the explanation that must hold for any timeline, tried on random ones. */
#include "tests/unit/unit.h"

#include "analyzer/explain/analysis.h"
#include "analyzer/explain/graph/replay.h"
#include "analyzer/explain/host/scalars.h"

#include <math.h>

enum {
    ROUNDS = 400,
    THREADS = 3,
    STREAMS = 5,
    EVENTS = 3,
    SHAPES = 4,
    LONGEST_BODY = 12
};

/* A machine with two devices. Unless `wild`, it keeps CUDA's rules; if so, times also go astray,
 * records go missing, operations lose their calls, and in some the level of recording changes. */
struct machine {
    struct kp_timeline *timeline;
    uint64_t seed;
    bool wild, timed;
    int64_t thread_time[THREADS], stream_time[STREAMS + 1], event_time[EVENTS];
    uint32_t correlation;
};

static int64_t up_to(struct machine *machine, uint64_t limit)
{
    return (int64_t)(next_random(&machine->seed) % limit);
}

static int64_t some_time(struct machine *machine)
{
    return up_to(machine, (uint64_t)1 << up_to(machine, 19));
}

static void submit(struct machine *machine, struct kp_call *call, int64_t ready)
{
    int64_t *stream = &machine->stream_time[call->stream];
    int64_t start = KP_MAX(*stream, ready) + up_to(machine, 3000);
    *stream = start + some_time(machine);
    if (machine->wild && !up_to(machine, 8))
        start -= up_to(machine, 20000);
    if (!machine->timed || (machine->wild && !up_to(machine, 30)))
        return;
    bool is_kernel = call->category != KP_COPY;
    KP_PUSH(machine->timeline->operations,
            (struct kp_operation){
                .start = start,
                .end = *stream,
                .correlation = machine->wild && !up_to(machine, 20) ? 0 : call->correlation,
                .shape = is_kernel ? 1 + (uint32_t)(call->object % SHAPES) : 0,
                .device = machine->timeline->streams.items[call->stream].device,
                .queue = call->stream,
                .kind = is_kernel ? KP_OPERATION_KERNEL : KP_OPERATION_COPY,
            });
}

static void make_call(struct machine *machine, struct kp_call call)
{
    int64_t *now = &machine->thread_time[call.thread], *stream = &machine->stream_time[call.stream];
    int64_t *event = &machine->event_time[call.object % EVENTS], wait_until = 0;
    call.start = *now + some_time(machine);
    call.correlation = ++machine->correlation;
    int64_t submitted = call.start + 1 + up_to(machine, 6000);
    for (int64_t nodes = call.category == KP_GRAPH_LAUNCH ? 3 : kp_submits(&call); nodes; nodes--)
        submit(machine, &call, submitted);

    if (call.category == KP_EVENT_RECORD)
        *event = *stream;
    else if (call.category == KP_STREAM_WAIT)
        *stream = KP_MAX(*stream, *event);
    else if (call.category == KP_SYNC_EVENT)
        wait_until = *event;
    else if (call.category == KP_SYNC_STREAM ||
             (call.category == KP_COPY && !(call.flags & KP_ASYNC)))
        wait_until = *stream;
    else if (call.category == KP_POLL_STREAM)
        call.failed = *stream > submitted;
    for (int i = 1; i <= STREAMS && (call.category == KP_SYNC_DEVICE || call.category == KP_FREE);
         i++)
        wait_until = KP_MAX(wait_until, machine->stream_time[i]);
    *now = call.end = KP_MAX(submitted, wait_until) + up_to(machine, 2000);
    KP_PUSH(machine->timeline->calls, call);
    if (machine->wild && !up_to(machine, 10))
        KP_PUSH(machine->timeline->overheads,
                (struct kp_span){call.start, call.start + some_time(machine), call.thread,
                                 1 + (uint32_t)up_to(machine, KP_OVERHEAD_KINDS - 1), NULL});
}

static struct kp_call random_call(struct machine *machine, uint32_t threads)
{
    static const uint8_t categories[] = {
        KP_LAUNCH,      KP_LAUNCH,      KP_LAUNCH,       KP_LAUNCH,      KP_GRAPH_LAUNCH,
        KP_COPY,        KP_COPY,        KP_SYNC_DEVICE,  KP_SYNC_STREAM, KP_SYNC_EVENT,
        KP_POLL_STREAM, KP_POLL_STREAM, KP_EVENT_RECORD, KP_STREAM_WAIT, KP_HOST_FUNCTION,
        KP_ALLOC,       KP_FREE,        KP_LOAD,         KP_QUERY,       KP_EVENT_ELAPSED,
    };
    struct kp_call call = {.category = categories[up_to(machine, KP_COUNT(categories))]};
    call.thread = (uint32_t)up_to(machine, threads);
    call.stream = 1 + (uint32_t)up_to(machine, STREAMS);
    call.object = 1 + (uint64_t)up_to(machine, SHAPES);
    call.bytes = (uint64_t)1 << up_to(machine, 24);
    if (call.category == KP_COPY)
        call.flags = (uint16_t)up_to(machine, (uint64_t)KP_PINNED << 1);
    return call;
}

static void add_tables(struct machine *machine)
{
    struct kp_timeline *timeline = machine->timeline;
    static const char *const names[SHAPES] = {"a", "b", "snode_reader_1", "cupy_fill"};
    for (int i = 0; i < SHAPES; i++)
        KP_PUSH(timeline->shapes,
                (struct kp_shape){kp_intern(timeline, names[i]), {1, 1, 1}, {1, 1, 1}, 0, 0});
    for (uint32_t i = 0; i < STREAMS; i++)
        KP_PUSH(timeline->streams, (struct kp_stream_record){.context = i % 2,
                                                             .kind = (uint32_t)up_to(machine, 3),
                                                             .device = i % 2});
    for (uint32_t i = 0; i < THREADS; i++) {
        kp_thread_index(timeline, i);
        machine->thread_time[i] = 1000000000;
    }
    KP_PUSH(timeline->properties, (struct kp_property){"mode", machine->timed ? "full" : "host"});
}

static void generate(struct kp_timeline *timeline, uint64_t seed, bool wild)
{
    kp_timeline_init(timeline, "random");
    struct machine machine = {.timeline = timeline, .seed = seed, .wild = wild};
    machine.timed = up_to(&machine, 6);
    add_tables(&machine);
    uint32_t threads = 1 + (uint32_t)up_to(&machine, THREADS);
    struct kp_call body[LONGEST_BODY] = {{.category = KP_LAUNCH, .stream = 1, .object = 1}};
    int64_t length = 1 + up_to(&machine, LONGEST_BODY);
    for (int64_t i = 1; i < length; i++)
        body[i] = random_call(&machine, threads);
    for (int64_t steps = 1 + up_to(&machine, 30); steps; steps--) {
        int64_t start = machine.thread_time[0] + 1;
        for (int64_t i = 0; i < length; i++)
            make_call(&machine, body[i]);
        KP_PUSH(timeline->ranges, (struct kp_span){start, machine.thread_time[0], 0, 0, "step"});
        if (!up_to(&machine, 4))
            make_call(&machine, random_call(&machine, threads));
    }
    for (int64_t time = 1000000000; wild && seed % 4 == 1 && time < machine.thread_time[0];
         time += 1 + 8 * some_time(&machine))
        KP_PUSH(timeline->switches,
                (struct kp_switch){time, time, (uint32_t)up_to(&machine, THREADS),
                                   (uint32_t)up_to(&machine, KP_LEVELS), seed % 8 == 1,
                                   seed % 3 == 1});
    timeline->complete = true;
    kp_timeline_finish(timeline);
}

static void check_accounts(const struct kp_explanation *explanation)
{
    const struct kp_ledger *ledger = &explanation->ledger;
    for (int account = 0; account < KP_ACCOUNT_COUNT; account++)
        assert_true(ledger->ns[account] >= 0);
    int64_t steps = 0;
    for (size_t i = 0; i < explanation->window.steps.count; i++)
        steps += ledger->untraced_steps[i];
    assert_int_equal(steps, explanation->window.duration - ledger->ns[KP_ACCOUNT_PROBE]);
    KP_EACH (finding, explanation->findings)
        assert_true(isnan(finding->speedup) ||
                    (finding->speedup >= 1 && isfinite(finding->speedup)));
}

TEST(accounts_and_gains_are_sound_in_any_window)
{
    static const struct kp_window_choice choices[] = {{0}, {.whole = true}, {.range = "step"}};
    size_t loops = 0;
    for (uint64_t seed = 0; seed < ROUNDS; seed++)
        for (size_t i = 0; i < KP_COUNT(choices); i++) {
            KP_CLEANUP(kp_timeline_deinit) struct kp_timeline timeline;
            generate(&timeline, seed, seed % 2);
            KP_PUSH(timeline.properties, (struct kp_property){"kprobe", "test"});
            KP_CLEANUP(kp_analysis_deinit) struct kp_analysis analysis;
            if (kp_analyze(&analysis, &timeline, &choices[i]))
                check_accounts(&analysis.explanation);
            loops += i == 0 && analysis.explanation.window.loop_steps;
        }
    assert_true(loops > ROUNDS / 2);
}

/* `probe` is what the walk leaves over, so with no probe to remove this shows that the path covers
 * the window without a hole or an overlap. */
TEST(the_path_alone_fills_the_window)
{
    for (uint64_t seed = 0; seed < ROUNDS; seed++) {
        KP_CLEANUP(kp_timeline_deinit) struct kp_timeline timeline;
        generate(&timeline, seed, seed % 4 == 3);
        KP_CLEANUP(kp_analysis_deinit) struct kp_analysis analysis;
        assert_true(kp_analyze(&analysis, &timeline, &(struct kp_window_choice){.whole = true}));
        assert_int_equal(analysis.explanation.ledger.ns[KP_ACCOUNT_PROBE], 0);
        assert_int_equal(analysis.explanation.replayed_ns, analysis.explanation.window.duration);
    }
}

TEST(the_measured_plan_gives_back_every_moment)
{
    for (uint64_t seed = 0; seed < ROUNDS; seed++) {
        KP_SCRATCH(pool);
        KP_CLEANUP(kp_timeline_deinit) struct kp_timeline timeline;
        generate(&timeline, seed, seed % 2);
        const uint8_t *roles = KP_NEW(&pool, uint8_t, timeline.calls.count);
        struct kp_costs costs;
        struct kp_window window;
        struct kp_graph graph;
        kp_find_costs(&costs, &timeline);
        kp_find_window(&window, &timeline, &(struct kp_step_source){roles},
                       &(struct kp_window_choice){.whole = true}, &pool);
        kp_build_graph(&graph, &timeline, &(struct kp_gaps){0}, roles, &costs, &pool);
        struct kp_schedule schedule = kp_schedule_in_place(&graph, &window, &pool);
        kp_replay(&schedule, &graph.measured);
        for (size_t i = 0; i < timeline.calls.count; i++)
            assert_int_equal(schedule.exits[i], timeline.calls.items[i].end);
        for (size_t i = 0; i < timeline.operations.count; i++)
            assert_int_equal(schedule.finishes[i], timeline.operations.items[i].end);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(accounts_and_gains_are_sound_in_any_window),
        cmocka_unit_test(the_path_alone_fills_the_window),
        cmocka_unit_test(the_measured_plan_gives_back_every_moment),
    };
    return cmocka_run_group_tests_name("ledger", tests, NULL, NULL);
}
