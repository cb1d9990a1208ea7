"""A C or C++ source's scopes, loops and branches: the scanner, and what of them a trace holds."""

import json
import os
import re

import pytest
from kpt import BRANCH, LOOP, SCOPE
from native import record_with_symbols
from standin import STANDIN
from support import BUILD, ROOT, run

# A comment gives each construct that begins on its line: the kind, then how many lines further on
# its body, last and next lines are.
ANNOTATED = r"""
#include <vector>
#define OPEN { for (;;) \
    if (x) { /* goes
    on */ {
#error it's {
namespace outer { extern "C" {
struct alignas(8) Model : Base<int> {
    Model() : a{1}, b(2) {                      // scope 1 2 3
        for (auto &x : std::vector<int>{1}) f();  // loop 0 0 1
    }
    auto get() const -> std::vector<int>        // scope 2 3 4
    {
        return {};
    }
};
int table[] = {1'000, '{', '\'', L'"'};
const char *text = "for (;;) { \" \
    if", *raw = u8R"x( )" while (1) {
    )x";
// if (x) { \
   for (;;) {
struct point *step(int n)                       // scope 2 62 63
{
    for (int i = 0;                             // loop 2 15 16
         i < n; i++) {
        if (i) {                                // branch 1 1 14
            continue;
        } else if constexpr (n) [[likely]] {    // branch 1 1 57
            return 0;
        } else {                                // branch 1 2 3
            launch<<<1, 1>>>();
        }
        if (a)                                  // branch 1 4 7
            if (b) break;                       // branch 0 0 6
            else                                // branch 1 2 3
                g((struct point){
                    h()});
        else                                    // branch 1 1 47
            throw 1; }
    do {                                        // loop 1 16 17
        switch (n) {
        case A::B:                              // branch 2 3 13
        case 2:
            if (x) break;                       // branch 0 0 11
            break;
        case 3: {                               // branch 1 2 11
            continue;
        }
        case 4:                                 // branch 1 1 2
            f();
        default:                                // branch 1 2 3
            while (poll())                      // loop 1 1 2
                ;
        }
        f();
    } while (n--);
    try {
        run([&](int i) mutable -> int {
            if (i) return 1;                    // scope 0 1 2, branch 0 0 3
            return a[i];
        }, [] { f(); });
    } catch (const A &) {                       // branch 1 1 4
        f();
    } catch (...) {                             // branch 1 1 2
    }
again:
    while (n) n--;                              // loop 0 0 1
    FOREACH (item, list)                        // loop 1 2 3
        if (item)                               // branch 1 1 2
            break;
    LOCKED(mutex) {
        f();
    }
    if (n) {                                    // branch 1 2 5
        f();
        f(); } else {
        g();                                    // branch 0 1 2
    }
#pragma unroll
    for (;;)                                    // loop 1 1 2
        CHECK(f());
    f();
    return 0;
}
}}
"""


def scan(paths):
    lines = run([BUILD / "tests/unit/print-constructs", *paths]).stdout.splitlines()
    return [set(map(tuple, json.loads(line))) for line in lines]


def scan_text(directory, text):
    (directory / "text.cu").write_text(text)
    return scan([directory / "text.cu"])[0]


def promised(text):
    kinds, lines = {"scope": SCOPE, "loop": LOOP, "branch": BRANCH}, text.splitlines()
    return {(SCOPE, 1, 1, len(lines), len(lines) + 1)} | {
        (kinds[kind], number, *(number + int(step) for step in steps))
        for number, line in enumerate(lines, 1)
        for kind, *steps in re.findall(r"(scope|loop|branch) (\d+) (\d+) (\d+)", line)
    }


def check_order(constructs):
    """Their lines are in order, and they nest or lie apart."""
    around = []
    for _, line, body, last, after in sorted(constructs, key=lambda each: (each[1], -each[3])):
        assert 0 < line <= body <= last < after < 2**30
        around = [end for end in around if end >= line]
        assert all(last <= end for end in around), line
        around.append(last)


def test_lines_of_each_kind(tmp_path):
    assert scan_text(tmp_path, ANNOTATED) == promised(ANNOTATED)


@pytest.mark.parametrize(
    "text",
    ["{", "}", "f(};", "#if A\n{\n#else\n{\n#endif\n}", "{" * 9000 + "}" * 9000, "if (a) " * 9000],
    ids=lambda text: ascii(text[:8]),
)
def test_text_that_cannot_be_followed_has_none(tmp_path, text):
    assert not scan_text(tmp_path, f"void f() {{ for (;;); }}\n{text}\n")


def test_text_that_lacks_any_one_word_or_mark_gives_lines_in_order(tmp_path):
    paths = []
    for number, match in enumerate(re.finditer(r"\w+|\S", re.sub(r" +// [slb].*", "", ANNOTATED))):
        paths.append(tmp_path / f"{number}.c")
        paths[-1].write_text(match.string[: match.start()] + match.string[match.end() :])
    found = [constructs for constructs in scan(paths) if constructs]
    assert len(found) > len(paths) / 2
    for constructs in found:
        check_order(constructs)


def test_every_loop_of_the_analyzer_is_found():
    paths = sorted((ROOT / "analyzer").rglob("*.c"))
    for path, constructs in zip(paths, scan(paths)):
        check_order(constructs)
        lines = path.read_text().splitlines()
        loops = {
            number
            for number, line in enumerate(lines, 1)
            if re.match(r" +(for|KP_EACH) \(.*[^\\]$", line)
            and not lines[number - 2].endswith("\\")  # the end of a macro's definition
        }
        assert loops <= {line for kind, line, *_ in constructs if kind == LOOP}, path


PROGRAM = """\
#include "system/include/crt/launch.h"
void unused(void) { for (;;); }
int main(void)                          // scope 2 11 12
{
    void *module, *kernel;
    cuInit(0);
    cuModuleLoadData(&module, "");
    cuModuleGetFunction(&kernel, module, "k");
    for (int i = 0; i < 20; i++) {      // loop 1 4 5
        launch(kernel);
        if (i % 10 == 9)                // branch 1 1 2
            cuCtxSynchronize();
    }
}
"""
HEADER = "void launch(void *k) { for (int i = 2; i--;) cuLaunchKernel(k, 1,1,1,1,1,1,0,0L,0L,0L); }"


@pytest.fixture
def program(tmp_path):
    (tmp_path / "system/include/crt").mkdir(parents=True)
    (tmp_path / "system/include/crt/launch.h").write_text(HEADER)
    (tmp_path / "main.c").write_text(PROGRAM)
    command = ["cc", "-w", "-g", tmp_path / "main.c", "-o", tmp_path / "main"]
    run([*command, STANDIN / "libcuda.so.1"])
    return tmp_path / "main"


def test_run_stores_the_users_constructs_that_bear_on_a_call(tmp_path, program):
    trace = record_with_symbols([program], tmp_path).records()
    rows = [(row.kind, row.line, row.body, row.last, row.next) for row in trace.constructs]
    assert sorted(rows) == sorted(promised(PROGRAM))
    assert {trace.strings[row.file] for row in trace.constructs} == {str(tmp_path / "main.c")}


def test_source_that_is_newer_than_the_program_gives_none(tmp_path, program):
    later = program.stat().st_mtime + 5
    os.utime(tmp_path / "main.c", (later, later))
    trace = record_with_symbols([program], tmp_path).records()
    assert trace.symbols and not trace.constructs
