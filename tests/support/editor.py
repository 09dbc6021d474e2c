"""A small editor on pytest-lsp's client: it keeps buffers, and applies the edits that the real server sends."""

import asyncio
import re
import sys
from collections import defaultdict
from contextlib import asynccontextmanager

import pytest_lsp
from lsprotocol import types

PATIENCE = 45  # Seconds; only so that a server that never answers fails the test.
EVERYWHERE = types.Range(types.Position(0, 0), types.Position(10**6, 0))


def offset(text, position, encoding="utf-16"):
    """Counted as the protocol says, and not by the library that the server uses."""
    starts = [0, *(match.end() for match in re.finditer(r"\r\n|\r|\n", text))]
    start = starts[position.line]
    codec, width = {"utf-16": ("utf-16-le", 2), "utf-8": ("utf-8", 1)}[encoding]
    return start + len(text[start:].encode(codec)[: position.character * width].decode(codec))


def edited(text, edits, encoding="utf-16"):
    spans = [(offset(text, e.range.start, encoding), offset(text, e.range.end, encoding), e.new_text) for e in edits]
    for start, end, new in sorted(spans, reverse=True):
        text = text[:start] + new + text[end:]
    return text


class Editor:
    """Files are named by their path below `root`, or by a URI."""

    def __init__(self, root):
        self.root = root
        self.texts, self.versions = {}, {}
        self.messages = []
        self._published = defaultdict(asyncio.Queue)
        self.client = pytest_lsp.LanguageClient()
        self.client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda p: self._published[p.uri].put_nowait(p))
        self.client.feature(types.WINDOW_SHOW_MESSAGE)(lambda params: self.messages.append(params.message))
        self.client.feature(types.CLIENT_REGISTER_CAPABILITY)(lambda params: None)
        self.client.feature(types.WORKSPACE_APPLY_EDIT)(lambda p: types.ApplyWorkspaceEditResult(self.apply(p.edit)))

    @classmethod
    @asynccontextmanager
    async def started(cls, root, *options, like="visual-studio-code"):
        editor = cls(root)
        await editor.client.start_io(sys.executable, "-m", "torch_migrate", "server", *options)
        capabilities = pytest_lsp.client_capabilities(like) if like else types.ClientCapabilities()
        answer = await editor.client.initialize_session(types.InitializeParams(capabilities))
        editor.encoding = getattr(answer.capabilities.position_encoding, "value", answer.capabilities.position_encoding)
        try:
            yield editor
        finally:
            await editor.client.shutdown_session()
            await editor.client.stop()
        assert editor.client._server.returncode == 0

    def uri(self, name):
        return name if ":" in name else (self.root / name).as_uri()

    def text(self, name):
        uri = self.uri(name)
        return self.texts[uri] if uri in self.texts else (self.root / name).read_bytes().decode()

    def covered(self, name, diagnostic):
        start, end = (
            offset(self.text(name), at, self.encoding) for at in (diagnostic.range.start, diagnostic.range.end)
        )
        return self.text(name)[start:end]

    async def published(self, name, until=lambda diagnostics: True):
        """The next diagnostics of the buffer's present version."""
        uri = self.uri(name)
        while True:
            params = await asyncio.wait_for(self._published[uri].get(), PATIENCE)
            if params.version == self.versions.get(uri) and until(params.diagnostics):
                return list(params.diagnostics)

    async def open(self, name, text=None):
        uri = self.uri(name)
        self.texts[uri], self.versions[uri] = self.text(name) if text is None else text, 1
        self._published.pop(uri, None)
        item = types.TextDocumentItem(uri, "python", 1, self.texts[uri])
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        return await self.published(name)

    def type(self, name, text):
        uri = self.uri(name)
        self.texts[uri] = text
        self.versions[uri] += 1
        document = types.VersionedTextDocumentIdentifier(self.versions[uri], uri)
        change = types.TextDocumentContentChangeWholeDocument(text)
        self.client.text_document_did_change(types.DidChangeTextDocumentParams(document, [change]))

    async def change(self, name, text):
        self.type(name, text)
        return await self.published(name)

    async def save(self, name):
        (self.root / name).write_bytes(self.text(name).encode())
        self._published.pop(self.uri(name), None)
        self.client.text_document_did_save(types.DidSaveTextDocumentParams(self._document(name)))
        return await self.published(name)

    async def close(self, name):
        del self.texts[self.uri(name)], self.versions[self.uri(name)]
        self.client.text_document_did_close(types.DidCloseTextDocumentParams(self._document(name)))
        return await self.published(name)

    async def hover(self, name, position):
        return await self.client.text_document_hover_async(types.HoverParams(self._document(name), position))

    async def actions(self, name, span=EVERYWHERE, only=None, trigger=None):
        params = types.CodeActionParams(self._document(name), span, types.CodeActionContext([], only, trigger))
        return list(await self.client.text_document_code_action_async(params))

    async def edit_of(self, action):
        return (await self.client.code_action_resolve_async(action)).edit

    async def choose(self, action):
        if isinstance(action, types.Command):
            params = types.ExecuteCommandParams(action.command, action.arguments)
            await self.client.workspace_execute_command_async(params)
        elif edit := await self.edit_of(action):
            self.apply(edit)

    def apply(self, edit):
        """A file that is not open is changed on disk."""
        changes = edit.changes or {change.text_document.uri: change.edits for change in edit.document_changes or ()}
        for uri, edits in changes.items():
            if uri in self.texts:
                self.type(uri, edited(self.texts[uri], edits, self.encoding))
            else:
                path = next(path for path in self.root.rglob("*") if path.as_uri() == uri)
                path.write_bytes(edited(path.read_bytes().decode(), edits, self.encoding).encode())
        return True

    def _document(self, name):
        return types.TextDocumentIdentifier(self.uri(name))
