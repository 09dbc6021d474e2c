"""What names refer to, what each value is, and which torch the source was written for."""
