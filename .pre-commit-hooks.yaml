# Serial, because files are analysed and written together.
- id: torch-migrate
  name: torch-migrate
  description: Rewrite old PyTorch code for today's torch.
  entry: torch-migrate fix
  language: python
  types_or: [python, jupyter]
  require_serial: true
- id: torch-migrate-check
  name: torch-migrate check
  description: Report old PyTorch code, and change nothing.
  entry: torch-migrate check
  language: python
  types_or: [python, jupyter]
  require_serial: true
