-- Loaded after the set-up from docs/editors.md: waits for findings, hovers, applies both kinds of fix and saves.
local function wait_for(what, condition)
  assert(vim.wait(30000, condition, 20), "gave up waiting for " .. what)
end

local function choose(kind)
  local before = vim.b.changedtick
  vim.lsp.buf.code_action({ context = { only = { kind }, diagnostics = {} }, apply = true })
  wait_for(kind, function() return vim.b.changedtick ~= before end)
end

local ok, failure = pcall(function()
  wait_for("findings", function() return #vim.diagnostic.get(0) > 0 end)
  local seen = { covered = {} }
  for _, found in ipairs(vim.diagnostic.get(0)) do
    local text = vim.api.nvim_buf_get_text(0, found.lnum, found.col, found.end_lnum, found.end_col, {})[1]
    table.insert(seen.covered, text)
    if text == "Variable(torch.ones(n))" then
      vim.api.nvim_win_set_cursor(0, { found.lnum + 1, found.col })
    end
  end
  local client = vim.lsp.get_clients()[1]
  local place = vim.lsp.util.make_position_params(0, client.offset_encoding)
  seen.hover = client:request_sync("textDocument/hover", place, 30000).result.contents.value
  choose("quickfix")
  seen.line = vim.api.nvim_get_current_line()
  choose("source.fixAll.torch-migrate")
  wait_for("a clean file", function() return #vim.diagnostic.get(0) == 0 end)
  vim.cmd.write()
  io.stdout:write(vim.json.encode(seen))
end)
if not ok then
  io.stderr:write(failure)
end
vim.cmd(ok and "quitall!" or "cquit")
