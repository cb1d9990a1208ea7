"""Tokens, keys and passwords on the command line reach no trace and no report."""

import sqlite3
import sys

import kpt
import pytest
from foreign import PID, save_as_nsight, training
from standin import ENVIRONMENT, LINKED, record, write_script
from support import kprobe, report

RANDOM = "Zq7Xw9Lm2Kd4Tb6Vn8Rc1Yh3"

# Command lines, with each secret between « and ».
SECRET = [
    ["--api-key", "«s3cret»", "--password", "«two words»", "-token", "«abc»", "--key", "«abc»"],
    ["--hf-token=«abc»", "--password=«a b&c=d»", "--dbPass=«abc»", "--password", "«1234»"],
    ["--password", "«-starts-with-a-dash»", "--wandb-key", "«0a1b2c»", "--client_secret", "«x»"],
    ["HF_TOKEN=«abc»", "PGPASSWORD=«abc»", "AWS_SECRET_ACCESS_KEY=«a/b+c»", "API_KEY_2=«abc»"],
    ["logger.wandb.token=«abc»", "++db.password=«a,b»", "+api_keys=«[a,b]»"],
    ["--env=HF_TOKEN=«abc»", "--set", "lr=1,token=«abc»,epochs=2"],
    ["postgres://me:«abc»@db/x", "--db=redis://:«p@ss/w0rd»@host:6379/0"],
    [f"https://«{RANDOM}»@github.com/a/b", f"https://«{RANDOM}:x-oauth-basic»@github.com/a"],
    ["https://host/a?x=1&access_token=«abc»&y=2", "https://host/b?X-Amz-Signature=«0f3a»#top"],
    ["https://host/c?sv=2020&sig=«a%2Bb»", "https://hooks.slack.com/«services/T0/B0/abc»"],
    ["-H", "Authorization: «Bearer abc»", "--header=X-Api-Key: «abc»", "Bearer «abc»"],
    ["--header", "Cookie: «a=b; c=d»", "--user", "me:«abc»", "Server=db;Pwd=«abc»;Port=1"],
    ['{"model": "gpt2", "api_key": "«a\\"b c»", "n": 1}', "{'auth': {'password':'«abc»'}}"],
    ['{"api_keys": [«"a", "b"»], "token": «123456»}', '"{\\"token\\": \\"«abc»\\", \\"n\\": 1}"'],
    ["-c", "HF_TOKEN=«abc» python a.py --token «abc» --password '«a b»' --n 3; echo done"],
    ["-lc", 'curl -H "Authorization: «Basic abc=»" -u me:«abc» https://host/ && python a.py'],
    ["-c", 'login(token=\'«abc»\'); os.environ["API_KEY"] = "«abc»"; train(lr=0.1)'],
    ["-c", 'run(["a.py", "--secret", "«abc»", "--n", "3"])'],
    [f"«hf_{RANDOM}»", f"--with=«sk-{RANDOM}»", f"login('«ghp_{RANDOM}»')", "«sk-proj-a_b-c»"],
    ["«AKIAIOSFODNN7EXAMPLE»", "«eyJhbGciOiJIUzI1NiJ9.eyJhIjoxfQ.c2ln»", f"«github_pat_{RANDOM}»"],
    ["-----BEGIN RSA PRIVATE KEY-----«\nabc\n-----END RSA PRIVATE KEY-----»"],
]
ORDINARY = [
    ["--max-tokens", "512", "--tokenizer", "gpt2", "--key-dim", "64", "--max_new_tokens=20"],
    ["--pad-token-id", "0", "--eos-token", "</s>", "--pad_token=[PAD]", "--tokens", "4096"],
    ["--token-file", "/run/hf", "--password-stdin", "a.txt", "--secret-name", "prod", "--top-k=5"],
    ["--sort-key", "loss", "data.text_key=text", "--monkey", "A1", "--keys", "a,b", "--pass", "2"],
    ["--use-auth-token", "--lr", "0.1", "--use_auth_token", "True", "--token", "-v", "token=null"],
    ["--hf-tokenizer", "Qwen/Qwen2", "--bypass", "L2", "--forward-pass", "fused", "--author=Ann"],
    ["https://host:8080/model@main", "ssh://git@host/a", "https://host/a?page=2", "-u", "a.py"],
    ["hf_datasets_cache_directory", "sk-learn", "task-specific-adapters-1", "ASIA_PACIFIC"],
    ["-c", "sorted(rows, key=len); print(token == 3)", '{"max_tokens": 9, "tokenizer": "gpt2"}'],
    ["--user", "1000:1000", "", "-", "=", "token=", "é步\x01", "--password"],
]


def plain(words):
    return [word.replace("«", "").replace("»", "") for word in words]


def masked(words):
    def hide(word):
        first, *rest = word.split("«")
        return first + "".join("***" + part.split("»")[1] for part in rest)

    return [hide(word) for word in words]


def recorded_arguments(recording):
    trace = recording.records()
    return [trace.strings[p.value] for p in trace.properties if trace.strings[p.key] == "argument"]


@pytest.mark.parametrize("words", SECRET + ORDINARY, ids=lambda words: words[0][:20])
def test_what_is_recorded(tmp_path, words):
    recording = record([LINKED, *plain(words)], tmp_path, mode="host")
    assert recorded_arguments(recording)[1:] == masked(words)


@pytest.mark.parametrize("unit", ["a://", "sk-", "token=[", "--key ", '"', "-a\\", "x_key=1,"])
def test_long_arguments_of_any_pattern_are_read_to_their_end(tmp_path, unit):
    words = [unit * (120_000 // len(unit)), "--token=abc"]
    assert recorded_arguments(record([LINKED, *words], tmp_path))[-1] == "--token=***"


def everything_written(trace):
    """What each report and export says, and all messages."""
    commands = [
        ["report", trace, "--format", form] for form in ("text", "json", "markdown", "html")
    ]
    commands += [["report", trace, "--format", "csv", "--table", "processes"]]
    commands += [["export", trace, "--format", form, "-o", "-"] for form in ("chrome", "perfetto")]
    commands += [["export", trace, "--format", "sqlite", "-o", trace.with_name("export.db")]]
    commands += [["compare", trace, trace], ["check", trace, "--max", "launches=1"]]
    runs = [kprobe(*command, status=None) for command in commands]
    database = trace.with_name("export.db").read_bytes().decode(errors="replace")
    return "".join(done.stdout + done.stderr for done in runs) + database


def test_a_trace_that_holds_secrets_is_masked_when_it_is_read(tmp_path):
    script = write_script(tmp_path, 'init()\nk = kernel("k")\nfor _ in range(9): launch(k); sync()')
    command = [sys.executable, script, "--tuken", "hunter2", "--tuken=hunter2"]
    (trace,) = record(command, tmp_path).traces
    kpt.replace(trace, b"--tuken", b"--token")
    assert "--token=hunter2" in kpt.read(trace).strings
    assert report(trace)["command"].endswith("--token '***' '--token=***'")
    assert "hunter2" not in everything_written(trace)


def test_an_imported_command_line_is_masked(tmp_path):
    export = save_as_nsight(tmp_path / "export.sqlite", {PID: training()})
    with sqlite3.connect(export) as database:
        database.execute("CREATE TABLE META_DATA_CAPTURE (name, value)")
        words = {"COMMAND": "python", "ARGUMENT_0": "--api-key", "ARGUMENT_1": "hunter2"}
        rows = [(f"PROCESS_0:{name}", word) for name, word in words.items()]
        database.executemany("INSERT INTO META_DATA_CAPTURE VALUES (?, ?)", rows)
    assert report(export)["command"] == "python --api-key '***'"
    assert "hunter2" not in everything_written(export)


@pytest.mark.parametrize(
    "words",
    [
        ["run", "--", "HF_TOKEN=hunter2", "python"],
        ["sweep", "--sizes", "1", "--", "HF_TOKEN=hunter2", "{}"],
        ["sweep", "--sizes", "1", "--whole", "--", LINKED, "--token", "hunter2", "{}"],
    ],
)
def test_commands_that_start_a_program_do_not_repeat_its_secrets(tmp_path, words):
    done = kprobe(*words, env=ENVIRONMENT, status=None, cwd=tmp_path)
    assert "***" in done.stdout + done.stderr and "hunter2" not in done.stdout + done.stderr
