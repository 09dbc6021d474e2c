"""What `install` chose for this process."""

exact = True  # False: BatchNorm's starting weights and Adam's eps are as today.
