"""What PyTorch's writer has put in traces that is not JSON gives the clean file's result."""

import json
import random

import pytest
from foreign import Program, training
from support import complaint, report

WINDOWS_PATH = "C:\\Users\\me\\trace.json"


def as_kineto(program, quote=lambda text: f'"{text}"', word="1.5", thread="main", description='""'):
    """In the layout of its writer, which puts strings between quotes as they are."""

    def event(ph, cat, name, pid, tid, ts, dur, args):
        arguments = "".join(f'"{key}": {json.dumps(value)}, ' for key, value in args.items())
        return f"""
  {{
    "ph": "{ph}", "cat": "{cat}", "name": {quote(name)}, "pid": {pid}, "tid": {tid},
    "ts": {ts}, "dur": {dur},
    "args": {{
      "memory bandwidth (GB/s)": {word}, "Concrete Inputs": [{word}, "nan"],
      "Process Group Description": {description}, {arguments}"occupancy": {word}
    }}
  }},"""

    return f"""{{
  "schemaVersion": 1,
  "INFO": [
    {quote('INFO:Tracing cudaEvent "event_id": 64, "stream": "7" now')},
    {quote('INFO:Done with "it"')}
  ],
  "traceEvents": [
  {{
    "name": "thread_name", "ph": "M", "ts": 0, "pid": 1, "tid": 1,
    "args": {{
      "name": {quote(thread)}
    }}
  }},{"".join(event(**each) for each in program.events)[:-1]}
  ],
  "traceName": {quote(WINDOWS_PATH)}
}}"""


def result(path, text):
    path.write_bytes(text.encode(errors="surrogateescape"))
    return report(path)


NAMES = [
    "a\tb",
    "config.py(0): \x01\x1b",
    "two\nlines",
    "C:\\Users\\x",
    "torch\\nn\\modules\\linear.py(114): forward",
    "\\\\server\\utils.py",
    "ends in \\",
    'say "hi"',
    '"""A docstring.\n"""\n(1): <module>',
    '{"device": "cpu", "dtype": "float32"}(12): run',
    '[{"a": "b"}, {"name": "d"}]',
    'lib = Library("_inductor_test", "IMPL")\n(1): <module>',
    'a", b',
    '5"}',
    '"',
    'inf "nan" N/A \\ \t',
]


@pytest.mark.parametrize("name", NAMES)
def test_a_name_as_it_stood(tmp_path, name):
    program, path = training(kernel=name), tmp_path / "trace.json"
    flawed = result(path, as_kineto(program, thread=name))
    assert flawed["kernels"][0]["symbol"] == name
    assert flawed == result(path, as_kineto(program, json.dumps, thread=name))


@pytest.mark.parametrize(
    "word", ["inf", "-inf", "nan", "-nan", "-nan(ind)", "NaN", "Infinity", "-Infinity", "N/A"]
)
def test_a_word_for_a_number(tmp_path, word):
    program, path = training(kernel=word), tmp_path / "trace.json"
    flawed = result(path, as_kineto(program, word=word))
    assert flawed == result(path, as_kineto(program, json.dumps))


@pytest.mark.parametrize("description", ["", " ", '""default""'])
def test_a_process_groups_description(tmp_path, description):
    path = tmp_path / "trace.json"
    flawed = result(path, as_kineto(training(), description=description))
    assert flawed == result(path, as_kineto(training(), json.dumps))


def launches(names):
    program = Program()
    for name in names:
        program.launch(name)
    return program


def symbols(process):
    return {kernel["symbol"] for kernel in process["kernels"]}


def test_a_path_that_looks_escaped_follows_those_before_it(tmp_path):
    names = ["torch\\cuda.py", "torch\\nn\\functional.py"]
    assert symbols(result(tmp_path / "trace.json", as_kineto(launches(names)))) == set(names)


def test_escaped_quotes_beside_a_control_character(tmp_path):
    text = as_kineto(launches(['a\t"b"']), lambda text: '"' + text.replace('"', '\\"') + '"')
    assert symbols(result(tmp_path / "trace.json", text)) == {'a\t"b"'}


def test_flaws_wherever_the_buffer_ends(tmp_path):
    names = [f'{number}"\\' + '\t"x' * (number * 7 % 3000) for number in range(600)]
    text = as_kineto(launches(names), word="-inf")
    assert len(text) > 2 << 20
    assert symbols(result(tmp_path / "trace.json", text)) == set(names)


@pytest.mark.parametrize("indent", [None, 0, 2])
def test_valid_json_is_never_changed(tmp_path, indent):
    choose = random.Random(indent or 1)
    parts = ['"', "\\", "\n", '", "pid": ', "}", "]", ",", ":", "inf", "é", "\\u", " "]
    sizes = [*range(1, 200), 30_000, 90_000, 150_000, 150_001, 150_002]
    names = [f"k{size}" + "".join(choose.choices(parts, k=size)) for size in sizes]
    text = json.dumps(launches(names).document(), indent=indent, sort_keys=indent == 2)
    assert symbols(result(tmp_path / "trace.json", text)) == set(names)


@pytest.mark.parametrize(
    ("sound", "damaged"),
    [
        ('"scale", "pid"', '"scale, "pid"'),
        ('"scale", "pid"', '"scale" "pid"'),
        ('"kernel", "name"', '"kernel" "name"'),
        ('"dur": 5', '"dur: 5'),
        ('"stream": 7', '"stream": '),
        ('"dur": 5', '"dur": infinite'),
    ],
)
def test_other_damage_is_not_taken_for_a_flaw(tmp_path, sound, damaged):
    path = tmp_path / "trace.json"
    path.write_text(as_kineto(training()).replace(sound, damaged, 1))
    assert "malformed JSON" in complaint("report", path)
