"""What can be known of a value: its sort, shape, dtype and origin, and the objects that names refer to."""
