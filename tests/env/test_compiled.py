import errno
import os
import signal

import numba
import pytest
from llvmlite.binding import ExecutionEngine
from numba.core.caching import FunctionCache

from card_tennis_env.compiled import _say_once, compiled


def in_a_new_run(function, capsys):
    """What the function makes of 21 once compiled, and whether the compile is announced."""
    function.__module__ = "card_tennis_env"
    _say_once.cache_clear()
    return compiled(function)(21), "Compiling" in capsys.readouterr().err


def test_only_the_first_compile_is_announced(tmp_path, monkeypatch, capsys):
    def double(number):
        return 2 * number

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    assert [in_a_new_run(double, capsys) for _ in range(2)] == [(42, True), (42, False)]


def test_it_works_with_nowhere_to_keep_a_cache(capsys):
    with_no_file = eval("lambda number: 2 * number")
    assert [in_a_new_run(with_no_file, capsys) for _ in range(2)] == [(42, True)] * 2


@pytest.mark.parametrize(("files", "kept"), [("*.nbi", 0), ("*.nbi", 0.5), ("*.nbc", 0)])
def test_a_cache_that_was_cut_short_is_written_again(files, kept, tmp_path, monkeypatch):
    def negate(number):
        return -number

    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    compiled(negate)(1)
    (file,) = tmp_path.rglob(files)
    os.truncate(file, int(kept * file.stat().st_size))
    first, second = compiled(negate), compiled(negate)
    assert (first(1), second(1)) == (-1, -1)
    assert (first.stats.cache_hits.total(), second.stats.cache_hits.total()) == (0, 1)


def test_a_full_disk_under_the_cache_costs_only_a_remark(monkeypatch, capsys):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    def treble(number):
        return 3 * number

    monkeypatch.setattr(FunctionCache, "load_overload", lambda *_: None)
    monkeypatch.setattr(FunctionCache, "save_overload", full)
    assert compiled(treble)(14) == 42
    assert "cannot be kept (No space left on device)" in capsys.readouterr().err


@pytest.mark.filterwarnings("error")  # as which pytest reports an exception that is printed and lost
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_stop_inside_llvm_is_raised_cleanly_afterwards(stop, monkeypatch):
    def stopped(*arguments):
        signal.raise_signal(stop)
        return hook(*arguments)

    def halve(number):
        return number / 2

    hook = ExecutionEngine._find_module_ptr  # which LLVM's callbacks call
    monkeypatch.setattr(ExecutionEngine, "_find_module_ptr", stopped)
    monkeypatch.setattr(FunctionCache, "load_overload", lambda *_: None)
    before = signal.signal(stop, signal.default_int_handler)  # as the command does
    try:
        with pytest.raises(KeyboardInterrupt):
            compiled(halve)(1)
        assert signal.getsignal(stop) is signal.default_int_handler
    finally:
        signal.signal(stop, before)
