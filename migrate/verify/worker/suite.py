"""Run a project's tests through pytest, with each test as a part of the run."""

from typing import Any, Callable, Dict, Iterator, List, NoReturn, Optional

import pytest

from torch_migrate.verify.worker.recorder import Recorder

STOPPED = "torch-migrate stopped it: see --steps"

Describe = Callable[[BaseException], Dict[str, Any]]


def stop_test() -> NoReturn:
    pytest.skip(STOPPED)


def _cause(error: BaseException) -> BaseException:
    """pytest wraps what a test module or a conftest raises on import."""
    wrapped = type(error).__name__ in ("CollectError", "ConftestImportFailure")
    return error.__cause__ or error if wrapped else error


class Plugin:
    def __init__(self, recorder: Recorder, describe: Describe, afresh: Callable[[], None]) -> None:
        self._recorder, self._describe, self._afresh = recorder, describe, afresh
        self._outcome: Dict[str, Any] = {}
        self.error: Optional[BaseException] = None  # What kept pytest from starting.

    @pytest.hookimpl(hookwrapper=True)
    def pytest_load_initial_conftests(self) -> Iterator[None]:
        outcome: Any = yield
        if outcome.excinfo:
            self.error = _cause(outcome.excinfo[1])

    @pytest.hookimpl(hookwrapper=True)
    def pytest_cmdline_main(self, config: Any) -> Iterator[None]:
        """Every test runs, in this process, whatever the project's settings say."""
        options = {"maxfail": 0, "continue_on_collection_errors": True, "tbstyle": "short", "usepdb": False}
        vars(config.option).update(options, numprocesses=0, dist="no")
        yield

    def pytest_exception_interact(self, node: Any, call: Any, report: Any) -> None:
        if report.when == "collect":
            self._recorder.emit("uncollected", node=node.nodeid, **self._describe(_cause(call.excinfo.value)))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        self._recorder.backwards = 0
        self._recorder.begin(item.nodeid)
        self._outcome = {}
        self._afresh()
        yield
        self._recorder.emit("outcome", **(self._outcome or {"how": "finished", "place": None}))
        self._recorder.begin(None)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_makereport(self, call: Any) -> Iterator[None]:
        outcome: Any = yield
        report = outcome.get_result()
        if self._outcome or call.excinfo is None:
            return
        self._outcome = self._describe(call.excinfo.value)
        if report.skipped and not hasattr(report, "wasxfail"):  # A failure that was expected is still one.
            self._outcome["how"] = "stopped" if STOPPED in self._outcome["message"] else "skipped"


def run(arguments: List[str], plugin: Plugin) -> None:
    """pytest's own loader for test modules, which rewrites their asserts, would bypass that of the old semantics."""
    status = pytest.main(["--assert=plain"] + arguments, [plugin])
    if plugin.error is not None:
        raise plugin.error
    if status not in (0, 1, 5):  # All passed, some failed, or there were none: the outcomes say which.
        raise SystemExit(int(status))
