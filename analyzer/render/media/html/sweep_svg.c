#include "analyzer/render/media/html/sweep_svg.h"

#include "analyzer/render/media/html/markup.h"
#include "analyzer/util/text.h"

#include <math.h>

enum {
    WIDTH = 820,
    HEIGHT = 460,
    LEFT = 70,
    RIGHT = 600,
    TOP = 44,
    BOTTOM = 410,
    LEGEND_STEP = 22,
    TITLE_COLUMNS = 100,
    LEGEND_COLUMNS = 26
};

/* Told apart also by people with the common kinds of colour blindness. */
static const char *const colours[] = {"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                                      "#e69f00", "#56b4e9", "#8a7f00", "#888888"};

/* Powers of ten at the two ends, and where those lie on the page. */
struct axis {
    double low, high, from, to;
};

struct plot {
    FILE *out;
    struct kp_pool *pool;
    const struct kp_sweep *sweep;
    struct axis x, y;
    int legend_rows;
};

static double place(const struct axis *axis, double value)
{
    return axis->from +
           (axis->to - axis->from) * (log10(value) - axis->low) / (axis->high - axis->low);
}

static void take_in(struct axis *axis, double value)
{
    if (value > 0) {
        axis->low = fmin(axis->low, floor(log10(value)));
        axis->high = fmax(fmax(axis->high, ceil(log10(value))), axis->low + 1);
    }
}

static void put_label(const struct plot *plot, double x, double y, const char *anchor,
                      const char *text)
{
    fprintf(plot->out, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\">", x, y, anchor);
    kp_html_text(plot->out, text, SIZE_MAX);
    fputs("</text>\n", plot->out);
}

static void put_grid(const struct plot *plot)
{
    static const char *const units[] = {"ns", "µs", "ms", "s"};
    struct kp_pool *pool = plot->pool;
    for (int power = (int)plot->x.low; power <= (int)plot->x.high; power++) {
        double x = place(&plot->x, pow(10, power));
        fprintf(plot->out, "<path class=\"grid\" d=\"M%.1f %dV%d\"/>\n", x, TOP, BOTTOM);
        put_label(plot, x, BOTTOM + 18, "middle",
                  power < 4 ? kp_rate(pool, pow(10, power)) : kp_format(pool, "1e%d", power));
    }
    for (int power = (int)plot->y.low; power <= (int)plot->y.high; power++) {
        double y = place(&plot->y, pow(10, power));
        int unit = KP_MIN(power / 3, 3);
        fprintf(plot->out, "<path class=\"grid\" d=\"M%d %.1fH%d\"/>\n", LEFT, y, RIGHT);
        put_label(plot, LEFT - 8, y + 4, "end",
                  kp_format(pool, "%s %s", kp_rate(pool, pow(10, power - 3 * unit)), units[unit]));
    }
    put_label(plot, (LEFT + RIGHT) / 2.0, HEIGHT - 10, "middle",
              plot->sweep->over_blocks ? "threads per block" : "size");
    put_label(
        plot, LEFT, 24, "start",
        kp_clip(pool,
                kp_printable(pool, kp_format(pool, "Time per step: %s", plot->sweep->subject)),
                TITLE_COLUMNS));
}

static void put_line(struct plot *plot, const struct kp_series *series, bool first_step)
{
    const struct kp_sweep *sweep = plot->sweep;
    const char *path = "", *dots = "";
    bool joined = false;
    for (size_t i = 0; i < sweep->values.count; i++) {
        double ns = kp_time_at(series, i, first_step);
        if (ns > 0) {
            const char *at =
                kp_format(plot->pool, "%.1f %.1f", place(&plot->x, sweep->values.items[i].position),
                          place(&plot->y, ns));
            path = kp_format(plot->pool, "%s%c%s", path, joined ? 'L' : 'M', at);
            dots = kp_format(plot->pool, "%sM%sh0", dots, at);
        }
        joined = ns > 0;
    }
    if (!*path)
        return;
    int y = TOP + 8 + LEGEND_STEP * plot->legend_rows++;
    fprintf(plot->out,
            "<g fill=\"none\" stroke=\"%s\" stroke-linecap=\"round\"><path d=\"%sM%d %dh22\" "
            "stroke-width=\"2\"%s/><path d=\"%s\" stroke-width=\"%d\"/></g>\n",
            colours[(size_t)(series - sweep->series.items) % KP_COUNT(colours)], path, RIGHT + 16,
            y, first_step ? " stroke-dasharray=\"2 5\"" : "", dots, first_step ? 4 : 7);
    const char *label = kp_format(plot->pool, "%s%s", series->label,
                                  first_step       ? ", first step"
                                  : series->on_cpu ? " (CPU)"
                                                   : "");
    put_label(plot, RIGHT + 46, y + 4, "start",
              kp_clip(plot->pool, kp_printable(plot->pool, label), LEGEND_COLUMNS));
}

static void put_crossing(const struct plot *plot, const struct kp_crossing *crossing, int row,
                         const char *label)
{
    if (crossing->kind != KP_BETWEEN)
        return;
    double x = place(&plot->x, crossing->estimate);
    fprintf(plot->out, "<path class=\"mark\" d=\"M%.1f %dV%d\"/>\n", x, TOP + 18 * row, BOTTOM);
    bool leftward = x > (LEFT + RIGHT) / 2.0;
    put_label(plot, x + (leftward ? -5 : 5), TOP + 14 + 18 * row, leftward ? "end" : "start",
              label);
}

void kp_sweep_svg(FILE *out, const struct kp_sweep *sweep)
{
    KP_SCRATCH(scratch);
    struct plot plot = {
        out, &scratch, sweep, {INFINITY, 0, LEFT, RIGHT}, {INFINITY, 0, BOTTOM, TOP}};
    KP_EACH (value, sweep->values)
        take_in(&plot.x, value->position);
    KP_EACH (series, sweep->series)
        KP_EACH (point, series->points) {
            take_in(&plot.y, (double)point->step_ns);
            if (series == sweep->series.items)
                take_in(&plot.y, (double)point->first_step_ns);
        }
    if (isinf(plot.y.low))
        take_in(&plot.y, 1000);

    fprintf(out,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"sweep\" viewBox=\"0 0 %d %d\" "
            "role=\"img\">\n<style>.sweep{font:13px system-ui,sans-serif;background:#fff;fill:#222}"
            ".sweep .grid{stroke:#8884}.sweep .mark{stroke:#888;stroke-dasharray:5 4}"
            "@media(prefers-color-scheme:dark){.sweep{background:#16181d;fill:#ddd}}</style>\n",
            WIDTH, HEIGHT);
    put_grid(&plot);
    put_crossing(&plot, &sweep->work_dominates, 0, "overhead is half the step");
    put_crossing(&plot, &sweep->series.items[0].beats_cpu, 1, "the GPU passes the CPU");
    KP_EACH (series, sweep->series) {
        put_line(&plot, series, false);
        if (series == sweep->series.items)
            put_line(&plot, series, true);
    }
    fputs("</svg>\n", out);
}
