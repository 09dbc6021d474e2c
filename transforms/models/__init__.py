"""What torch, NumPy, fastai and Python's own library return."""
