import os
import subprocess
import sys

PROGRAM = """
from card_tennis_env.batch.compiled import compiled
def double(number): return 2 * number
double.__module__ = "card_tennis_env"
print(compiled(double)(21))
"""


def run(*arguments, **environment):
    done = subprocess.run([sys.executable, *arguments], env=os.environ | environment, capture_output=True, text=True)
    return done.stdout, "Compiling" in done.stderr


def test_only_the_first_compile_is_announced(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    runs = [run(tmp_path / "program.py", NUMBA_CACHE_DIR=str(tmp_path)) for _ in range(2)]
    assert runs == [("42\n", True), ("42\n", False)]


def test_it_works_with_nowhere_to_keep_a_cache():
    assert run("-c", PROGRAM) == ("42\n", True)
