"""Old checkpoints: reading them without running them, and upgrading them.

These need neither torch nor NumPy, and import or call nothing that a file names:

- `files.read(path)` gives a `Checkpoint`, whose `root` is a graph of plain data and of the inert nodes in `nodes`.
  It reads no tensor's bytes. It raises `nodes.Unreadable`, with one line for the user, or `OSError`.
- `nodes.walk(root)` visits each node and container once; `modules.Module.of(node)` views one as an `nn.Module`.
- `inventory.take(root)` says what loading a graph takes: its devices, what `safe_globals` must list, and the calls
  that are not known to be harmless. Before `upgrade` that describes the file as it is, and after it the converted one.
- `upgrading.upgrade(checkpoint)` changes the graph in place, and gives a `log.Log`: `changes` is empty if the file is
  current, `left` is work for a person, and `notes` are worth knowing.

`conversion` does all of that for one file, and writes it. Only `checking` and `safetensor_files` import torch.
"""
