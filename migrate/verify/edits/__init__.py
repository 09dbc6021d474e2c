"""`fix --verify`: run each edit's own code before and after, on generated inputs."""
