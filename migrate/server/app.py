"""The language server: the protocol's messages, handed to a Session on the worker's thread."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from typing import Any, TypeVar

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from torch_migrate.results import FileResult, Located
from torch_migrate.server import steps, translate
from torch_migrate.server.garbage import Collector
from torch_migrate.server.session import Buffer, Session, describe
from torch_migrate.server.worker import Worker
from torch_migrate.sources.files import is_notebook
from torch_migrate.transforms.model import Options

T = TypeVar("T")

FIX_SAFE = "source.fixAll"
MIGRATE = "source.fixAll.torch-migrate"  # It was released under this kind, though a plain fix-all must not get it.
APPLY = "torch-migrate.apply"
_SHORT_PAUSE, _LONG_PAUSE = 0.4, 10.0  # Seconds.
# Seconds for which a thread may keep Python to itself. A message needs several turns before the worker hears of it.
_TURN = 0.001
_WATCHED = ("**/*.{py,ipynb}", "**/{pyproject.toml,setup.cfg,Pipfile,*requirements*.txt,environment*.yml}")


@dataclass(frozen=True)
class Published:
    buffer: Buffer
    findings: list[tuple[Located, types.Diagnostic]]


class Server(LanguageServer):
    def __init__(self, options: Options) -> None:
        # Whole texts: pygls would apply a partial change by `str.splitlines`, which miscounts lines at a form feed.
        super().__init__(translate.SOURCE, version("torch-migrate"), types.TextDocumentSyncKind.Full)
        self.buffers: dict[str, Buffer] = {}
        self.published: dict[str, Published] = {}
        self.session = Session(options, self._publish_soon)
        self._collector = Collector()
        self.worker = Worker([(_SHORT_PAUSE, self._rest), (_LONG_PAUSE, self._collector.collect)])

    def edited(self, buffer: Buffer) -> None:
        def unless_overtaken() -> None:
            if self.buffers.get(buffer.uri) is buffer:
                self.session.edit(buffer, self.worker.is_wanted)

        self._loop = asyncio.get_running_loop()
        self.buffers[buffer.uri] = buffer
        self.worker.submit(unless_overtaken)

    async def work(self, job: Callable[[], T]) -> T:
        return await asyncio.wrap_future(self.worker.submit(job))

    async def findings(self, uri: str) -> Published | None:
        """Those of the document's present text."""
        for catch_up in (bool, self.session.settle):  # A draft may be on its way. If not, analyse now.
            if uri in self.buffers and not self._is_current(uri):
                await self.work(catch_up)
        return self.published[uri] if self._is_current(uri) else None

    async def edit_for(self, request: dict[str, Any]) -> types.WorkspaceEdit | None:
        """The edit behind a code action. If there is none, or it does more than was asked, the user is told."""
        keys = None if request["key"] is None else [tuple(request["key"])]
        fix = partial(self.session.fix, request["uri"], request["version"], keys, safe_only=request.get("safe", False))
        try:
            rewrites, step = await self.work(fix)
        except Exception as error:
            self._say(types.MessageType.Error, f"nothing was changed: {describe(error)}")
            return None
        if any(old.uri in self.buffers and self.buffers[old.uri].text != old.before for old in rewrites):
            self._say(types.MessageType.Error, "nothing was changed: the file was edited meanwhile")
            return None
        if remarks := translate.remarks(step):
            self._say(types.MessageType.Warning if step.hidden else types.MessageType.Info, remarks)
        edits = {new: translate.text_edits(new.before, new.after, self.workspace.position_codec) for new in rewrites}
        if not self.supports("workspace.workspace_edit.document_changes"):
            return types.WorkspaceEdit({new.uri: changes for new, changes in edits.items()})
        return types.WorkspaceEdit(
            document_changes=[
                types.TextDocumentEdit(types.OptionalVersionedTextDocumentIdentifier(new.uri, new.version), changes)
                for new, changes in edits.items()
            ]
        )

    def supports(self, capability: str) -> Any:
        found: Any = self.client_capabilities
        for name in capability.split("."):
            found = getattr(found, name, None)
        return found

    def _is_current(self, uri: str) -> bool:
        return uri in self.published and self.published[uri].buffer is self.buffers.get(uri)

    def _say(self, level: types.MessageType, message: str) -> None:
        self.window_show_message(types.ShowMessageParams(level, f"torch-migrate: {message}"))

    def _rest(self) -> None:
        self.session.settle(self.worker.is_wanted)
        self.session.prepare(self.worker.is_wanted)
        if not self.worker.is_wanted():
            self._collector.collect_if_doubled()

    def _publish_soon(self, buffer: Buffer, result: FileResult) -> None:
        self._loop.call_soon_threadsafe(self._publish, buffer, result)

    def _publish(self, buffer: Buffer, result: FileResult) -> None:
        if self.buffers.get(buffer.uri) is buffer:
            diagnostics = translate.diagnostics(result, buffer.uri, buffer.text, self.workspace.position_codec)
            self.published[buffer.uri] = Published(buffer, list(zip(result.findings, diagnostics, strict=False)))
            self.text_document_publish_diagnostics(
                types.PublishDiagnosticsParams(buffer.uri, diagnostics, buffer.version)
            )


def _initialized(ls: Server, params: types.InitializedParams) -> None:
    if ls.supports("workspace.did_change_watched_files.dynamic_registration"):
        options = types.DidChangeWatchedFilesRegistrationOptions([types.FileSystemWatcher(glob) for glob in _WATCHED])
        watching = types.Registration("files", types.WORKSPACE_DID_CHANGE_WATCHED_FILES, options)
        ls.client_register_capability(types.RegistrationParams([watching]))


def _opened(ls: Server, params: types.DidOpenTextDocumentParams) -> None:
    document = params.text_document
    if document.uri.startswith(("file:", "untitled:")) and not is_notebook(document.uri):
        ls.edited(Buffer(document.uri, document.version, document.text))


def _changed(ls: Server, params: types.DidChangeTextDocumentParams) -> None:
    document = params.text_document
    if document.uri in ls.buffers:
        ls.edited(Buffer(document.uri, document.version, ls.workspace.get_text_document(document.uri).source))


def _saved(ls: Server, params: types.DidSaveTextDocumentParams) -> None:
    ls.worker.submit(ls.session.touch)
    ls.worker.submit(lambda: ls.session.settle(ls.worker.is_wanted))


def _changed_on_disk(ls: Server, params: types.DidChangeWatchedFilesParams) -> None:
    ls.worker.submit(ls.session.touch)


def _closed(ls: Server, params: types.DidCloseTextDocumentParams) -> None:
    uri = params.text_document.uri
    if ls.buffers.pop(uri, None):
        ls.published.pop(uri, None)
        ls.worker.submit(lambda: ls.session.close(uri))
        ls.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, []))


async def _hover(ls: Server, params: types.HoverParams) -> types.Hover | None:
    published, cursor = await ls.findings(params.text_document.uri), types.Range(params.position, params.position)
    here = [pair for pair in published.findings if translate.overlaps(pair[1].range, cursor)] if published else []
    if not here:
        return None
    by_rule = {located.finding.rule: translate.explanation(located) for located, _ in here}
    text = "\n\n---\n\n".join(reversed(by_rule.values()))  # The innermost first.
    return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text), here[-1][1].range)


async def _actions(ls: Server, params: types.CodeActionParams) -> list[types.Command | types.CodeAction]:
    """Editors ask at every move of the cursor, so the edits are worked out only for the action that is chosen."""
    published = await ls.findings(params.text_document.uri)
    if published is None:
        return []
    resolves = "edit" in (ls.supports("text_document.code_action.resolve_support.properties") or ())
    has_kinds = ls.supports("text_document.code_action.code_action_literal_support")
    actions: list[types.Command | types.CodeAction] = []

    def offer(title: str, kind: str, key: object, diagnostics: list[types.Diagnostic] | None) -> None:
        if _is_wanted(kind, params.context):
            buffer = published.buffer
            request = {"uri": buffer.uri, "version": buffer.version, "key": key, "safe": kind == FIX_SAFE}
            command = types.Command(title, APPLY, arguments=[request])
            action = types.CodeAction(title, kind, diagnostics, command=None if resolves else command, data=request)
            actions.append(action if has_kinds else command)

    fixable = [pair for pair in published.findings if _can_fix(pair[0])]
    for located, diagnostic in fixable:
        if translate.overlaps(diagnostic.range, params.range):
            offer(translate.title(located), "quickfix", list(located.finding.key), [diagnostic])
    if any(steps.is_safe_alone(located.finding) for located, _ in fixable):
        offer("Make the safe edits that need no others", FIX_SAFE, None, None)
    if fixable:
        offer("Migrate this file", MIGRATE, None, None)
    return actions


def _is_wanted(kind: str, context: types.CodeActionContext) -> bool:
    """A kind takes in those below it. But the migration is only for a menu, or for a request that names it."""
    asked = {getattr(only, "value", only) for only in context.only or ()}
    is_automatic = context.trigger_kind == types.CodeActionTriggerKind.Automatic
    if kind == FIX_SAFE:
        return FIX_SAFE in asked or ("source" in asked and is_automatic)
    if kind == MIGRATE and "source" in asked and not is_automatic:
        return True
    return not asked or kind in asked


def _can_fix(located: Located) -> bool:
    """An edit that waits for another file can be made together with that file's."""
    return located.finding.applied or located.finding.needs_other_files


async def _resolve(ls: Server, action: types.CodeAction) -> types.CodeAction:
    if action.command is None and isinstance(action.data, dict):
        action.edit = await ls.edit_for(action.data)
    return action


async def _apply(ls: Server, request: dict[str, Any]) -> None:
    if edit := await ls.edit_for(request):
        await ls.workspace_apply_edit_async(types.ApplyWorkspaceEditParams(edit, translate.SOURCE))


def create(options: Options) -> Server:
    sys.setswitchinterval(_TURN)
    server = Server(options)
    server.feature(types.INITIALIZED)(_initialized)
    server.feature(types.TEXT_DOCUMENT_DID_OPEN)(_opened)
    server.feature(types.TEXT_DOCUMENT_DID_CHANGE)(_changed)
    server.feature(types.TEXT_DOCUMENT_DID_SAVE)(_saved)
    server.feature(types.TEXT_DOCUMENT_DID_CLOSE)(_closed)
    server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)(_changed_on_disk)
    server.feature(types.TEXT_DOCUMENT_HOVER)(_hover)
    kinds = types.CodeActionOptions([types.CodeActionKind.QuickFix, FIX_SAFE, MIGRATE], resolve_provider=True)
    server.feature(types.TEXT_DOCUMENT_CODE_ACTION, kinds)(_actions)
    server.feature(types.CODE_ACTION_RESOLVE)(_resolve)
    server.command(APPLY)(_apply)
    return server
