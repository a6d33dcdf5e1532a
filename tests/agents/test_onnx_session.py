import subprocess
import sys

import numpy as np
import onnx
import pytest

from card_tennis_agents import load
from card_tennis_agents.bot import Bot
from card_tennis_agents.levels import FOLDER
from card_tennis_agents.positions import example_positions
from card_tennis_env import CardTennisError, Rules
from helpers import run
from onnx_bots import EVENLY, written_bot, written_model

LOOP = """
    forever = Constant <value = bool {1}> ()
    n = Constant <value = int64 {9000000000000000000}> ()
    result = Loop (n, forever, observation) <body = body (int64 turn, bool again, float[] x) => (bool on, float[] y) {
        on = Identity (again)
        y = Neg (x)
    }>
"""
SCAN = "result = Scan <num_scan_inputs = 1, body = body (float[] x) => (float[] y) { y = Neg (x) }> (observation)"
CALL = f"result = mine.f0 (observation) {EVENLY}"


def functions(*bodies):
    header = '<domain: "mine", opset_import: ["": 18, "mine": 1]>'
    return "\n".join(f"{header} f{number} (observation) => (result) {{ {body} }}" for number, body in enumerate(bodies))


def fanning_out(depth, calls):
    def body(number):
        spare = " ".join(f"spare{call} = mine.f{number + 1} (observation)" for call in range(calls - 1))
        return f"{spare} result = mine.f{number + 1} (observation)"

    return written_bot(CALL, functions=functions(*map(body, range(depth)), "result = Neg (observation)"))


def nested(depth):
    """Built as bytes, since protobuf will not write it."""

    def field(number, content):
        length, digits = len(content), []
        while length > 127:
            digits.append(length & 127 | 128)
            length >>= 7
        return bytes([number << 3 | 2, *digits, length]) + content

    graph = b""
    for _ in range(depth):
        graph = field(1, field(4, b"If") + field(5, field(1, b"then_branch") + field(6, graph)))
    return written_bot(EVENLY) + field(7, graph)


def passing_a_graph():
    model = written_model(CALL, functions=functions("result = If (observation)"))
    branch = onnx.helper.make_attribute_ref("then_branch", onnx.AttributeProto.GRAPH)
    branch.ref_attr_name = "given"
    model.functions[0].node[0].attribute.append(branch)
    return model.SerializeToString()


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (lambda: written_bot(LOOP + EVENLY), "has a Loop node"),
        (lambda: written_bot(f"{SCAN} {EVENLY}"), "has a Scan node"),
        (lambda: written_bot(CALL, functions=functions(LOOP)), "has a Loop node"),
        (lambda: written_bot(CALL, functions=functions("result = mine.f0 (observation)")), "calls itself"),
        (lambda: fanning_out(depth=15, calls=10), "more than 10,000 nodes"),
        (lambda: nested(20), "more than 16 deep"),
        (passing_a_graph, "passes a graph"),
    ],
)
def test_a_graph_that_might_not_end_is_refused_with_its_cause(content, why):
    with pytest.raises(CardTennisError, match=f"mine .*{why}"):
        Bot(content(), "mine")


def test_thousands_of_nested_graphs_leave_the_process_whole(tmp_path):
    (tmp_path / "deep.onnx").write_bytes(nested(3000))
    done = run("evaluate", "deep.onnx", cwd=tmp_path)
    assert (done.returncode, done.stderr.count("\n"), "deep.onnx" in done.stderr) == (1, 1, True)


@pytest.mark.slow
def test_a_bot_that_takes_minutes_for_a_position_is_stopped():
    products = " ".join(f"x{number + 1} = MatMul (x{number}, x{number})" for number in range(3000))
    content = written_bot(f"x0 = ConstantOfShape (size) {products} {EVENLY}", size=[1500, 1500])
    with pytest.raises(CardTennisError, match="more than 3 seconds for one position"):
        Bot(content, "mine")


def recurrent(operator, gates):
    nodes = f"steps = Unsqueeze (observation, first) result = {operator} <hidden_size = 4> (steps, w, r) {EVENLY}"
    return written_bot(nodes, first=[0], w=np.ones((1, 4 * gates, 88)), r=np.ones((1, 4 * gates, 4)))


@pytest.mark.parametrize(
    "content", [lambda: recurrent("LSTM", 4), lambda: recurrent("GRU", 3), lambda: fanning_out(3, 3)]
)
def test_recurrent_layers_and_functions_are_within_the_limits(content):
    observations, masks = (rows[:9] for rows in example_positions(Rules()))
    probabilities = Bot(content(), "mine").probabilities(observations, masks)
    assert probabilities == pytest.approx(masks / masks.sum(axis=1, keepdims=True))


def test_so_are_the_champions_which_open_without_the_check():
    for path in FOLDER.iterdir():
        load(path)  # as a user's file, which is checked


def test_a_level_starts_without_onnx_and_with_telemetry_events_switched_off():
    program = (
        "import sys, card_tennis_agents as agents, onnxruntime;"
        "onnxruntime.disable_telemetry_events = lambda: print('off');"
        "agents.load('easy'); print('onnx' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "off\nFalse\n"
