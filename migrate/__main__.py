"""`python -m torch_migrate`."""

from torch_migrate.cli import main

if __name__ == "__main__":
    main(prog_name="torch-migrate")
