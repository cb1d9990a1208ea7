"""The source tree's shape: which way includes run, how full a folder is, and who names what."""

import re
from collections import Counter, defaultdict

import pytest
from support import ROOT

MOST_FILES = 30

# Each layer, with those just beneath it. It may include itself and all that lies beneath it,
# by the path from the root.
LAYERS = {
    "trace": [],
    "preload/base": ["trace"],
    "preload/output": ["preload/base"],
    "preload/stacks": ["preload/output"],
    "preload/core": ["preload/stacks"],
    "preload/interpose": ["preload/core"],
    "preload/twin": ["preload/core"],
    "preload/cuda": ["preload/interpose", "preload/twin"],
    "preload/opencl": ["preload/interpose", "preload/twin"],
    "preload/shaders": ["preload/core"],
    "preload/vulkan": ["preload/shaders"],
    "preload/opengl": ["preload/shaders"],
    "preload/labels": ["preload/interpose", "preload/shaders"],
    "cupti": ["preload/cuda"],
    "preload": ["preload/core"],  # the list of back ends
    "analyzer/util": [],
    "analyzer/model": ["analyzer/util", "trace"],
    "analyzer/load": ["analyzer/model"],
    "analyzer/frameworks": ["analyzer/model"],
    "analyzer/explain": ["analyzer/load", "analyzer/frameworks"],
    "analyzer/render": ["analyzer/explain"],
    "analyzer/cmd": ["analyzer/render"],
}
# Every file in these is in a layer, and no folder holds too many.
TREES = ["trace", "analyzer", "preload", "cupti"]

FRAMEWORKS = (
    r"taichi|cupy|numba|torch(?!run)|aten::|at::native|triton|jax|xla|julia|cuda[._]jl|pyopencl"
)
FRAMEWORKS += r"|transformers|kokkos|ginkgo"
MAY_NAME_FRAMEWORKS = (
    "analyzer/frameworks/",
    "preload/labels/",
    "preload/backends.c",
    "preload/stacks/julia/",  # a language, too
    "preload/stacks/runtime.c",
    "trace/records.h",
    "analyzer/load/kpt_records.c",
    "analyzer/cmd/reference/catalog.c",  # the twins
    "analyzer/load/import/pytorch.",  # a trace format is named after its framework
    "analyzer/load/import/import.c",
    "analyzer/load/import/scopes.c",
    "analyzer/load/import/unread.c",
)
HAS_HELP_TEXTS = ("analyzer/cmd/",)

STRING = r'"(?:[^"\\\n]|\\.)*"'
CHARACTER = r"'(?:[^'\\\n]|\\.)*'"


def sources(trees):
    """Each C file's path, and its text without comments."""
    for tree in trees:
        for path in sorted((ROOT / tree).rglob("*.[ch]")):
            pattern = rf"({STRING}|{CHARACTER})|/\*.*?\*/|//[^\n]*"
            code = re.sub(pattern, lambda match: match[1] or "", path.read_text(), flags=re.S)
            yield str(path.relative_to(ROOT)), code


def layer_of(path):
    return max((layer for layer in LAYERS if path.startswith(f"{layer}/")), key=len, default=None)


def within_reach(layer):
    return {layer}.union(*map(within_reach, LAYERS[layer]))


@pytest.mark.parametrize("tree", TREES)
def test_includes_run_one_way(tree):
    wrong = []
    for path, code in sources([tree]):
        assert layer_of(path), f"{path} is in no layer"
        for header in re.findall(r'#include "(.*)"', code):
            if ".." in header or layer_of(header) not in within_reach(layer_of(path)):
                wrong.append(f"{path} includes {header}")
    assert not wrong


@pytest.mark.parametrize("tree", TREES)
def test_no_folder_is_crowded(tree):
    sizes = Counter(path.rsplit("/", 1)[0] for path, _ in sources([tree]))
    assert not {folder: size for folder, size in sizes.items() if size > MOST_FILES}


@pytest.mark.parametrize("tree", TREES)
def test_frameworks_are_named_only_in_their_own_files(tree):
    named = []
    for path, code in sources([tree]):
        if path.startswith(HAS_HELP_TEXTS):
            texts = rf"{CHARACTER}|(?:{STRING}\s*)+"
            code = re.sub(texts, lambda match: "" if " " in match[0].strip() else match[0], code)
        if not path.startswith(MAY_NAME_FRAMEWORKS):
            named += [f"{path}: {name}" for name in re.findall(FRAMEWORKS, code, flags=re.I)]
    assert not named


def test_a_shared_type_is_defined_once():
    places = defaultdict(list)
    for path, code in sources(TREES):
        for name in re.findall(r"\b(?:struct|enum|union) (kp_\w+) \{", code):
            places[name].append(path)
    assert not {name: paths for name, paths in places.items() if len(paths) > 1}


def test_each_piece_of_a_frameworks_advice_is_on_a_topic_that_a_rule_has():
    def find(pattern, tree):
        return {topic for _, code in sources([tree]) for topic in re.findall(pattern, code)}

    advised = find(r'\{"([a-z-]+)",\s+"', "analyzer/frameworks")
    assert advised == find(r'\.topic =\s+"([a-z-]+)"', "analyzer/explain/rules")
    assert "launch-bound" in advised
