"""How long the language server takes, as a client sees it, on a file of fastai 0.7.0 with its project as context.

python benchmarks/server_latency.py [FILE]
"""

import asyncio
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))

from support.editor import Editor
from support.fastai_wheel import fastai_source

TYPED = "extra = Variable(torch.zeros(3)).sum().data[0]"


async def timed(work):
    start = time.perf_counter()
    await work
    return time.perf_counter() - start


def show(label, seconds):
    median, worst = statistics.median(seconds) * 1000, max(seconds) * 1000
    print(f"{label:<48}{median:>7.0f} ms median{worst:>7.0f} ms worst   n={len(seconds)}", flush=True)


async def measure(root, name):
    text = (root / name).read_text()
    lines = text.splitlines(keepends=True)
    returns = [at for at, line in enumerate(lines) if line.lstrip().startswith("return ")]
    print(f"{name}: {len(lines)} lines; load average {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")

    def with_line(at, code):
        margin = lines[at][: -len(lines[at].lstrip())]
        return "".join([*lines[:at], f"{margin}{code}\n", *lines[at:]])

    async with Editor.started(root) as editor:
        show("open, to the first findings", [await timed(editor.open(name))])
        texts = [with_line(at, f"{TYPED} + {n}") for at in returns for n in range(4)]
        show("edit in a function", [await timed(editor.change(name, new)) for new in texts])
        texts = [f"{text}\nlimit = {n}\n" for n in range(20)]
        show("edit at the top level", [await timed(editor.change(name, new)) for new in texts])
        during, idle, saves = [], [], []
        for n in range(5):
            await asyncio.sleep(0.55 + n / 10)
            during.append(await timed(editor.change(name, with_line(returns[0], f"{TYPED} - {n}"))))
            idle.append(await timed(editor.published(name)))
            await editor.change(name, with_line(returns[0], f"{TYPED} * {n}"))
            saves.append(await timed(editor.save(name)))
            await editor.change(name, text)
        show("edit that interrupts the full analysis", during)
        show("last edit, to the full analysis (0.4 s is wait)", idle)
        show("save, to the full analysis", saves)
        await editor.published(name)
        after_analysis = []
        for n in range(5):
            await asyncio.sleep(0.05 + n / 8)
            after_analysis.append(await timed(editor.change(name, f"{text}\nlimit = {n}\n")))
            await editor.published(name)
        show("edit just after the full analysis", after_analysis)
        await editor.change(name, text)
        await editor.save(name)
        actions = await editor.actions(name)
        show("list the code actions", [await timed(editor.actions(name)) for _ in range(10)])
        show("edit of a quick fix", [await timed(editor.edit_of(action)) for action in actions[:-1]])
        (safe,) = await editor.actions(name, only=["source.fixAll"])
        show("edit of a plain fix-all", [await timed(editor.edit_of(safe)) for _ in range(3)])
        show("edit of 'Migrate this file'", [await timed(editor.edit_of(actions[-1])) for _ in range(3)])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(measure(fastai_source(Path(scratch).resolve()), (sys.argv[1:] or ["fastai/lm_rnn.py"])[0]))
